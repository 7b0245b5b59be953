import { proxyActivities } from "@temporalio/workflow";
import type { Call, Envelope, Part } from "./contract.ts";

// These run in Temporal's sandbox, and decide nothing. A pool may have no worker left to run them, so the submitter
// reads what became of the activity instead. A change must replay the histories of earlier versions.

export interface Dispatch {
  readonly queue: string;
  readonly heartbeatTimeout: number;
  /** For a follow-up, which only one worker can take. */
  readonly startWithin?: number;
}

export async function agentctlJob({ queue, heartbeatTimeout, startWithin }: Dispatch, order: Envelope): Promise<void> {
  const { job } = proxyActivities<{ job(order: Envelope): Promise<unknown> }>({
    taskQueue: queue,
    heartbeatTimeout,
    scheduleToStartTimeout: startWithin,
    // The worker's core keeps the job's own clock.
    startToCloseTimeout: "3650 days",
    cancellationType: "WAIT_CANCELLATION_COMPLETED",
    // An attempt that finds the mark of an earlier one runs nothing.
    retry: { initialInterval: "1s", backoffCoefficient: 1 },
  });
  await job(order);
}

export function agentctlCall(queue: string, request: Call): Promise<Part> {
  const { call } = proxyActivities<{ call(request: Call): Promise<Part> }>({
    taskQueue: queue,
    startToCloseTimeout: "1 minute",
    retry: { maximumAttempts: 1 },
  });
  return call(request);
}
