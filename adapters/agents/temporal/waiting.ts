import type { Pool } from "../../temporal/pool.ts";
import type { Submission } from "../../temporal/submission.ts";
import type { TransportHost } from "../transport.ts";

const REVIEW = 1000;

/** A job that waits costs no polling. Meanwhile its reason is kept up to date. `worker` is the one that it must go to. */
export async function whileQueued(
  submission: Submission,
  pool: Pool,
  worker: string | undefined,
  host: TransportHost,
): Promise<void> {
  let waiting = true;
  async function review(): Promise<void> {
    const busy =
      worker === undefined ? `a free place: the pool ${pool.name} is full` : `${worker}, which holds its conversation`;
    const reason = (await pool.isStaffed(submission.id))
      ? busy
      : `a worker: the pool ${pool.name} has none that answers`;
    if (waiting) host.waiting(reason);
  }
  // If Temporal is out of reach, the wait itself says so.
  const timer = setInterval(() => void review().catch(() => {}), REVIEW);
  try {
    // Jobs are taken roughly in order, so those beyond the watched ones can wait for a watch. A follow-up has no such line.
    await (worker === undefined
      ? pool.watches.pass(() => submission.leavesQueue(), submission.signal)
      : submission.leavesQueue());
  } finally {
    waiting = false;
    clearInterval(timer);
  }
}
