// Loaded late, since few trees have a sandbox.
import type { Environment } from "../../../../adapters/process/which.ts";
import { findAgent } from "../../config/agents.ts";
import { agentEnvironment } from "../../config/endpoint.ts";
import type { Services } from "../../services.ts";
import { workspaceAt } from "../find-workspace.ts";
import type { Gate, JobSite } from "../job-site.ts";
import { environmentIn } from "../worktree-environment.ts";
import { agentPolicyOf, copiesFor } from "./agent-policy.ts";
import { instructionFor } from "./explain.ts";
import { policyInForce, policyOfSetUp } from "./in-force.ts";
import { LiveSandbox, type SandboxServices, type SandboxUse } from "./live-sandbox.ts";
import { closedEnvironmentOfAgent } from "./variables.ts";

export interface ChildSandbox {
  readonly sandbox: LiveSandbox;
  /** For its agent's system prompt. */
  readonly instruction: string;
  /** What passes of the agent's environment. */
  readonly env: Environment;
}

interface ChildUse extends Pick<SandboxUse, "token" | "gate" | "onLifted"> {
  readonly hasUsedTools: () => boolean;
}

type Needs = SandboxServices & Pick<Services, "journal">;

const placeOf = ({ journal }: Needs, { tree, settings, conversation }: JobSite) => ({
  env: tree.env ?? {},
  root: settings.root,
  conversation: journal.conversations.get(conversation.id)!,
  workspace: workspaceAt(journal, conversation.id),
});

export async function openForChild(
  services: Needs,
  job: JobSite,
  { hasUsedTools, ...use }: ChildUse,
): Promise<ChildSandbox> {
  const agent = findAgent(job.config, job.row.agent);
  const [place, inherited] = [placeOf(services, job), policyInForce(job.settings)!];
  const { id, cwd } = place.conversation;
  const env = agentEnvironment(place.env, agent);
  const inCheckout = agentEnvironment(environmentIn(services.journal, id, place.env), agent);
  const isUnwanted = (host: string): boolean => !hasUsedTools() && (agent.needs?.startupHosts ?? []).includes(host);
  const policy = agentPolicyOf(inherited, agent, { cwd, env });
  const copies = copiesFor(inherited, agent, { cwd, env });
  return {
    sandbox: await LiveSandbox.open(services, { ...use, ...place, env, role: "agent", policy, copies, isUnwanted }),
    instruction: instructionFor(inherited, place.workspace !== undefined),
    env: closedEnvironmentOfAgent(inherited, agent, { cwd, env: inCheckout }),
  };
}

/** No agent has had a turn in the job's checkout, or in the one that it was made from. */
const isUntouched = ({ lineage, settings: { setUp } }: JobSite): boolean =>
  !setUp?.afterWork && !lineage.slice(1).some(({ settings }) => settings.mayWrite);

export function openForCommand(
  services: Needs,
  job: JobSite,
  role: "set-up" | "check",
  gate: Gate,
): Promise<LiveSandbox> {
  const { settings } = job;
  return LiveSandbox.open(services, {
    ...placeOf(services, job),
    role,
    policy: role === "check" ? policyInForce(settings)! : policyOfSetUp(settings.sandbox!),
    isUsersOwn: role === "set-up" && isUntouched(job),
    gate,
    onLifted: (failure) => job.fail(failure),
  });
}
