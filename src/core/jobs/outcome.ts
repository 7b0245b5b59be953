import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { cancelled, type EndStatus } from "../../../machines/domain/outcome.ts";
import type { Job } from "../../api/records.ts";

/** How a job has gone, for every view of it. The last of its reports and successors has the last word. */
export function outcomeOfWork(row: JobRow, subtree: readonly JobRow[]): NonNullable<Job["outcome"]> {
  const { id: job, status, stopReason, error } = subtree.findLast(({ depth }) => depth === row.depth) ?? row;
  // A journal from before format 3 has no report that tells of a cancelled wait.
  if (status === "completed" && row.cut && row.cancelledAt !== null) return { job, ...cancelled("It was cancelled.") };
  return { job, status: status as EndStatus, ...(stopReason !== null && { stopReason }), ...(error && { error }) };
}
