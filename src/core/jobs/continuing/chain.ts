// Which job a piece of work has come to, after resumes and hand-overs.
import { type ConversationRow, restingState } from "../../../../adapters/journal/conversations.ts";
import { ancestry, type JobRow } from "../../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { JournalReader } from "../../runtime/step.ts";
import { outcomeOfWork } from "../outcome.ts";
import { standingOf } from "./held.ts";

/** The job's reports, and its successors at a limit with theirs. Below a job, only these share its depth. */
export const continuationsIn = (subtree: readonly JobRow[], { id, depth }: JobRow): JobRow[] =>
  subtree.filter((row) => row.id !== id && row.depth === depth);

/** The job itself, or the one that has taken over from it. */
export const inChargeOf = (row: JobRow, continuations: readonly JobRow[]): JobRow =>
  continuations.findLast(({ origin }) => origin !== "report") ?? row;

/** For a report, the job that it continues. */
export function continuedBy(journal: JournalReader, row: JobRow): JobRow {
  return row.origin === "report" ? continuedBy(journal, journal.jobs.get(ancestry(row).at(-2)!)!) : row;
}

/** No later job has gone on from where this one stopped. */
export function isLatest(journal: JournalReader, { id, conversation, settings }: JobRow): boolean {
  return settings.handedTo === undefined && standingOf(journal, conversation).last?.id === id;
}

export function isResumable(journal: JournalReader, row: JobRow, subtree: readonly JobRow[]): boolean {
  const { status, error } = outcomeOfWork(row, subtree);
  // A request that its agent cannot take would only be refused again.
  if (!row.settled || status === "completed" || error?.code === "usage.invalid") return false;
  const inCharge = inChargeOf(row, continuationsIn(subtree, row));
  return restingState(journal.conversations.get(inCharge.conversation)!) === "open" && isLatest(journal, inCharge);
}

/** What the job was asked, even if it never had its turn. */
export function promptOf({ events }: JournalReader, { id }: Pick<JobRow, "id">) {
  const [started] = events.all({ only: id }, 0, ["job_started"]);
  return started?.type === "job_started" ? started.prompt : [];
}

/** The conversation's jobs, after those of the conversations that it has taken over from. */
export function jobsUpTo(journal: JournalReader, { id, settings }: ConversationRow): JobRow[] {
  const earlier = journal.conversations.get(settings.takesOver ?? "");
  return [...(earlier ? jobsUpTo(journal, earlier) : []), ...journal.jobs.of(id)];
}

/** The last job that has had its turn in the workspace, whichever conversation has that now. */
export function lastJobIn(
  journal: JournalReader,
  { conversation }: Pick<WorkspaceRow, "conversation">,
): JobRow | undefined {
  const jobs = journal.jobs.of(conversation ?? "").filter(({ origin }) => origin !== "report");
  const handedTo = jobs.at(-1)?.settings.handedTo;
  const later = handedTo === undefined ? undefined : lastJobIn(journal, { conversation: handedTo });
  return later ?? jobs.findLast(({ startedAt }) => startedAt !== null);
}

/** The job and those that it has resumed, the first first. */
export function attemptsOf(journal: JournalReader, row: JobRow): JobRow[] {
  const earlier = journal.jobs.get(row.settings.resumes ?? "");
  return [...(earlier ? attemptsOf(journal, earlier) : []), row];
}

/** A conversation, and those that have taken over from it in turn. */
export function conversationsOfWork(journal: JournalReader, conversation: string): string[] {
  const next = journal.jobs.latestOf(conversation)?.settings.handedTo;
  return [
    conversation,
    ...(next !== undefined && journal.conversations.get(next) ? conversationsOfWork(journal, next) : []),
  ];
}

/** The job that a resume would go on with, whichever conversation has the work now. */
export const lastJobOfWork = (journal: JournalReader, conversation: string): JobRow | undefined =>
  standingOf(journal, conversationsOfWork(journal, conversation).at(-1)!).last;
