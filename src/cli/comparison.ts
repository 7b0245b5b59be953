import { allChangesOf, hasPassed, RANKING } from "../api/ranking.ts";
import type { Job } from "../api/records.ts";
import { costOf, stateOf, timeOf } from "../api/tree.ts";
import { describeCheck, describeReview, describeSize } from "../text/changes.ts";
import { repliesOf } from "./exit.ts";
import { columns } from "./terminal/columns.ts";

function table(ranking: readonly Job[]): string {
  const cells: Record<string, (job: Job) => string | undefined> = {
    CONVERSATION: ({ conversation }) => conversation,
    STATUS: (job) => job.outcome?.status ?? stateOf(job),
    CHECK: ({ check }) => check && describeCheck(check),
    REVIEW: ({ review }) => review && describeReview(review),
    CHANGES: (job) => allChangesOf(job) && describeSize(allChangesOf(job)!),
    "CHANGED TESTS": ({ check }) => (check?.changedTests?.length ? String(check.changedTests.length) : undefined),
    TIME: (job) => timeOf(job, Date.now()),
    COST: ({ usage }) => costOf(usage.total),
  };
  const shown = Object.entries(cells).filter(([, cell]) => ranking.some((job) => cell(job) !== undefined));
  return columns([shown.map(([name]) => name), ...ranking.map((job) => shown.map(([, cell]) => cell(job) ?? ""))]);
}

function nextCommands(ranking: readonly Job[], applied: string | undefined): string[] {
  const apart = ranking.filter(({ worktree }) => worktree);
  const best =
    applied === undefined ? apart.find((job) => hasPassed(job) && allChangesOf(job)?.files !== 0) : undefined;
  const each = (verb: string, jobs: readonly Job[]) =>
    jobs.map(({ conversation }) => `agentctl ${verb} ${conversation}`);
  const commands = {
    Read: each(
      "diff",
      apart.filter((job) => allChangesOf(job)?.files !== 0),
    ),
    Apply: each("apply", best ? [best] : []),
    Discard: each(
      "discard",
      apart.filter((job) => job !== best),
    ),
  };
  const rows = Object.entries(commands).flatMap(([label, lines]) =>
    lines.map((line, index) => [index === 0 ? `${label}:` : "", line]),
  );
  return rows.length > 0 ? [columns(rows)] : [];
}

export interface Comparison {
  /** As they were named, and best first. */
  readonly jobs: readonly Job[];
  readonly ranking: readonly Job[];
  /** The conversation that was applied, and what to say of that. */
  readonly applied?: { readonly conversation: string; readonly text: string };
  /** The conversations outlast the command. */
  readonly lasting: boolean;
}

/** Each reply, unless a terminal has just shown them, then the table, and what to do next. */
export function describeComparison({ jobs, ranking, applied, lasting }: Comparison): string {
  const shown = process.stdout.isTTY && process.stderr.isTTY;
  const replies = shown ? [] : jobs.map((job) => `== ${job.conversation} ==\n${repliesOf(job)}`.trimEnd());
  const commands = lasting ? nextCommands(ranking, applied?.conversation) : [];
  return [
    ...replies,
    `${table(ranking)}\nBest first: ${RANKING}.`,
    ...(applied ? [applied.text] : []),
    ...commands,
  ].join("\n\n");
}
