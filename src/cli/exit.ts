import type { Failure } from "../../machines/domain/failure.ts";
import type { Job } from "../api/records.ts";
import { safeJson } from "../text/safe.ts";
import type { Result } from "./command.ts";
import { reviewLines } from "./remarks.ts";

const BY_CODE: readonly (readonly [RegExp, number])[] = [
  [
    /^(usage\.|config\.|plan\.invalid|agent\.not_installed|approval\.not_pending|rule\.|conversation\.closed)|\.unknown$/,
    2,
  ],
  [/^(limit\.|access\.|cost\.|sandbox\.unavailable|conversation\.(busy|attached)|daemon\.not_managed)/, 3],
  [/^job\.unsettled/, 4],
  [/^(daemon\.(unreachable|version|locked)|remote\.unreachable)/, 75],
  [/^operation\.cancelled/, 130],
];

export function exitCode({ code }: Failure): number {
  return BY_CODE.find(([pattern]) => pattern.test(code))?.[1] ?? 1;
}

export function collectHint(ids: readonly string[]): string {
  return `Collect it with: agentctl wait ${ids.join(" ")}`;
}

/** How a job's outcome ends the command. */
export function verdictOn(job: Job): Pick<Result, "error" | "exit"> {
  if (job.remote?.unreachable) {
    const message = `${job.remote.url} cannot be reached (${job.remote.unreachable}), and nothing about the job has changed. agentctl keeps trying. ${collectHint([job.id])}`;
    return { exit: 75, error: { code: "remote.unreachable", message } };
  }
  if (!job.outcome) {
    const state =
      job.endedAt === null
        ? `is ${job.status.replace("_", " ")}`
        : "has ended its turn, but work that it started goes on";
    return { exit: 4, error: { code: "job.unsettled", message: `${job.id} ${state}. ${collectHint([job.id])}` } };
  }
  const { status, error } = job.outcome;
  if (status === "completed") return job.applyError ? { error: job.applyError, exit: 1 } : { exit: 0 };
  return {
    error,
    exit:
      status === "timeout"
        ? 124
        : status === "cancelled"
          ? 130
          : /^((limit|access|cost)\.|sandbox\.unavailable)/.test(error?.code ?? "")
            ? 3
            : error?.code === "remote.unreachable"
              ? 75
              : 1,
  };
}

/** One that is not settled, or else the highest exit code. */
export function worstOf(jobs: readonly Job[]): Pick<Result, "error" | "exit"> {
  const verdicts = jobs.map(verdictOn).sort((a, b) => b.exit! - a.exit!);
  return verdicts.find(({ exit }) => exit === 4 || exit === 75) ?? verdicts[0]!;
}

/** A reviewer's findings, a job's checked output, or else its reply followed by those of its reports. */
export function repliesOf(job: Job): string {
  if (job.reviewer && job.review) return reviewLines(job.review);
  if ("output" in job) return safeJson(job.output);
  return [job, ...job.reports].flatMap(({ reply }) => reply || []).join("\n\n");
}
