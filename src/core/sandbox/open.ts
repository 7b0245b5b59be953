// Loaded late, since few trees have a sandbox.
import type { Failure } from "../../../machines/domain/failure.ts";
import type { LiveJob } from "../actors/job.ts";
import { findAgent } from "../config/agents.ts";
import { agentEnvironment } from "../endpoint.ts";
import type { Supervisor } from "../supervisor.ts";
import { agentPolicyOf } from "./agent-policy.ts";
import { instructionFor } from "./explain.ts";
import { policyInForce } from "./in-force.ts";
import { LiveSandbox, type SandboxUse } from "./live-sandbox.ts";

export interface ChildSandbox {
  readonly sandbox: LiveSandbox;
  /** For its agent's system prompt. */
  readonly instruction: string;
}

export async function openForChild(
  supervisor: Supervisor,
  { config, row, settings, tree, conversation: { cwd } }: LiveJob,
  { hasUsedTools, ...use }: Pick<SandboxUse, "asker" | "token" | "onLifted"> & { readonly hasUsedTools: () => boolean },
): Promise<ChildSandbox> {
  const agent = findAgent(config, row.agent);
  const [env, inherited] = [agentEnvironment(tree.env ?? {}, agent), policyInForce(settings)!];
  const isUnwanted = (host: string): boolean => !hasUsedTools() && (agent.needs?.startupHosts ?? []).includes(host);
  const policy = agentPolicyOf(inherited, agent, { cwd, env });
  return {
    sandbox: await LiveSandbox.open(supervisor, { ...use, policy, env, isUnwanted }),
    instruction: instructionFor(inherited),
  };
}

/** A set-up writes its new checkout, whatever the mode. */
export function openForCommand(
  supervisor: Supervisor,
  job: LiveJob,
  onLifted: (failure: Failure) => void,
): Promise<LiveSandbox> {
  const { settings, tree, actor } = job;
  const policy = actor.snapshot.matches("checking") ? policyInForce(settings)! : settings.sandbox!;
  return LiveSandbox.open(supervisor, { policy, env: tree.env ?? {}, asker: () => job, onLifted });
}
