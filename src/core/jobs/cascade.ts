import { isSpared } from "../../../machines/child.ts";
import { PARENT_STOPPED } from "../../../machines/domain/job-endings.ts";
import { isOver } from "../../../machines/job.ts";
import type { JobServices } from "./job-services.ts";
import type { LiveConversation } from "./live/live-conversation.ts";
import type { LiveJob } from "./live/live-job.ts";

type Needs = Pick<JobServices, "journal" | "conversations">;

/** Stops the child of a job whose turn is over. Unless forced, the child may be spared. */
export function releaseChild({ conversation: { child }, below, actor: own }: LiveJob, force: boolean): void {
  if (child.idle && (force || !isSpared(child.actor.snapshot.context))) child.actor.send({ type: "release" });
  if (!force) return;
  // The child may be busy with one of the job's reports.
  for (const { row, actor } of below)
    if (row.origin === "report")
      actor.send({ type: "stop", outcome: own.snapshot.context.abandonedFor ?? PARENT_STOPPED, force });
}

/** Stops the children in and under a conversation that have nothing to do, and whose place a new process could take. */
export function park({ journal, conversations }: Needs, top: string): void {
  for (const id of [top, ...journal.conversations.below(top).map((row) => row.id)]) {
    const conversation = conversations.get(id);
    if (conversation && !conversation.working && !conversation.child.unresumable)
      conversation.child.actor.send({ type: "release" });
  }
}

/** Stops the jobs under this one, and the idle children that the job or its earlier turns left behind. */
export function stopDescendants({ journal, conversations }: Needs, job: LiveJob): void {
  for (const below of job.below) {
    // A report runs on the job's own child, and its last word is the job's.
    const own = below.row.origin === "report";
    const outcome = (own && job.actor.snapshot.context.abandonedFor) || PARENT_STOPPED;
    below.actor.send({ type: "stop", outcome, force: !own });
  }

  const served = new Set(journal.jobs.subtree(job.row).map((row) => row.conversation));
  // A job that has not had its turn, or is ending already, does not stop its conversation's child when it is stopped.
  const isEnding = ({ lineage, actor }: LiveJob): boolean => lineage.includes(job) || isOver(actor.snapshot);
  const isLeftIdle = ({ jobs, child }: LiveConversation): boolean =>
    jobs.size === 0 || (child.idle && jobs.values().every(isEnding));
  for (const { id } of journal.conversations.below(job.conversation.id)) {
    const conversation = conversations.get(id);
    // A conversation with work of its own is either being stopped above, or busy for someone else.
    if (conversation && isLeftIdle(conversation) && (served.has(id) || !conversation.child.unresumable)) {
      conversation.child.actor.send({ type: "release" });
    }
  }
}
