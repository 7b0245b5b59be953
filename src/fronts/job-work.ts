// A job's changes and its verdicts, which are facts of the job and in none of its events.
import type { Orchestrator } from "../api/orchestrator.ts";
import type { Job } from "../api/records.ts";
import { describeCheck, describeReview, describeSize } from "../text/changes.ts";

/** Waits for its record, which takes a moment, and never for work that the job has left running. */
export async function afterRecord(orchestrator: Orchestrator, id: string, signal: AbortSignal): Promise<Job> {
  const job = await orchestrator.result(id, { replyLimit: 0 });
  return job.recording ? orchestrator.wait(id, { replyLimit: 0, signal }) : job;
}

/** Undefined if there is none, or it has not run. */
export function checkTitle({ check }: Job): string | undefined {
  return check?.rounds ? `Check ${describeCheck(check)}: ${check.command}` : undefined;
}

/** Undefined if none has been tried. */
export function reviewTitle({ review }: Job): string | undefined {
  return review?.rounds || review?.failed ? `Review ${describeReview(review)}` : undefined;
}

/** Undefined if nothing is known to have changed. */
export function changesTitle({ changes }: Job): string | undefined {
  return changes?.files ? `Changed ${describeSize(changes)}` : undefined;
}
