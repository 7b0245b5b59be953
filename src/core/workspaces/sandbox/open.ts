// Loaded late, since few trees have a sandbox.
import { mkdirSync } from "node:fs";
import type { Environment } from "../../../../adapters/process/which.ts";
import { overlay } from "../../../../machines/domain/sandbox.ts";
import { findAgent } from "../../config/agents.ts";
import { agentEnvironment } from "../../config/endpoint.ts";
import type { Services } from "../../services.ts";
import type { Copy } from "../copies/copy.ts";
import { workspaceAt } from "../find-workspace.ts";
import type { Gate, JobSite } from "../job-site.ts";
import { checkOutputsOf, stateOf } from "../record-folders.ts";
import { environmentIn } from "../worktree-environment.ts";
import { agentPolicyOf, copiesFor } from "./agent-policy.ts";
import { policyInCopy } from "./copy-policy.ts";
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
  const own = agentPolicyOf(inherited, agent, { cwd, env });
  // A later turn may bring a check, and find this process still there.
  const outputs = checkOutputsOf(stateOf(services.options), place.conversation);
  mkdirSync(outputs, { recursive: true, mode: 0o700 });
  const policy = { ...own, paths: overlay(own.paths, [{ path: outputs, access: "read", why: "agentctl" }]) };
  const copies = copiesFor(inherited, agent, { cwd, env });
  return {
    sandbox: await LiveSandbox.open(services, { ...use, ...place, env, role: "agent", policy, copies, isUnwanted }),
    instruction: instructionFor(inherited, place.workspace !== undefined),
    env: closedEnvironmentOfAgent(inherited, agent, { cwd, env: inCheckout }),
  };
}

interface CommandUse {
  readonly purpose: "set-up" | "check";
  readonly afterWork?: boolean;
  readonly copy?: Copy;
}

export function openForCommand(
  services: Needs,
  job: JobSite,
  { purpose: role, afterWork, copy }: CommandUse,
  gate: Gate,
): Promise<LiveSandbox> {
  const [{ settings, lineage }, place] = [job, placeOf(services, job)];
  const sandbox = copy && afterWork ? { ...settings.sandbox!, pathsOfSetUp: undefined } : settings.sandbox!;
  const policy = role === "check" ? policyInForce(settings)! : policyOfSetUp(sandbox);
  return LiveSandbox.open(services, {
    ...place,
    ...(copy && place.workspace && { workspace: { ...place.workspace, path: copy.path } }),
    role,
    policy: copy ? policyInCopy(policy, copy) : policy,
    // No agent has had a turn in the files, or in the checkout that they come from.
    isUsersOwn: role === "set-up" && !afterWork && !lineage.slice(1).some((above) => above.settings.mayWrite),
    gate,
    onLifted: (failure) => job.fail(failure),
  });
}
