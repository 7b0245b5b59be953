import { inheritedDepth } from "../../../../adapters/agents/inherited-depth.ts";
import { type ConversationRow, restingState } from "../../../../adapters/journal/conversations.ts";
import { conversationMachine } from "../../../../machines/conversation.ts";
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../../machines/domain/job-contract.ts";
import { NOT_AT_WORK, tooDeep } from "../../../../machines/domain/job-endings.ts";
import { invalid } from "../../policy/invalid.ts";
import { consult } from "../../runtime/transition.ts";
import { ownWorkspaceOf } from "../../workspaces/find-workspace.ts";
import { type Caller, refuseIfHeld } from "../caller.ts";
import { noRoom } from "../live/child-slots.ts";
import type { LiveJob } from "../live/live-job.ts";
import { findConversation } from "../lookup.ts";
import type { StartRequest } from "./fitness.ts";
import { type Plan, plan } from "./plan.ts";
import { resolve, type Resolved, resolveLaunch } from "./resolve.ts";
import { validateReviewer, withDefaultTerms } from "./verdict-terms.ts";

/** A request that nothing speaks against. That holds for the step in which it was checked. */
export interface Admissible extends Plan {
  readonly existing: ConversationRow | undefined;
  readonly depth: number;
}

/** The job that a child's call counts under: its turn, or the last one while that waits for background work. */
export function parentOf({ inside, handsOver, author }: Caller): LiveJob | undefined {
  if (inside?.job.actor.snapshot.status === "done") throw errorOf(NOT_AT_WORK);
  return inside?.job ?? handsOver ?? author;
}

export const delegationBy = (
  { tree }: LiveJob,
  { handsOver, author }: Pick<Caller, "handsOver" | "author"> = {},
): JobEvent => ({
  type: "delegate",
  jobsInTree: tree.jobs,
  as: handsOver ? "successor" : author && "reviewer",
});

/** Asks each chart that has a say, and returns the conversation that the request continues. */
export function askCharts(
  caller: Caller,
  request: StartRequest,
  parent: LiveJob | undefined,
): ConversationRow | undefined {
  const { actor, conversations } = caller.services;
  actor.throwIfRefused({ type: "admit" });
  if (parent?.actor.snapshot.status === "done") throw errorOf(NOT_AT_WORK);
  const existing = request.conversation === undefined ? undefined : findConversation(caller, request.conversation);
  if (existing) refuseIfHeld(caller, existing.id);
  parent?.actor.throwIfRefused(delegationBy(parent, caller));
  if (!existing) return undefined;
  const enqueue = { type: "enqueue", job: "", mayWait: request.onBusy !== "fail" } as const;
  const live = conversations.get(existing.id);
  if (live) live.actor.throwIfRefused(enqueue);
  else consult(conversationMachine, { handle: existing.id, stored: restingState(existing) }, enqueue);
  return existing;
}

function depthFor({ inside, handsOver, author, env }: Caller, { request, parent }: Resolved, maxDepth: number): number {
  if (handsOver) return handsOver.row.depth;
  if (author) return author.row.depth + 1;
  // Levels of delegation that we have not seen. A caller can claim to be deeper than we know, never shallower.
  const claimed = Math.max(request.callerDepth ?? 0, inheritedDepth(inside ? env : request.env));
  const unseen = Math.max(0, claimed - (inside?.toldDepth ?? 0));
  const callerDepth = (parent?.row.depth ?? 0) + unseen;
  if (unseen > 0 && callerDepth >= maxDepth) throw errorOf(tooDeep(maxDepth));
  return callerDepth + 1;
}

/** Every reason to refuse a job that the charts and the journal have. It reads no file, and changes nothing. */
export function assess(caller: Caller, resolved: Resolved): Admissible {
  const { journal, slots, conversations, workspaces } = caller.services;
  const { request, parent, agent } = resolved;
  const existing = askCharts(caller, request, parent);
  if (existing && existing.agent !== agent.name)
    throw new AgentctlError("conversation.busy", `${existing.id} has just been given another agent. Try again.`);
  const planned = plan(caller, resolved, existing);
  const { maxDepth, maxChildren } = planned.settings.limits;
  const depth = depthFor(caller, resolved, maxDepth);

  const former = existing ?? journal.conversations.get(request.takesOver?.conversation ?? "");
  const makesOne = request.worktree === true || request.repo !== undefined;
  const workspace = makesOne ? undefined : (ownWorkspaceOf(journal, former) ?? journal.workspaces.around(resolved.cwd));
  if (request.apply && !request.worktree && !ownWorkspaceOf(journal, former)?.worktree)
    throw invalid(
      `${former?.id ?? "The job"} has no worktree, so there is nothing to apply. Ask for one, or leave that out.`,
    );
  const by = [
    ...(existing ? [existing.id] : []),
    ...(parent?.lineage.map(({ conversation }) => conversation.id) ?? []),
  ];
  if (workspace)
    workspaces.throwIfRefused(workspace, { type: "admit", by, writes: planned.settings.mayWrite === true });

  const child = conversations.get(existing?.id ?? "")?.child;
  const needsRoom =
    parent && !caller.author && planned.settings.placement.kind !== "pool" && !(child && slots.holders.has(child));
  if (needsRoom && !slots.hasRoom(maxChildren)) throw errorOf(noRoom(maxChildren));
  if (request.name !== undefined && journal.conversations.wasUsed(request.name))
    throw invalid(
      `The name "${request.name}" has been used, and no handle is used twice. Choose another, or send to it.`,
    );
  return { ...planned, existing, depth };
}

/** All that comes before a request's step. A refusal here saves making a worktree or a clone in vain. */
export function resolveAndAssess(
  caller: Caller,
  request: StartRequest,
): Resolved & Admissible & { readonly command: string } {
  const parent = parentOf(caller);
  const { journal, options } = caller.services;
  const existing = askCharts(caller, request, parent);
  const found = resolve(caller, request, existing, parent);
  const resolved = withDefaultTerms(journal, options.config.file, found, existing);
  const planned = { ...resolved, ...assess(caller, resolved) };
  validateReviewer(planned);
  return { ...planned, command: resolveLaunch(caller, resolved) };
}
