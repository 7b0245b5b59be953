import type { Failure } from "../../../machines/failure.ts";
import { finalTurn, type Job } from "../../api/records.ts";

export const REPLY_LIMIT = 64 * 1024;

export interface ToolResult {
  readonly content: readonly { readonly type: "text"; readonly text: string }[];
  readonly structuredContent: object;
  readonly isError: boolean;
}

function result(lines: readonly (string | undefined)[], structuredContent: object, isError = false): ToolResult {
  return { content: [{ type: "text", text: lines.filter(Boolean).join("\n\n") }], structuredContent, isError };
}

function headline(job: Job): string {
  const status = job.settled ? finalTurn(job).status : job.endedAt === null ? job.status : "waiting for its own jobs";
  return `${job.id} (session ${job.conversation}): ${status}`;
}

function hintFor(job: Job): string {
  const last = finalTurn(job);
  return [
    job.status === "awaiting_approval" &&
      "It waits for the user to answer a request; `agentctl approvals` shows them which.",
    !job.settled && `It is not finished. Call agent_wait with job "${job.id}" to go on waiting.`,
    (job.truncated || last.truncated) &&
      `The reply was cut at 64 KiB. Run \`agentctl result ${job.id}\` to read all of it.`,
    job.worktree && `Its files are in ${job.worktree.path}, on the branch ${job.worktree.branch}.`,
    last.status === "completed" && job.settled && `To follow up, call agent with session "${job.conversation}".`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** Some hosts show the model only the structured content and others only the text, so the hint is in both. */
export function jobResult(job: Job, { judged }: { readonly judged: boolean }): ToolResult {
  const { reply, error } = finalTurn(job);
  const hint = hintFor(job);
  return result(
    [headline(job), error?.message, reply, hint],
    { ...job, ...(hint && { hint }) },
    judged && job.settled && error !== undefined,
  );
}

export function listResult(jobs: readonly Job[]): ToolResult {
  const hint = "Replies here are only beginnings. Call agent_status with a job to read one.";
  return jobs.length === 0
    ? result(["There are no jobs."], { jobs })
    : result([jobs.map(headline).join("\n"), hint], { jobs, hint });
}

export function refusalResult(error: Failure): ToolResult {
  return result([`${error.code}: ${error.message}`], { error }, true);
}
