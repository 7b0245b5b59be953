import { inheritedDepth } from "../../../adapters/agents/scv/depth.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { AgentctlError, errorOf, failureOf } from "../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import { NOT_AT_WORK, tooDeep } from "../../../machines/domain/job-endings.ts";
import type { Checked } from "../../api/requests.ts";
import { ACCESS } from "../actors/errand.ts";
import type { LiveJob, Tree } from "../actors/job.ts";
import { noRoom } from "../child-slots.ts";
import { locate, withAlternatives } from "../config/agents.ts";
import { agentEnvironment } from "../endpoint.ts";
import { learnCredentials, readCredential } from "../secrets/credentials.ts";
import { type Caller, refuseIfHeld } from "./caller.ts";
import { findConversation } from "./lookup.ts";
import { type Plan, plan } from "./plan.ts";

export interface Vetted {
  readonly parent: LiveJob | undefined;
  readonly existing: ConversationRow | undefined;
  readonly tree: Tree;
  readonly depth: number;
  /** For the parent, which has been asked and will not refuse it. */
  readonly delegation: JobEvent;
  readonly planned: Plan;
  readonly command: string;
}

/** The job that a child's call counts under: its turn, or the last one while that waits for background work. */
export function parentOf({ inside }: Caller): LiveJob | undefined {
  if (!inside) return undefined;
  if (inside.job.actor.snapshot.status === "done") throw errorOf(NOT_AT_WORK);
  return inside.job;
}

export function commandFor({ agent, config, cwd }: Plan, env: Environment): string {
  try {
    return locate(agent, agentEnvironment(env, agent), cwd);
  } catch (error) {
    throw errorOf(withAlternatives(failureOf(error), agent.name, () => config, env, cwd));
  }
}

/** Every reason to refuse a job. It changes nothing, and its findings hold for the step that it is called in. */
export function vet(caller: Caller, request: Checked<"start">): Vetted {
  const { supervisor } = caller;
  const { journal, slots } = supervisor;
  supervisor.refuseIfShuttingDown();
  const parent = parentOf(caller);
  const existing = request.conversation === undefined ? undefined : findConversation(caller, request.conversation);
  if (existing) refuseIfHeld(caller, existing.id);
  const live = existing && supervisor.conversation(existing.id);
  const tree = parent?.tree ?? { env: request.env, jobs: 0 };
  const delegation = { type: "delegate", jobsInTree: tree.jobs } as const;
  parent?.actor.check(delegation);
  live?.actor.check({ type: "enqueue", job: "", mayWait: request.onBusy !== "fail" });

  const planned = plan(caller, request, existing, parent);
  const { maxDepth, maxChildren } = planned.settings.limits;
  // Levels of delegation that we have not seen. A caller can claim to be deeper than we know, never shallower.
  const claimed = Math.max(request.callerDepth ?? 0, inheritedDepth(caller.inside ? caller.env : request.env));
  const unseen = Math.max(0, claimed - (caller.inside?.toldDepth ?? 0));
  const callerDepth = (parent?.row.depth ?? 0) + unseen;
  if (unseen > 0 && callerDepth >= maxDepth) throw errorOf(tooDeep(maxDepth));

  const hasChild = live !== undefined && slots.holders.has(live.child);
  const command = hasChild ? planned.agent.command : commandFor(planned, tree.env!);
  learnCredentials(planned.config, tree.env!, supervisor.secrets);
  const { name, protocol } = planned.agent;
  if (protocol === "remote" || protocol === "temporal")
    ACCESS[protocol](name, planned.config.agents[name]!, tree.env!, supervisor.secrets);
  else if (!hasChild) readCredential(planned.agent, tree.env!, supervisor.secrets);
  if (parent && !hasChild && !planned.settings.pooled && !slots.hasRoom(maxChildren))
    throw errorOf(noRoom(maxChildren));
  if (request.name !== undefined && journal.conversations.wasUsed(request.name)) {
    throw new AgentctlError(
      "usage.invalid",
      `The name "${request.name}" has been used, and no handle is used twice. Choose another, or send to it.`,
    );
  }
  return { parent, existing, tree, depth: callerDepth + 1, delegation, planned, command };
}
