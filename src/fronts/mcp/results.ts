import type { Failure } from "../../../machines/domain/failure.ts";
import { describePrice } from "../../../machines/domain/money.ts";
import { type AgentInfo, finalTurn, type Job, type Preview, type Verification } from "../../api/records.ts";
import { howItGoesOn, whereItsFilesAre, workSummary } from "../../api/work-summary.ts";
import { oneLine, revealed } from "../../text/safe.ts";
import { describeAgent } from "./describe-agent.ts";
import { fitted } from "./fit.ts";
import { isApproval, type Pending } from "./questions.ts";

export interface ToolResult {
  readonly content: readonly { readonly type: "text"; readonly text: string }[];
  readonly structuredContent: object;
  readonly isError: boolean;
}

export function result(lines: readonly (string | undefined)[], structuredContent: object, isError = false): ToolResult {
  return { content: [{ type: "text", text: lines.filter(Boolean).join("\n\n") }], structuredContent, isError };
}

function headline(job: Job): string {
  const status = job.outcome?.status ?? (job.endedAt === null ? job.status : "waiting for its own jobs");
  return `${job.id} (session ${job.conversation}): ${status}`;
}

/** What waits, and how the person answers. */
export function waitingFor(pending: readonly Pending[]): string {
  const requests = pending
    .map((one) => `${one.id} (${oneLine(revealed(isApproval(one) ? one.summary : one.text), 400)})`)
    .join("; ");
  const [first] = pending as [Pending];
  const how = `\`agentctl ${isApproval(first) ? `approve ${first.id}` : `answer ${first.id} TEXT`}\` or \`agentctl deny ${first.id}\``;
  return `It waits for the user to answer: ${requests}. Only they can, in a terminal of their own, with ${how}.`;
}

function hintFor(job: Job, pending: readonly Pending[], offset: number): string {
  const last = finalTurn(job);
  return [
    pending.length > 0
      ? waitingFor(pending)
      : job.status === "awaiting_approval" && "It waits for the user's answer to a request.",
    job.remote?.unreachable && "Its host cannot be reached, which says nothing about the job. agentctl keeps trying.",
    !job.settled && `It is not finished. Call agent_wait with job "${job.id}" to go on waiting.`,
    last.truncated &&
      `The reply was cut. Call agent_status with job "${job.id}" and offset ${offset + last.reply.length} to read on.`,
    (job.truncated || last.truncated) && `\`agentctl result ${job.id}\` prints all of it.`,
    job.leftRunning && `It has left running: ${job.leftRunning.join("; ")}.`,
    whereItsFilesAre(job),
    howItGoesOn(job),
    job.outcome?.status === "completed" &&
      !job.subagent &&
      `To follow up, call agent with session "${job.handedTo ?? job.conversation}".`,
  ]
    .filter(Boolean)
    .join(" ");
}

export interface JobResultOptions {
  /** The job's failure is the call's. */
  readonly judged: boolean;
  readonly resultBytes: number;
  readonly pending?: readonly Pending[];
  /** Where in the whole reply this part of it begins. */
  readonly offset?: number;
}

/** Some hosts show the model only the structured content and others only the text, so the hint is in both. */
export function jobResult(whole: Job, { judged, resultBytes, pending = [], offset = 0 }: JobResultOptions): ToolResult {
  const job = fitted(whole, resultBytes);
  const { error } = job.outcome ?? job;
  const hint = hintFor(job, pending, offset);
  return result(
    [headline(job), error?.message, finalTurn(job).reply, workSummary(job).join("\n"), hint],
    { ...job, ...(hint && { hint }) },
    judged && job.settled && error !== undefined,
  );
}

/** One job's failure is not the call's. */
export function jobsResult(results: readonly ToolResult[]): ToolResult {
  const jobs = results.map(({ structuredContent }) => structuredContent);
  return result(
    results.flatMap(({ content }) => content.map(({ text }) => text)),
    { jobs },
  );
}

export function listResult(jobs: readonly Job[]): ToolResult {
  const hint = "Replies here are only beginnings. Call agent_status with a job to read one.";
  return jobs.length === 0
    ? result(["There are no jobs."], { jobs })
    : result([jobs.map(headline).join("\n"), hint], { jobs, hint });
}

export function agentsResult(installed: readonly AgentInfo[]): ToolResult {
  const agents = installed.map(({ name, useFor, takes, asks, model, price, approve }) => ({
    name,
    useFor,
    takes,
    asks,
    model,
    ...(price && { price }),
    ...(approve && { approve }),
  }));
  const lines = installed.map(describeAgent);
  return result([lines.join("\n") || "No agent is available."], { agents });
}

export function planResult(plan: Preview): ToolResult {
  const price = plan.cost ? `It costs ${describePrice(plan.cost.price)}.` : "It has no price set.";
  return result(
    [`Nothing was started. ${plan.agent} would work in ${plan.cwd}, in the mode "${plan.approve}". ${price}`],
    { plan },
  );
}

export function verificationResult(verification: Verification): ToolResult {
  const { valid, job, signer, problem } = verification;
  return result(
    [valid ? `The receipt for ${job} is as ${signer} signed it.` : `The receipt does not hold: ${problem}.`],
    verification,
    !valid,
  );
}

export function refusalResult(error: Failure, plan?: Preview): ToolResult {
  return result([`${error.code}: ${error.message}`], { error, plan }, true);
}
