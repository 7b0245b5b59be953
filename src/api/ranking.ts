import { toNanos } from "../../machines/domain/money.ts";
import { finalTurn, type Job } from "./records.ts";

export const RANKING =
  "completed, changed something, approved, passed with the tests as they were, fewest lines, cheapest, fastest";

/** It has completed, and no verdict since then speaks against its files. */
export function hasPassed(job: Job): boolean {
  const { check, review } = job;
  return job.outcome?.status === "completed" && !check?.outdated && (!review || (review.approved && !review.outdated));
}

/** With those of the earlier turns in its worktree. */
export const allChangesOf = ({ allWork, changes }: Job): Job["changes"] => allWork?.changes ?? changes;

function measuresOf(job: Job): number[] {
  const [{ check, review, allWork, usage, startedAt }, changes] = [job, allChangesOf(job)];
  const dollars = (allWork?.usage ?? usage.total).cost?.find(({ currency }) => currency === "USD")?.amount;
  const merits = [
    hasPassed(job),
    changes?.files,
    review?.approved && !review.outdated,
    check?.passed && !check.outdated,
    check?.passed && !check.weakened && !check.flaky,
  ];
  return [
    ...merits.map((has) => (has ? 0 : 1)),
    changes ? changes.added + changes.removed : Infinity,
    dollars === undefined ? Infinity : Number(toNanos(dollars)),
    Date.parse(finalTurn(job).endedAt ?? "") - Date.parse(startedAt ?? "") || Infinity,
  ];
}

/** Best first, by `RANKING`. What is not known counts as worst, and a tie keeps the order given. */
export function ranked(jobs: readonly Job[]): Job[] {
  return jobs.toSorted((a, b) => {
    const [mine, theirs] = [measuresOf(a), measuresOf(b)];
    const first = mine.findIndex((measure, index) => measure !== theirs[index]);
    return first === -1 ? 0 : mine[first]! - theirs[first]!;
  });
}
