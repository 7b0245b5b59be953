import type { Job } from "../../api/records.ts";
import { branches, costOf, doingOf, stateOf, timeOf } from "../../api/tree.ts";
import { clip, oneLine } from "../../text/safe.ts";
import { columns } from "./columns.ts";

/** A heading and a line for each job, each under the one that delegated it. `idLength` may shorten ids to a prefix. */
export function treeLines(jobs: readonly Job[], { idLength = Infinity } = {}): string[] {
  const now = Date.now();
  const branched = jobs.some(({ worktree }) => worktree);
  const rows = branches(jobs).map(({ job, stem }) => [
    `${stem}${job.conversation}${job.origin === "report" ? " (report)" : ""}`,
    idLength === Infinity ? job.id : job.id.slice("job-".length).slice(0, idLength),
    stateOf(job),
    timeOf(job, now),
    costOf(job.usage.total),
    ...(branched ? [job.worktree?.branch ?? ""] : []),
    oneLine(doingOf(job, now), Infinity),
  ]);
  const optional = [...(branched ? ["BRANCH"] : []), jobs.some(({ settled }) => !settled) ? "NOW" : ""];
  return columns([["CONVERSATION", "JOB", "STATUS", "TIME", "COST", ...optional], ...rows]).split("\n");
}

export function jobTree(jobs: readonly Job[]): string {
  const width = process.stdout.isTTY ? process.stdout.columns || 80 : Infinity;
  const live = jobs.some(({ settled }) => !settled);
  // Any unique prefix serves as an id, and the room is better spent on what each job is doing.
  return treeLines(jobs, { idLength: live && width < 120 ? 6 : Infinity })
    .map((line) => (live ? clip(line, width) : line))
    .join("\n");
}
