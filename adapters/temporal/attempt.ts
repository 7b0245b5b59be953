import type { Info } from "@temporalio/activity";
import { type Connection, encode, STATUS, statusOf } from "./connection.ts";
import { Report, type Result } from "./contract.ts";

const RUNNING = 1;

/** `revoked` means that Temporal no longer counts this attempt as the job's. */
export type Reply = "renewed" | "cancelled" | "revoked";

/**
 * A worker's hold on one job. The attempt speaks to Temporal itself, as an activity that completes asynchronously does,
 * because the SDK's own heartbeats are throttled, and never say whether they arrived.
 */
export class Attempt {
  readonly #connection: Connection;
  readonly #token: { readonly namespace: string; readonly taskToken: Uint8Array };
  readonly #execution: Info["workflowExecution"];

  readonly number: number;
  readonly heartbeatTimeout: number;
  /** An earlier attempt has left its mark, so the prompt may have run. One that we cannot read counts too. */
  readonly earlier: { readonly report: Report | undefined } | undefined;

  constructor(connection: Connection, info: Info) {
    this.#connection = connection;
    this.#token = { namespace: connection.namespace, taskToken: info.taskToken };
    this.#execution = info.workflowExecution;
    this.number = info.attempt;
    this.heartbeatTimeout = info.heartbeatTimeoutMs!;
    this.earlier = info.heartbeatDetails == null ? undefined : { report: Report.safeParse(info.heartbeatDetails).data };
  }

  /** Wakes the submitter, which waits on the history. Without this signal, the submitter looks again within 20 s. */
  async announce(worker: string): Promise<void> {
    const { workflowId } = this.#execution!;
    await this.#connection
      .ask((_, client) => client.workflow.getHandle(workflowId).signal("taken", worker))
      .catch(() => {});
  }

  beat(report: Report | undefined): Promise<Reply> {
    const request = { ...this.#token, details: report && encode(report) };
    return this.#connection
      .ask((service) => service.recordActivityTaskHeartbeat(request))
      .then(({ cancelRequested }) => (cancelRequested ? "cancelled" : "renewed"), revokedIfGone);
  }

  /**
   * Call once the mark is stored. A submitter first asks to cancel and then looks for the mark, so one of the two
   * sees what the other did, and a job that was called unbegun never begins.
   */
  async isWanted(): Promise<boolean> {
    const request = { namespace: this.#connection.namespace, execution: this.#execution };
    const found = await this.#connection.ask((service) => service.describeWorkflowExecution(request));
    return found.workflowExecutionInfo?.status === RUNNING && !found.workflowExtendedInfo?.cancelRequested;
  }

  complete(result: Result): Promise<"revoked"> {
    const request = { ...this.#token, result: encode(result) };
    return this.#connection
      .ask((service) => service.respondActivityTaskCompleted(request))
      .then(() => "revoked" as const, revokedIfGone);
  }

  /** For another worker to take. If this does not get through, the heartbeat timeout does the same. */
  async handBack(message: string): Promise<void> {
    const request = { ...this.#token, failure: { message, applicationFailureInfo: { type: "HandedBack" } } };
    await this.#connection.ask((service) => service.respondActivityTaskFailed(request)).catch(() => {});
  }
}

function revokedIfGone(error: unknown): "revoked" {
  if (statusOf(error) !== STATUS.notFound) throw error;
  return "revoked";
}
