import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import type { JobHandle, Orchestrator } from "../../api/orchestrator.ts";
import type { AgentInfo, Job, Preview } from "../../api/records.ts";
import type { Arguments } from "./arguments.ts";
import type { ToolName } from "./definitions.ts";
import {
  agentsResult,
  jobResult,
  listResult,
  planResult,
  REPLY_LIMIT,
  type ToolResult,
  verificationResult,
} from "./results.ts";
import { pendingIn } from "./waiting.ts";

const LISTED_JOBS = 50;

/** A call that ends by waiting for a job. */
export interface Wait {
  readonly job: string;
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
  const { prompt, agent, session, cwd, model, effort, approve, timeout_seconds, worktree } = args;
  const options = {
    prompt: prompt!,
    cwd,
    model,
    effort,
    approve,
    worktree,
    timeout: timeout_seconds,
    confirmCost: args.confirm_cost,
    inbox: true,
  };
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
    return await ("conversation" in request
      ? orchestrator.send(request.conversation, request)
      : orchestrator.run(request));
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

async function asItStands(orchestrator: Orchestrator, id: string, judged: boolean): Promise<ToolResult> {
  const job = await orchestrator.result(id, { replyLimit: REPLY_LIMIT });
  return jobResult(job, { judged, pending: await pendingIn(orchestrator, job) });
}

export const CALLS: Readonly<
  Record<ToolName, (orchestrator: Orchestrator, args: Arguments) => Promise<ToolResult | Wait>>
> = {
  async agent(orchestrator, args) {
    if (args.dry_run) return planResult(await orchestrator.preview(await requestFor(orchestrator, args)));
    const { id } = await startJob(orchestrator, args);
    return args.background ? asItStands(orchestrator, id, true) : { job: id, judged: true };
  },

  agent_wait: async (_, { job, timeout_seconds }) => ({ job: job!, seconds: timeout_seconds, judged: true }),

  async agent_status(orchestrator, { job }) {
    if (job === undefined) return listResult((await orchestrator.list({ latest: LISTED_JOBS })).jobs);
    return asItStands(orchestrator, job, false);
  },

  async agent_cancel(orchestrator, { job }) {
    // Only a job: `cancel` would take a conversation too.
    const { id } = await orchestrator.result(job!, { replyLimit: 0 });
    await beginCancel(orchestrator, id);
    return { job: id, judged: false };
  },

  agent_list: async (orchestrator) => agentsResult(await installedAgents(orchestrator)),

  async agent_verify(orchestrator, { job, receipt, key }) {
    if ((job === undefined) === (receipt === undefined))
      throw new AgentctlError("usage.invalid", 'Give one of "job" and "receipt".');
    return verificationResult(await orchestrator.verify(receipt ?? (await orchestrator.receipt(job!)), { key }));
  },
};
