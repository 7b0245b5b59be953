import { isRecord, RPC, RpcError } from "../../../adapters/wire/message.ts";
import { AgentctlError, failureOf } from "../../../machines/domain/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { type Arguments, validateArguments } from "./arguments.ts";
import { CALLS, startJob, Unconfirmed, type Wait } from "./calls.ts";
import type { ToolName } from "./definitions.ts";
import { inputRequests, type Pending, takeResponses } from "./questions.ts";
import type { McpRequest } from "./request.ts";
import { jobResult, jobsResult, refusalResult } from "./results.ts";
import { STATELESS } from "./revisions.ts";
import { newTask } from "./tasks.ts";
import { pendingIn, waitOn } from "./waiting.ts";

/** A repeat may never come. The oldest are forgotten; their jobs can still be waited for. */
const MAX_SUSPENDED = 1024;

interface Suspended {
  readonly wait: Wait;
  readonly asked: readonly Pending[];
}

/** Serves `tools/call`. */
export class Tools {
  /** By `requestState`: 2026 calls that ended with a question, and will be repeated with its answer. */
  readonly #suspended = new Map<unknown, Suspended>();
  readonly #imposed: Arguments;

  /** `imposed` takes the place of what a call gives. */
  constructor(imposed: Arguments) {
    this.#imposed = imposed;
  }

  async call(request: McpRequest): Promise<object> {
    const { params, client, connect } = request;
    const name = params.name as ToolName;
    if (typeof name !== "string" || !Object.hasOwn(CALLS, name))
      throw new RpcError(RPC.invalidParams, `Unknown tool: ${JSON.stringify(name)}`);
    const askedForTask = client.tasks === "core" && isRecord(params.task);
    if (askedForTask && name !== "agent") throw new RpcError(RPC.unknownMethod, `${name} cannot be called as a task.`);
    const suspended = this.#resumed(request);
    const since = performance.now();
    try {
      const args = { ...validateArguments(name, params.arguments ?? undefined), ...this.#imposed };
      if (askedForTask && args.dry_run)
        throw new AgentctlError("usage.invalid", "A dry run makes no task. Call it without one.");
      await using orchestrator = await connect();
      if (suspended) await takeResponses(orchestrator, suspended.asked, params.inputResponses);
      else if (askedForTask || (client.tasks === "extension" && name === "agent" && !args.background && !args.dry_run))
        return newTask(await startJob(orchestrator, args), client);
      const step = suspended?.wait ?? (await CALLS[name](orchestrator, args, client.limits, request.signal));
      return "content" in step ? step : await this.#wait(request, orchestrator, step, since);
    } catch (error) {
      const [failure, plan] = [failureOf(error), error instanceof Unconfirmed ? error.plan : undefined];
      // The answer to such a call can only be a task or an error.
      if (askedForTask) throw new RpcError(RPC.invalidParams, failure.message, { ...failure, plan });
      return refusalResult(failure, plan);
    }
  }

  #resumed({ client, params: { requestState } }: McpRequest): Suspended | undefined {
    if (client.revision !== STATELESS || requestState == null) return undefined;
    const suspended = this.#suspended.get(requestState);
    if (this.#suspended.delete(requestState)) return suspended;
    throw new RpcError(RPC.invalidParams, "That requestState is unknown or used up. agent_status lists the jobs.");
  }

  async #wait(request: McpRequest, orchestrator: Orchestrator, wait: Wait, since: number): Promise<object> {
    const { client, questions } = request;
    const asksInResult = client.revision === STATELESS && client.elicits;
    const { usualWait, longestWait, resultBytes } = client.limits;
    const allowed = Math.min(wait.seconds ?? usualWait, longestWait);
    const seconds = Math.max(0, allowed - (performance.now() - since) / 1000);
    const onPending = (pending: Pending, over: AbortSignal) => asksInResult || questions.put(pending, { client, over });
    const jobs = await waitOn({ ...request, orchestrator, onPending }, [wait.job].flat(), { seconds, any: wait.any });
    const pendings = await Promise.all(jobs.map((job) => pendingIn(orchestrator, job)));
    const pending = pendings.flat();
    if (!asksInResult || pending.length === 0) {
      const options = { judged: wait.judged, resultBytes: resultBytes / jobs.length };
      const results = jobs.map((job, index) => jobResult(job, { ...options, pending: pendings[index] }));
      return typeof wait.job === "string" ? results[0]! : jobsResult(results);
    }

    const requestState = crypto.randomUUID();
    this.#suspended.set(requestState, { wait, asked: pending });
    if (this.#suspended.size > MAX_SUSPENDED) this.#suspended.delete(this.#suspended.keys().next().value);
    return { resultType: "input_required", inputRequests: inputRequests(pending, client), requestState };
  }
}
