import { formatDuration } from "../../../machines/duration.ts";
import type { Job } from "../../api/records.ts";
import { columns } from "./columns.ts";

function cells(job: Job): string[] {
  const time =
    job.startedAt === null
      ? ""
      : formatDuration(Date.parse(job.endedAt ?? new Date().toISOString()) - Date.parse(job.startedAt));
  const cost = job.usage.total.cost?.map(({ amount, currency }) => `${amount} ${currency}`).join(" + ") ?? "-";
  const status = job.status === "completed" && !job.settled ? "waiting for its jobs" : job.status.replace("_", " ");
  return [job.id, status, time, cost, job.worktree?.branch ?? ""];
}

/** Jobs as a table, each under the one that delegated it. */
export function jobTree(jobs: readonly Job[]): string {
  const ids = new Set(jobs.map(({ id }) => id));
  const below = Map.groupBy(jobs, ({ parent }) => (parent !== null && ids.has(parent) ? parent : null));
  const rows = (parent: string | null, stem: string): string[][] =>
    (below.get(parent) ?? []).flatMap((job, index, siblings) => {
      const [branch, under] =
        parent === null ? ["", ""] : index === siblings.length - 1 ? ["└─ ", "   "] : ["├─ ", "│  "];
      return [
        [`${stem}${branch}${job.conversation}${job.origin === "report" ? " (report)" : ""}`, ...cells(job)],
        ...rows(job.id, stem + under),
      ];
    });
  return columns([
    ["CONVERSATION", "JOB", "STATUS", "TIME", "COST", jobs.some(({ worktree }) => worktree) ? "BRANCH" : ""],
    ...rows(null, ""),
  ]);
}
