import { formatDuration } from "../../machines/domain/duration.ts";
import type { Usage } from "../../machines/domain/usage.ts";
import type { Job } from "./records.ts";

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

export function stateOf({ status, settled, handedTo }: Job): string {
  if (handedTo !== undefined && status !== "completed") return "handed over";
  return status === "awaiting_approval" ? "asking" : status === "completed" && !settled ? "waiting" : status;
}

export function timeOf({ startedAt, endedAt, settled }: Job, now: number): string {
  const end = endedAt !== null && settled ? Date.parse(endedAt) : now;
  return startedAt === null ? "" : formatDuration(Math.max(0, end - Date.parse(startedAt)));
}

/** Rounded to four places. Unknown is a dash, which is not zero, and an estimate has a tilde. */
export function costOf({ cost, estimated }: Usage): string {
  return (
    cost
      ?.map(
        ({ amount, currency }) =>
          `${estimated && currency === "USD" ? "~" : ""}${Number(amount).toFixed(4).replace(/0?0$/, "")} ${currency}`,
      )
      .join(" + ") ?? "-"
  );
}

/** What it waits for, or else what it does and for how long it has been silent. */
export function doingOf({ now: present }: Job, now: number): string {
  if (!present) return "";
  if (present.waitingFor) return `waits for ${present.waitingFor}`;
  const silence = now - Date.parse(present.since);
  return [silence >= QUIET && `silent for ${formatDuration(silence)}`, present.activity].filter(Boolean).join(": ");
}
