import { setTimeout } from "node:timers/promises";
import type { Pool } from "../../temporal/pool.ts";
import type { Submission } from "../../temporal/submission.ts";
import type { Host } from "../adapter.ts";

const REVIEW = 1000;

/** A job that waits costs no polling. Meanwhile its reason is kept up to date. `worker` is the one that it must go to. */
export async function untilStirred(
  submission: Submission,
  pool: Pool,
  worker: string | undefined,
  host: Host,
): Promise<void> {
  async function reason(): Promise<string> {
    if (!(await pool.isStaffed(submission.id))) return `a worker: the pool ${pool.name} has none that answers`;
    return worker === undefined
      ? `a free place: the pool ${pool.name} is full`
      : `${worker}, which holds its conversation`;
  }
  host.waiting();
  const stirred = submission.stirred();
  while (await Promise.race([stirred, setTimeout(REVIEW, true, { ref: false })])) {
    const found = await Promise.race([stirred, reason()]);
    if (found) host.waiting(found);
  }
}
