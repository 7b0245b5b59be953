import { isRecord, RPC, RpcError } from "../../../adapters/wire/message.ts";
import { unknownMethod } from "../../../adapters/wire/peer.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { finalTurn, type Job } from "../../api/records.ts";
import { beginCancel } from "./calls.ts";
import { REPLY_LIMIT } from "./fit.ts";
import { inputRequests, type Pending, takeResponses } from "./questions.ts";
import type { McpRequest } from "./request.ts";
import { jobResult, waitingFor } from "./results.ts";
import { type Client, META, STATELESS, TASKS_EXTENSION } from "./revisions.ts";
import { pendingIn, waitOn } from "./waiting.ts";

const POLL_INTERVAL = 500;
const MAX_WAITS = 64;
const MISSING_CAPABILITY = -32021;

const isCancelled = (job: Job): boolean => job.cancelledAt !== null || job.outcome?.status === "cancelled";
const isFinal = (job: Job): boolean => job.settled || isCancelled(job);

function statusOf(job: Job, pending: readonly Pending[], client: Client): string {
  if (isCancelled(job)) return "cancelled";
  if (!job.settled) return pending.length > 0 && client.elicits ? "input_required" : "working";
  // In the extension, `failed` is for errors of the protocol alone.
  return client.tasks === "core" && job.outcome?.error ? "failed" : "completed";
}

/** A job is a task, and a task is kept as long as its job. */
function taskOf(job: Job, pending: readonly Pending[], client: Client): object {
  const status = statusOf(job, pending, client);
  const task = {
    taskId: job.id,
    status,
    statusMessage: pending.length > 0 && !isFinal(job) ? waitingFor(pending) : (job.outcome ?? job).error?.message,
    createdAt: job.createdAt,
    lastUpdatedAt:
      job.cancelledAt ?? pending.at(-1)?.createdAt ?? finalTurn(job).endedAt ?? job.startedAt ?? job.createdAt,
  };
  if (client.tasks === "core") return { ...task, ttl: null, pollInterval: POLL_INTERVAL };
  return {
    ...task,
    ttlMs: null,
    pollIntervalMs: POLL_INTERVAL,
    ...(status === "input_required" && { inputRequests: inputRequests(pending, client) }),
    ...(status === "completed" && {
      result: { resultType: "complete", ...jobResult(job, { judged: true, ...client.limits }) },
    }),
  };
}

export function newTask(job: Job, client: Client): object {
  const task = taskOf({ ...job, settled: false, outcome: null }, [], client);
  return client.tasks === "core" ? { task } : { resultType: "task", ...task };
}

async function find(orchestrator: Orchestrator, taskId: unknown): Promise<Job> {
  const unknown = new RpcError(RPC.invalidParams, `There is no task ${JSON.stringify(taskId)}.`);
  // The whole id, where the command line would take a prefix.
  if (typeof taskId !== "string" || !/^job-[\da-f]{16}$/.test(taskId)) throw unknown;
  return orchestrator.result(taskId, { replyLimit: REPLY_LIMIT }).catch((error: unknown) => {
    throw ["job.unknown", "access.denied"].includes(failureOf(error).code) ? unknown : error;
  });
}

async function list(orchestrator: Orchestrator, { params: { cursor }, client }: McpRequest): Promise<object> {
  const page = await orchestrator
    .jobs({ cursor: (cursor ?? undefined) as string | undefined })
    .catch((error: unknown) => {
      const { code, message } = failureOf(error);
      throw code === "usage.invalid" ? new RpcError(RPC.invalidParams, message) : error;
    });
  const tasks = page.items.map(async (job) => taskOf(job, await pendingIn(orchestrator, job), client));
  return { tasks: await Promise.all(tasks), nextCursor: page.cursor ?? undefined };
}

/** Serves `tasks/*`, in the shapes of either design. */
export class Tasks {
  readonly #waits = new Set<{ readonly id: string; readonly wake: AbortController }>();

  async serve(method: string, request: McpRequest): Promise<object> {
    const { client, params, connect } = request;
    const stateless = client.revision === STATELESS;
    const methods = stateless ? ["get", "update", "cancel"] : client.tasks ? ["get", "result", "list", "cancel"] : [];
    const verb = method.slice("tasks/".length);
    if (!methods.includes(verb)) throw unknownMethod(method);
    if (!client.tasks) {
      const requiredCapabilities = { extensions: { [TASKS_EXTENSION]: {} } };
      throw new RpcError(MISSING_CAPABILITY, "This request needs the tasks extension.", { requiredCapabilities });
    }

    await using orchestrator = await connect();
    if (verb === "list") return await list(orchestrator, request);
    const job = await find(orchestrator, params.taskId);
    if (verb === "get") return taskOf(job, await pendingIn(orchestrator, job), client);
    if (verb === "result") return await this.#result(orchestrator, job, request);
    if (verb === "cancel") return await this.#cancel(orchestrator, job, client);
    if (!isRecord(params.inputResponses)) throw new RpcError(RPC.invalidParams, "tasks/update needs inputResponses.");
    await takeResponses(orchestrator, await pendingIn(orchestrator, job), params.inputResponses);
    return {};
  }

  async #cancel(orchestrator: Orchestrator, before: Job, client: Client): Promise<object> {
    const job = isFinal(before) ? before : await beginCancel(orchestrator, before.id);
    if (client.tasks === "extension") return {};
    if (job === before || !isCancelled(job))
      throw new RpcError(RPC.invalidParams, `${job.id} has already ended: it is ${statusOf(job, [], client)}.`);
    for (const { id, wake } of this.#waits) if (id === job.id) wake.abort();
    return taskOf(job, [], client);
  }

  async #result(orchestrator: Orchestrator, found: Job, request: McpRequest): Promise<object> {
    const _meta = { [`${META}related-task`]: { taskId: found.id } };
    const job = isFinal(found) ? found : await this.#wait(orchestrator, found.id, request, _meta);
    // The job's agent may still be on its way down, or have completed its own turn before the cancel.
    const error = { code: "operation.cancelled", message: "The task was cancelled." } as const;
    const ending = { status: "cancelled", error } as const;
    const shown = isCancelled(job)
      ? { ...job, ...ending, settled: true, outcome: { job: job.id, ...ending }, reports: [] }
      : job;
    return { ...jobResult(shown, { judged: true, ...request.client.limits }), _meta };
  }

  async #wait(orchestrator: Orchestrator, id: string, request: McpRequest, meta: object): Promise<Job> {
    const { client, questions } = request;
    if (this.#waits.size >= MAX_WAITS)
      throw new RpcError(RPC.internal, `${MAX_WAITS} calls of tasks/result already wait. Poll with tasks/get instead.`);
    const wait = { id, wake: new AbortController() };
    const signal = AbortSignal.any([request.signal, wait.wake.signal]);
    const onPending = async (pending: Pending, over: AbortSignal): Promise<boolean> => {
      if (client.elicits) await questions.put(pending, { client, meta, over });
      return false;
    };
    this.#waits.add(wait);
    try {
      // A cancel may have come since the job was read, and found no wait to wake.
      const job = await find(orchestrator, id);
      return isFinal(job) ? job : (await waitOn({ ...request, orchestrator, signal, onPending }, [id]))[0]!;
    } catch (error) {
      if (!wait.wake.signal.aborted) throw error;
      return await find(orchestrator, id);
    } finally {
      this.#waits.delete(wait);
    }
  }
}
