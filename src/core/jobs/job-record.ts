// The record of what a job changes. It covers the job's reports too, and ends early if another job takes the conversation.
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import { RECORDING_LIMIT, sizeOf } from "../../../machines/domain/work.ts";
import { someOf } from "../../text/some-of.ts";
import { operation, type Operation } from "../runtime/actor.ts";
import type { Step } from "../runtime/step.ts";
import type { JobServices } from "./job-services.ts";
import type { LiveJob } from "./live/live-job.ts";
import { storeFacts } from "./store-job.ts";

const LISTED_FILES = 50;

type Needs = Pick<JobServices, "interpreter" | "workplaces">;

function noteFailure(step: Step, job: LiveJob, why: string): void {
  const way = step.journal.workspaces.of(job.conversation.id)
    ? ""
    : ' "checkpoints": false in the config turns the record off.';
  storeFacts(step, job.id, { recordFailure: why });
  job.notice(`What this turn changes is not on record, so it cannot be undone: ${why}.${way}`);
}

/** A verdict of these jobs that is about other files is out of date from now on. */
export function noteSnapshot(step: Step, jobs: readonly JobRow[], lastSnapshot: string): void {
  for (const { id, settings } of jobs)
    if ((settings.checked ?? settings.reviewed) && settings.lastSnapshot !== lastSnapshot)
      storeFacts(step, id, { lastSnapshot });
}

async function store(needs: Needs, job: LiveJob, signal: AbortSignal): Promise<void> {
  const recorded = await (await needs.workplaces()).closeRecord(job, signal);
  signal.throwIfAborted();
  if (!recorded) return;
  const { files, allFiles, leftOut, snapshot } = recorded;
  needs.interpreter.step((step) => {
    const [changes, allChanges] = [sizeOf(files), allFiles && sizeOf(allFiles)];
    storeFacts(step, job.id, { changes, allChanges, changedFiles: files.slice(0, LISTED_FILES) });
    noteSnapshot(step, step.journal.jobs.of(job.conversation.id), snapshot);
    if (leftOut.length > 0)
      job.notice(`Not on record, as too large, unreadable or ignored before or after: ${someOf(leftOut)}`);
  });
}

/** Rejects only if it was interrupted. */
function closeOnce(needs: Needs, job: LiveJob, signal: AbortSignal): Promise<void> {
  return (job.closingRecord ??= store(needs, job, signal).catch((error: unknown) => {
    if (!signal.aborted) return needs.interpreter.step((step) => noteFailure(step, job, messageOf(error)));
    job.closingRecord = undefined;
    throw error;
  }));
}

export function openJobRecord(needs: Needs, job: LiveJob): Operation<JobEvent> | void {
  const earlier = [...job.conversation.jobs].filter(({ hasOpenRecord }) => hasOpenRecord);
  if (earlier.some((other) => job.lineage.includes(other) && !other.closingRecord))
    return job.actor.send({ type: "recordOpened", open: false });
  return operation<JobEvent>(async (signal) => {
    try {
      for (const other of earlier) await closeOnce(needs, other, signal).catch(() => {});
      await (await needs.workplaces()).openRecord(job, signal);
      return { type: "recordOpened", open: true };
    } catch (error) {
      if (!signal.aborted) needs.interpreter.step((step) => noteFailure(step, job, messageOf(error)));
      return { type: "recordOpened", open: false };
    }
  });
}

export function closeJobRecord(needs: Needs, job: LiveJob): Operation<JobEvent> {
  return operation<JobEvent>(async (signal) => {
    // The job that began to close this record may have been stopped since.
    await closeOnce(needs, job, signal).catch(() => closeOnce(needs, job, signal));
    return { type: "recordClosed" };
  });
}

export function giveUpJobRecord(step: Step, job: LiveJob): void {
  noteFailure(step, job, `that took longer than ${formatDuration(RECORDING_LIMIT)}`);
}
