import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import type { JobHandle, Orchestrator } from "../../api/orchestrator.ts";
import type { AgentInfo, Job, Preview } from "../../api/records.ts";
import { startAny } from "../../api/start-any.ts";
import type { Arguments } from "./arguments.ts";
import { applyResult, diffResult } from "./change-results.ts";
import type { ToolName } from "./definitions.ts";
import { readingOn, REPLY_LIMIT } from "./fit.ts";
import type { HostLimits } from "./hosts.ts";
import { landCall, planCall } from "./plan-calls.ts";
import {
  agentsResult,
  jobResult,
  type JobResultOptions,
  listResult,
  planResult,
  type ToolResult,
  verificationResult,
} from "./results.ts";
import { pendingIn } from "./waiting.ts";

const LISTED_JOBS = 50;

/** A call that ends by waiting for a job. */
export interface Wait {
  /** For a list of jobs the result is a list too. */
  readonly job: string | readonly string[];
  readonly any?: boolean;
  readonly seconds?: number;
  /** The job's failure is the call's. */
  readonly judged: boolean;
}

export async function installedAgents(orchestrator: Orchestrator): Promise<AgentInfo[]> {
  return (await orchestrator.agents()).filter(({ installed }) => installed);
}

async function requestFor(
  orchestrator: Orchestrator,
  args: Arguments,
): Promise<Parameters<Orchestrator["preview"]>[0]> {
  const { prompt, agent, session, cwd, model, effort, approve, timeout_seconds, worktree, check, rounds } = args;
  const options = {
    prompt: prompt!,
    cwd,
    model,
    effort,
    approve,
    worktree,
    // Models fill in `false`, which cannot turn a sandbox off.
    sandbox: args.sandbox || undefined,
    check,
    rounds,
    protect: args.protect && [...args.protect],
    review: args.review,
    reviewRounds: args.review_rounds,
    timeout: timeout_seconds,
    confirmCost: args.confirm_cost,
    inbox: true,
  };
  if (session !== undefined && args.resume) return { ...options, resume: session };
  if (session !== undefined) return { ...options, agent, conversation: session };
  if (agent !== undefined) return { ...options, agent };
  const names = (await installedAgents(orchestrator)).map(({ name }) => name);
  if (names.length === 1) return { ...options, agent: names[0]! };
  throw new AgentctlError(
    "usage.invalid",
    `Give "agent" (${names.join(", ") || "none is available"}), or "session" to go on with a conversation.`,
  );
}

export class Unconfirmed extends AgentctlError {
  readonly plan: Preview;

  constructor(message: string, plan: Preview) {
    super("cost.unconfirmed", `${message} Ask the user, and if they agree, call again with confirm_cost.`);
    this.plan = plan;
  }
}

export async function startJob(orchestrator: Orchestrator, args: Arguments): Promise<JobHandle> {
  const request = await requestFor(orchestrator, args);
  try {
    return await startAny(orchestrator, request);
  } catch (error) {
    const { code, message } = failureOf(error);
    throw code === "cost.unconfirmed" ? new Unconfirmed(message, await orchestrator.preview(request)) : error;
  }
}

/** Resolves once the cancel is on record, which is before the stop ladder has run. */
export function beginCancel(orchestrator: Orchestrator, id: string): Promise<Job> {
  orchestrator.cancel(id).catch(() => {});
  return orchestrator.result(id, { replyLimit: REPLY_LIMIT });
}

async function asItStands(orchestrator: Orchestrator, id: string, options: JobResultOptions): Promise<ToolResult> {
  const { offset } = options;
  const job = await orchestrator.result(id, offset ? {} : { replyLimit: REPLY_LIMIT });
  return jobResult(readingOn(job, offset ?? 0), { ...options, pending: await pendingIn(orchestrator, job) });
}

export const CALLS: Readonly<
  Record<
    ToolName,
    (orchestrator: Orchestrator, args: Arguments, limits: HostLimits, signal: AbortSignal) => Promise<ToolResult | Wait>
  >
> = {
  async agent(orchestrator, args, { resultBytes }) {
    if (args.dry_run) return planResult(await orchestrator.preview(await requestFor(orchestrator, args)));
    const { id } = await startJob(orchestrator, args);
    return args.background ? asItStands(orchestrator, id, { judged: true, resultBytes }) : { job: id, judged: true };
  },

  async agent_wait(_, { job, jobs, any, timeout_seconds: seconds }) {
    const which = jobs ? [...new Set([job ?? [], jobs].flat())] : job;
    if (which === undefined)
      throw new AgentctlError("usage.invalid", 'agent_wait needs "job" or "jobs", and it cannot be blank.');
    return { job: which, any, seconds, judged: true };
  },

  async agent_status(orchestrator, { job, offset }, { resultBytes }) {
    if (job === undefined) return listResult((await orchestrator.list({ latest: LISTED_JOBS })).jobs);
    return asItStands(orchestrator, job, { judged: false, resultBytes, offset });
  },

  async agent_cancel(orchestrator, { job }) {
    // Only one job: for a conversation, `cancel` would stop them all.
    const { id } = await orchestrator.result(job!, { replyLimit: 0 });
    await beginCancel(orchestrator, id);
    return { job: id, judged: false };
  },

  agent_diff: async (orchestrator, { session, offset = 0 }, { resultBytes }) =>
    diffResult(await orchestrator.diff(session!), offset, resultBytes),

  agent_apply: async (orchestrator, { session, markers }) =>
    applyResult(await orchestrator.apply(session!, { markers })),

  agent_land: landCall,

  agent_plan: planCall,

  agent_list: async (orchestrator) => agentsResult(await installedAgents(orchestrator)),

  async agent_verify(orchestrator, { job, receipt, key }) {
    if ((job === undefined) === (receipt === undefined))
      throw new AgentctlError("usage.invalid", 'Give one of "job" and "receipt".');
    return verificationResult(await orchestrator.verify(receipt ?? (await orchestrator.receipt(job!)), { key }));
  },
};
