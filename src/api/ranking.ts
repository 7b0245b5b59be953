import { toNanos } from "../../machines/domain/money.ts";
import { finalTurn, type Job } from "./records.ts";
import { endingOf } from "./tree.ts";

export const RANKING = "completed, changed something, fewest rounds of the check, fewest lines, cheapest, fastest";

/** A job with a check completes only by passing it. */
export const hasPassed = (job: Job): boolean => endingOf(job) === "completed";

function measuresOf(job: Job): number[] {
  const { check, changes, usage, startedAt } = job;
  const dollars = usage.total.cost?.find(({ currency }) => currency === "USD")?.amount;
  return [
    hasPassed(job) ? 0 : 1,
    changes?.files ? 0 : 1,
    check?.rounds || Infinity,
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
