import type { WorkflowStartOptions } from "@temporalio/client";
import { VERSION } from "../wire/version.ts";
import { decode, STATUS, statusOf } from "./connection.ts";
import { type Envelope, type Order, Report, Result } from "./contract.ts";
import type { Pool } from "./pool.ts";
import type { Dispatch } from "./workflows.ts";

const RUNNING = 1;
const SCHEDULED = 1;
/** Started, and the three events of the first workflow task. */
const OPENING_EVENTS = 4;
const LONG_POLL = 65_000;

/** Where a job stands, by Temporal's records alone. */
export type Standing = { readonly report?: Report } & (
  | { readonly is: "unknown" | "queued" | "taken" | "lost" | "cancelled" | "unclaimed" }
  | { readonly is: "done"; readonly result: Result }
  | { readonly is: "broken"; readonly reason: string }
);

function reportIn(details: Parameters<typeof decode>[0]): Report | undefined {
  const value = decode(details);
  return value === undefined ? undefined : Report.parse(value);
}

/** One job's workflow. */
export class Submission {
  readonly #pool: Pool;
  readonly #namespace: string;
  readonly #execution: { readonly workflowId: string };
  #bookmark: Uint8Array | undefined;

  /** Ends whatever is being asked. */
  readonly signal: AbortSignal;

  constructor(pool: Pool, key: string, signal: AbortSignal) {
    [this.#pool, this.signal] = [pool, signal];
    this.#namespace = pool.connection.namespace;
    this.#execution = { workflowId: `agentctl-${key}` };
  }

  get id(): string {
    return this.#execution.workflowId;
  }

  readonly #ask: Pool["connection"]["ask"] = (request, asking) =>
    this.#pool.connection.ask(request, { signal: this.signal, ...asking });

  submit(dispatch: Dispatch, order: Order): Promise<void> {
    return this.#start({
      taskQueue: this.#pool.queues.workflows,
      args: [dispatch, { version: VERSION, order } satisfies Envelope],
    });
  }

  /** Takes up the id with a workflow that nobody runs, in case a `submit` that went unanswered is still on its way. */
  forestall(): Promise<void> {
    return this.#start({ taskQueue: `${this.#pool.queues.workflows}/nobody`, workflowExecutionTimeout: "1 minute" });
  }

  /** Temporal starts one workflow for an id, however often it is asked. */
  async #start(what: Omit<WorkflowStartOptions, "workflowId">): Promise<void> {
    const options = { ...what, ...this.#execution, workflowIdReusePolicy: "REJECT_DUPLICATE" } as const;
    await this.#ask((_, client) => client.workflow.start("agentctlJob", options)).catch((error: Error) =>
      error.name === "WorkflowExecutionAlreadyStartedError" ? undefined : Promise.reject(error),
    );
  }

  async look(): Promise<Standing> {
    const request = { namespace: this.#namespace, execution: this.#execution };
    const found = await this.#ask((service) => service.describeWorkflowExecution(request)).catch(unlessGone);
    if (!found) return { is: "unknown" };
    const { status, historyLength } = found.workflowExecutionInfo!;
    const [activity] = found.pendingActivities;
    const report = reportIn(activity?.heartbeatDetails);
    if (status !== RUNNING)
      return { report, ...((await this.#ending()) ?? { is: "broken", reason: "its workflow was ended" }) };
    if (!activity) return (Number(historyLength) > OPENING_EVENTS && (await this.#ending())) || { is: "queued" };
    if (report) return { is: activity.attempt! > report.attempt ? "lost" : "taken", report };
    return { is: activity.state === SCHEDULED ? "queued" : "taken" };
  }

  async #ending(): Promise<Standing | undefined> {
    const { events } = await this.#ask((_, client) => client.workflow.getHandle(this.id).fetchHistory());
    for (const event of events ?? []) {
      const { activityTaskCompletedEventAttributes: completed, activityTaskFailedEventAttributes: failed } = event;
      const timeout = event.activityTaskTimedOutEventAttributes?.failure?.timeoutFailureInfo;
      if (completed) {
        const result = Result.parse(decode(completed.result));
        return { is: "done", result, report: result.report };
      }
      if (timeout) {
        const report = reportIn(timeout.lastHeartbeatDetails);
        return { is: report ? "lost" : "unclaimed", report };
      }
      if (failed) return { is: "broken", reason: failed.failure?.message ?? "its activity failed" };
      if (event.activityTaskCanceledEventAttributes || event.workflowExecutionCanceledEventAttributes)
        return { is: "cancelled" };
    }
    return undefined;
  }

  /** Looks again whenever its history grows, as it does when a worker takes it, and else about every 20 s. */
  async leavesQueue(): Promise<void> {
    const request = { namespace: this.#namespace, execution: this.#execution, waitNewEvent: true };
    do {
      const page = await this.#ask(
        (service) => service.getWorkflowExecutionHistory({ ...request, nextPageToken: this.#bookmark }),
        { waitsUpTo: LONG_POLL },
      ).catch(unlessGone);
      this.#bookmark = page?.nextPageToken;
    } while ((await this.look()).is === "queued");
  }

  /** Temporal keeps the request, and the worker hears of it with its next heartbeat. */
  async cancel(): Promise<void> {
    const request = { namespace: this.#namespace, workflowExecution: this.#execution };
    await this.#ask((service) => service.requestCancelWorkflowExecution(request)).catch(unlessGone);
  }

  /** For a job that no worker is to take any more. It needs none to be running. */
  async discard(reason: string): Promise<void> {
    const request = { namespace: this.#namespace, workflowExecution: this.#execution, reason };
    await this.#ask((service) => service.terminateWorkflowExecution(request)).catch(unlessGone);
  }
}

function unlessGone(error: unknown): undefined {
  if (statusOf(error) !== STATUS.notFound) throw error;
  return undefined;
}
