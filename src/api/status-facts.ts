// What the command line and the page both say of the work in a `status`.
import { counted, describeCheck, describeReview, describeSize } from "../text/changes.ts";
import { oneLine } from "../text/safe.ts";
import { someOf } from "../text/some-of.ts";
import { shortCommit } from "./plan-facts.ts";
import { allChangesOf } from "./ranking.ts";
import { type Conversation, finalTurn, type Job, type Status } from "./records.ts";
import { totalCostOf } from "./tree.ts";
import { changedTestsOf, failedChildrenOf } from "./work-summary.ts";

/** What the user's checkout has of a worktree's changes, once it has had any. */
export function describeInCheckout({ applied, inCheckout, landed, landError }: Conversation): string | undefined {
  if (landed) return `landed on ${landed.branch} as ${shortCommit(landed.commit)}`;
  if (landError && !applied) return `not landed (${landError.code})`;
  if (!inCheckout) return undefined;
  const { takenOut, pending, outdated = 0, marked = [] } = inCheckout;
  if (applied && marked.length === 0) return "applied";
  const parts = [
    inCheckout.applied > 0 && `${counted(inCheckout.applied, "file")} in your checkout`,
    outdated > 0 && `${counted(outdated, "file")} in your checkout from before a later turn or an undo`,
    takenOut > 0 && `${counted(takenOut, "file")} left out`,
    pending > outdated && `${counted(pending - outdated, "file")} still to apply`,
    marked.length > 0 && `conflict markers to resolve in ${someOf(marked)}`,
  ];
  return parts.filter(Boolean).join(", ") || undefined;
}

/** For a job that has completed with nothing to show for it: how its agent's last words begin. */
export function wordsInPlaceOfWork(job: Job): string | undefined {
  const [words, isIdle] = [
    finalTurn(job).reply.trim(),
    job.outcome?.status === "completed" && allChangesOf(job)?.files === 0,
  ];
  return isIdle && words !== "" && !job.resumes ? oneLine(words, 300) : undefined;
}

/** A line, and one more for each thing that must not be missed at the end of a long one. */
export function factsOf(job: Job, conversation: Conversation): string[] {
  const { settled, turn, changes, allWork, check, review, denied, usage, handedTo, undone, applyError } = job;
  const [tests, children] = [changedTestsOf(job), failedChildrenOf(job)];
  const size = allChangesOf(job);
  // That the check passes with no work says nothing of the task.
  const isIdle = size?.files === 0 && !job.resumes && check?.passed && (turn === 1 || job.worktree !== null);
  const facts = [
    handedTo !== undefined && `handed to ${handedTo}`,
    size &&
      (isIdle ? "nothing was done" : size.files === 0 ? "no changes" : describeSize(size)) +
        (turn > 1 && changes && !allWork && !isIdle ? " in the last turn" : ""),
    undone && "undone",
    describeInCheckout(conversation) ?? (applyError && `not applied (${applyError.code})`),
    settled && !undone && !isIdle && check && `check ${describeCheck(check)}`,
    settled && !undone && review && `review ${describeReview(review)}`,
    denied > 0 && `${denied} denied`,
    usage.total.cost && totalCostOf(usage.total, usage.unpriced),
  ];
  const lines = [
    facts.filter(Boolean).join(", "),
    tests && `changed tests: ${tests}`,
    children && `failed below it: ${children}`,
    job.held && `${counted(job.held.length, "follow-up")} held, which a resume sends`,
  ];
  return lines.flatMap((line) => line || []);
}

export function describeTotal(status: Status, period: string): string {
  const cost = status.usage.cost ? `${totalCostOf(status.usage, status.unpriced)} in all` : "no cost reported";
  const scope = status.truncated ? `The newest of the last ${period}` : `In the last ${period}`;
  const { plans, conversations } = status;
  const counts = [
    plans.length > 0 && counted(plans.length, "plan"),
    (conversations.length > 0 || plans.length === 0) && counted(conversations.length, "conversation"),
  ];
  return `${scope}: ${counts.filter(Boolean).join(" and ")}, ${cost}.`;
}
