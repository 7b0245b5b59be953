import { formatDuration } from "../../machines/domain/duration.ts";
import type { Usage } from "../../machines/domain/usage.ts";
import { finalTurn, type Job } from "./records.ts";

/** Silence shorter than this is not worth a word. */
const QUIET = 30_000;

export interface Branch {
  readonly job: Job;
  /** The lines that lead to it, as in `│  └─ `. */
  readonly stem: string;
}

/** Each job under the one that delegated it. */
export function branches(jobs: readonly Job[]): Branch[] {
  const ids = new Set(jobs.map(({ id }) => id));
  const below = Map.groupBy(jobs, ({ parent }) => (parent !== null && ids.has(parent) ? parent : null));
  const from = (parent: string | null, stem: string): Branch[] =>
    (below.get(parent) ?? []).flatMap((job, index, siblings) => {
      const [branch, under] =
        parent === null ? ["", ""] : index === siblings.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
      return [{ job, stem: stem + branch }, ...from(job.id, stem + under)];
    });
  return from(null, "");
}

export function stateOf(job: Job): string {
  const { status, handedTo } = job;
  if (handedTo !== undefined && status !== "completed") return "handed over";
  return (
    job.outcome?.status ?? (status === "awaiting_approval" ? "asking" : status === "completed" ? "waiting" : status)
  );
}

/** Its time includes the wait for what it had set in motion. */
export function endOf(job: Job, now: number): number {
  const ends = [job.endedAt, finalTurn(job).endedAt, job.cancelledAt].filter((time) => time !== null);
  return job.settled ? Math.max(...ends.map((time) => Date.parse(time))) : now;
}

export function timeOf(job: Job, now: number): string {
  return job.startedAt === null ? "" : formatDuration(Math.max(0, endOf(job, now) - Date.parse(job.startedAt)));
}

const SMALLEST_SHOWN = 0.0001;

function rounded(amount: number): string {
  return amount > 0 && amount < SMALLEST_SHOWN
    ? amount.toFixed(9).replace(/0+$/, "")
    : amount.toFixed(4).replace(/0?0$/, "");
}

/** Rounded to four places, unless that would leave nothing. Unknown is a dash, which is not zero, and an estimate has a tilde. */
export function costOf({ cost, estimated }: Usage): string {
  const shown = cost?.map(
    ({ amount, currency }) => `${estimated && currency === "USD" ? "~" : ""}${rounded(Number(amount))} ${currency}`,
  );
  return shown?.join(" + ") ?? "-";
}

/** For a sum that lacks so many jobs' costs. */
export function totalCostOf(usage: Usage, unpriced: number): string {
  return (usage.cost && unpriced > 0 ? "at least " : "") + costOf(usage);
}

/** What it waits for, or else what it does and for how long it has been silent. */
export function doingOf({ now: present }: Job, now: number): string {
  if (!present) return "";
  if (present.waitingFor) return `waits for ${present.waitingFor}`;
  const silence = now - Date.parse(present.since);
  return [silence >= QUIET && `silent for ${formatDuration(silence)}`, present.activity].filter(Boolean).join(": ");
}
