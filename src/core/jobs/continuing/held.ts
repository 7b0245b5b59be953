// The follow-ups that were queued behind a turn that did not complete. They wait for a `resume`.
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import type { JournalReader } from "../../runtime/step.ts";
import { outcomeOfWork } from "../outcome.ts";

export interface Standing {
  /** The job that a `resume` of the conversation goes on with. */
  readonly last: JobRow | undefined;
  /** In the order in which they were sent. */
  readonly held: readonly JobRow[];
}

const missedItsTurn = ({ settings, startedAt, settled }: JobRow): boolean =>
  settings.wasQueued === true && startedAt === null && settled && settings.handedTo === undefined;

const isHeld = ({ status, error }: JobRow): boolean => status === "interrupted" || error?.code === "job.held";

export function standingOf(journal: JournalReader, conversation: string): Standing {
  const latest = journal.jobs.latestOf(conversation);
  if (!latest || !(missedItsTurn(latest) || latest.settings.resumes)) return { last: latest, held: [] };
  const jobs = journal.jobs.of(conversation).filter(({ origin }) => origin !== "report");
  const sinceLastTask = jobs.slice(jobs.findLastIndex((job) => !missedItsTurn(job) && !job.settings.resumes) + 1);
  const firstAttempt = (job: JobRow): JobRow => {
    const earlier = jobs.find(({ id }) => id === job.settings.resumes);
    return earlier ? firstAttempt(earlier) : job;
  };
  const held = sinceLastTask
    .filter((job) => missedItsTurn(job) && isHeld(job) && !jobs.some(({ settings }) => settings.resumes === job.id))
    .sort((a, b) => firstAttempt(a).turn - firstAttempt(b).turn);
  const last = jobs.findLast((job) => !missedItsTurn(job));
  if (held.length === 0) return { last: last && isDead(journal, last) ? last : latest, held };
  return last && (!last.settled || isDead(journal, last)) ? { last, held } : { last: held[0], held: held.slice(1) };
}

function isDead(journal: JournalReader, row: JobRow): boolean {
  const { status } = outcomeOfWork(row, journal.jobs.subtree(row));
  return row.settled && status !== "completed" && status !== "cancelled" && row.settings.handedTo === undefined;
}

/** For a job that has died, or one that is held: the ids of those that a `resume` would queue. */
export function heldWith(journal: JournalReader, row: JobRow, subtree: readonly JobRow[]): string[] {
  if (outcomeOfWork(row, subtree).status === "completed") return [];
  const { last, held } = standingOf(journal, row.conversation);
  return [last, ...held].some((job) => job?.id === row.id) ? held.map(({ id }) => id) : [];
}
