// Loaded late, since few trees have a sandbox.
import type { Environment } from "../../../adapters/process/which.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import type { LiveJob } from "../actors/job.ts";
import { findAgent } from "../config/agents.ts";
import { agentEnvironment } from "../endpoint.ts";
import type { Supervisor } from "../supervisor.ts";
import { environmentIn } from "../work/worktree-environment.ts";
import { agentPolicyOf } from "./agent-policy.ts";
import { instructionFor } from "./explain.ts";
import { HostGate } from "./host-gate.ts";
import { policyInForce, policyOfSetUp } from "./in-force.ts";
import { LiveSandbox, type SandboxUse } from "./live-sandbox.ts";
import { closedEnvironmentOfAgent } from "./variables.ts";

export interface ChildSandbox {
  readonly sandbox: LiveSandbox;
  /** For its agent's system prompt. */
  readonly instruction: string;
  /** What passes of the agent's environment. */
  readonly env: Environment;
}

interface ChildUse extends Pick<SandboxUse, "token" | "onLifted"> {
  /** The job that answers for the sandbox's requests just now. */
  readonly asker: () => LiveJob;
  readonly hasUsedTools: () => boolean;
}

const placeOf = ({ journal }: Supervisor, { tree, settings, conversation }: LiveJob) => ({
  env: tree.env ?? {},
  root: settings.root,
  conversation: journal.conversations.get(conversation.id)!,
});

export async function openForChild(
  supervisor: Supervisor,
  job: LiveJob,
  { hasUsedTools, asker, ...use }: ChildUse,
): Promise<ChildSandbox> {
  const agent = findAgent(job.config, job.row.agent);
  const [place, inherited] = [placeOf(supervisor, job), policyInForce(job.settings)!];
  const { id, cwd } = place.conversation;
  const env = agentEnvironment(place.env, agent);
  const inCheckout = agentEnvironment(environmentIn(supervisor.journal.conversations, id, place.env), agent);
  const isUnwanted = (host: string): boolean => !hasUsedTools() && (agent.needs?.startupHosts ?? []).includes(host);
  const [policy, gate] = [agentPolicyOf(inherited, agent, { cwd, env }), new HostGate(supervisor, asker, false)];
  return {
    sandbox: await LiveSandbox.open(supervisor, { ...use, ...place, env, role: "agent", policy, gate, isUnwanted }),
    instruction: instructionFor(inherited),
    env: closedEnvironmentOfAgent(inherited, agent, { cwd, env: inCheckout }),
  };
}

/** No agent has had a turn in the job's checkout, or in the one that it was made from. */
const isUntouched = ({ above, settings: { setUp } }: LiveJob): boolean =>
  !setUp?.afterWork && !above?.lineage.some(({ settings }) => settings.mayWrite);

export function openForCommand(
  supervisor: Supervisor,
  job: LiveJob,
  role: "set-up" | "check",
  onLifted: (failure: Failure) => void,
): Promise<LiveSandbox> {
  const { settings } = job;
  return LiveSandbox.open(supervisor, {
    ...placeOf(supervisor, job),
    role,
    policy: role === "check" ? policyInForce(settings)! : policyOfSetUp(settings.sandbox!),
    isUsersOwn: role === "set-up" && isUntouched(job),
    gate: new HostGate(supervisor, () => job, true),
    onLifted,
  });
}
