import { AgentctlError } from "../../../machines/failure.ts";
import type { JobHandle, Orchestrator } from "../../api/orchestrator.ts";
import type { Arguments } from "./arguments.ts";
import type { ToolName } from "./definitions.ts";
import { jobResult, listResult, REPLY_LIMIT, type ToolResult } from "./results.ts";

const LISTED_JOBS = 50;

export interface Call {
  readonly orchestrator: Orchestrator;
  /** Seconds until the call must return. */
  readonly timeLeft: () => number;
  /** The host has withdrawn the call. Its job goes on. */
  readonly signal: AbortSignal;
}

async function startJob(
  orchestrator: Orchestrator,
  { prompt, agent, session, cwd, model, effort, timeout_seconds, worktree }: Arguments,
): Promise<JobHandle> {
  const options = { prompt: prompt!, cwd, model, effort, worktree, timeout: timeout_seconds, inbox: true };
  if (session !== undefined) return orchestrator.send(session, { ...options, agent });
  if (agent !== undefined) return orchestrator.run({ ...options, agent });
  const names = (await orchestrator.agents()).filter(({ installed }) => installed).map(({ name }) => name);
  if (names.length === 1) return orchestrator.run({ ...options, agent: names[0]! });
  throw new AgentctlError(
    "usage.invalid",
    `Give "agent" (${names.join(", ") || "none is available"}), or "session" to go on with a conversation.`,
  );
}

async function waitFor(
  { orchestrator, timeLeft, signal }: Call,
  id: string,
  seconds: number,
  judged: boolean,
): Promise<ToolResult> {
  const job = await orchestrator.wait(id, { timeout: Math.min(seconds, timeLeft()), replyLimit: REPLY_LIMIT, signal });
  return jobResult(job, { judged });
}

export const CALLS: Readonly<Record<ToolName, (call: Call, args: Arguments) => Promise<ToolResult>>> = {
  async agent(call, args) {
    const { id } = await startJob(call.orchestrator, args);
    if (args.background)
      return jobResult(await call.orchestrator.result(id, { replyLimit: REPLY_LIMIT }), { judged: true });
    return waitFor(call, id, Infinity, true);
  },

  agent_wait: (call, { job, timeout_seconds = Infinity }) => waitFor(call, job!, timeout_seconds, true),

  async agent_status({ orchestrator }, { job }) {
    if (job === undefined) return listResult((await orchestrator.list({ all: true })).jobs.slice(-LISTED_JOBS));
    return jobResult(await orchestrator.result(job, { replyLimit: REPLY_LIMIT }), { judged: false });
  },

  async agent_cancel(call, { job }) {
    // Only a job: `cancel` would take a conversation too.
    const { id } = await call.orchestrator.result(job!, { replyLimit: 0 });
    // The wait has the call's deadline, which the stop ladder does not.
    call.orchestrator.cancel(id).catch(() => {});
    return waitFor(call, id, Infinity, false);
  },
};
