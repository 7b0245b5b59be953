import type { Orchestrator } from "../api/orchestrator.ts";
import { ranked } from "../api/ranking.ts";
import type { Job } from "../api/records.ts";
import type { Result } from "./command.ts";
import { describeComparison } from "./comparison.ts";
import { repliesOf, worstOf } from "./exit.ts";
import type { Invocation } from "./invocation.ts";
import { resumeLines, workLines } from "./remarks.ts";
import { takeWork, takingFlag } from "./take-work.ts";
import { describeApplied } from "./terminal/changes.ts";

export interface Ending {
  readonly interrupted: boolean;
  /** The conversations outlast the command. */
  readonly lasting: boolean;
  /** They will not take another prompt. */
  readonly last: boolean | undefined;
}

function verdictOnAll(
  invocation: Invocation,
  jobs: readonly Job[],
  interrupted: boolean,
): Pick<Result, "error" | "exit"> {
  const worst = worstOf(jobs);
  const denied = jobs.reduce((sum, job) => sum + job.denied, 0);
  if (worst.exit !== 0) return worst;
  if (interrupted) return { error: { code: "operation.cancelled", message: "Cancelled by the user." } };
  if (denied === 0 || !invocation.has("fail-on-denied")) return {};
  return {
    error: {
      code: "approval.denied",
      message: `Requests were denied (${denied}), and --fail-on-denied makes that a failure.`,
    },
  };
}

export function concludeEach(invocation: Invocation, jobs: readonly Job[]): Result {
  const sections = jobs.map((job) =>
    [`${job.conversation}: ${job.outcome?.status ?? "not settled"}`, ...workLines(job), ...resumeLines(job)].join("\n"),
  );
  return { data: { jobs }, text: sections.join("\n\n"), ...verdictOnAll(invocation, jobs, false) };
}

/** Takes the work of jobs that have been followed to their end, and says how it all went. */
export async function concludeAll(
  invocation: Invocation,
  orchestrator: Orchestrator,
  jobs: readonly Job[],
  { interrupted, lasting, last }: Ending,
): Promise<Result> {
  const { output } = invocation;
  const ranking = ranked(jobs);
  const best = ranking[0]!;
  // With --apply or --land the command is after one result, and the others may fail.
  const outcome = verdictOnAll(invocation, takingFlag(invocation) ? [best] : jobs, interrupted);
  const { applied, landed, pullRequest, error } = await takeWork(invocation, orchestrator, best, !outcome.error);
  if (error && outcome.error) output.warn(error.message);
  const verdict = error && !outcome.error ? { error } : outcome;
  if (jobs.length > 1) {
    const text = describeComparison({
      jobs,
      ranking,
      lasting,
      applied: applied && { ...applied, text: describeApplied(applied) },
    });
    return {
      data: { jobs, ranking: ranking.map(({ conversation }) => conversation), applied, landed, pullRequest },
      text,
      ...verdict,
    };
  }
  for (const line of workLines(best, lasting && !applied && !landed && !pullRequest)) output.remark(line);
  if (applied) output.remark(describeApplied(applied));
  if (lasting && !last && !verdict.error)
    output.remark(`Go on with: agentctl send ${best.handedTo ?? best.conversation} "…"`);
  if (lasting && !interrupted) for (const line of resumeLines(best)) output.remark(line);
  return {
    data: { ...best, applied: applied ?? best.applied, landed, pullRequest },
    text: "output" in best || best.reviewer ? repliesOf(best) : undefined,
    ...verdict,
  };
}
