import { AgentctlError } from "../../../machines/failure.ts";
import type { JobHandle, Orchestrator } from "../../api/orchestrator.ts";
import type { AgentInfo, Job } from "../../api/records.ts";
import type { Arguments } from "./arguments.ts";
import type { ToolName } from "./definitions.ts";
import { agentsResult, jobResult, listResult, REPLY_LIMIT, type ToolResult } from "./results.ts";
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

export async function startJob(orchestrator: Orchestrator, args: Arguments): Promise<JobHandle> {
  const { prompt, agent, session, cwd, model, effort, approve, timeout_seconds, worktree } = args;
  const options = { prompt: prompt!, cwd, model, effort, approve, worktree, timeout: timeout_seconds, inbox: true };
  if (session !== undefined) return orchestrator.send(session, { ...options, agent });
  if (agent !== undefined) return orchestrator.run({ ...options, agent });
  const names = (await installedAgents(orchestrator)).map(({ name }) => name);
  if (names.length === 1) return orchestrator.run({ ...options, agent: names[0]! });
  throw new AgentctlError(
    "usage.invalid",
    `Give "agent" (${names.join(", ") || "none is available"}), or "session" to go on with a conversation.`,
  );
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
    const { id } = await startJob(orchestrator, args);
    return args.background ? asItStands(orchestrator, id, true) : { job: id, judged: true };
  },

  agent_wait: async (_, { job, timeout_seconds }) => ({ job: job!, seconds: timeout_seconds, judged: true }),

  async agent_status(orchestrator, { job }) {
    if (job === undefined) return listResult((await orchestrator.list({ all: true })).jobs.slice(-LISTED_JOBS));
    return asItStands(orchestrator, job, false);
  },

  async agent_cancel(orchestrator, { job }) {
    // Only a job: `cancel` would take a conversation too.
    const { id } = await orchestrator.result(job!, { replyLimit: 0 });
    await beginCancel(orchestrator, id);
    return { job: id, judged: false };
  },

  agent_list: async (orchestrator) => agentsResult(await installedAgents(orchestrator)),
};
