import { finalTurn, type Job } from "../../api/records.ts";
import { timeOf } from "../../api/tree.ts";

/** After a crash, a job is dated by its last sign of life. */
export function knownTimeOf(job: Job, now: number): string {
  const time = timeOf(job, now);
  return time !== "" && job.settled && finalTurn(job).status === "interrupted" ? `at least ${time}` : time;
}
