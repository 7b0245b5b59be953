import type { Failure } from "./failure.ts";

export type EndStatus = "completed" | "failed" | "declined" | "timeout" | "cancelled" | "interrupted";
export type JobStatus = "queued" | "running" | "awaiting_approval" | EndStatus;

export interface Outcome {
  readonly status: EndStatus;
  /** The agent's own word for why its turn ended. */
  readonly stopReason?: string;
  readonly error?: Failure;
}

export function failed(error: Failure): Outcome {
  return { status: "failed", error };
}

export function cancelled(message: string): Outcome {
  return { status: "cancelled", error: { code: "operation.cancelled", message } };
}
