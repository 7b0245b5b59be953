import { RPC, RpcError } from "../../../adapters/wire/message.ts";
import type { AcpAnswer } from "../../../machines/acp-turn.ts";
import { type ErrorCode, type Failure, failureOf } from "../../../machines/domain/failure.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";

/** ACP has few codes, so `data.reason` says the rest. A reason that is not given here is our error code. */
const TRANSLATIONS: Partial<Record<ErrorCode, readonly [code: number, reason?: string]>> = {
  "agent.unknown": [RPC.authRequired, "agent_missing"],
  "agent.not_installed": [RPC.authRequired, "agent_missing"],
  "agent.auth_required": [RPC.authRequired],
  "agent.unsupported": [RPC.invalidParams],
  "conversation.attached": [RPC.invalidParams, "attachment_held"],
  "conversation.busy": [RPC.invalidParams, "busy"],
  "conversation.unknown": [RPC.notFound],
  "daemon.lost": [RPC.internal, "observation_uncertain"],
  "limit.size": [RPC.invalidParams],
  "usage.invalid": [RPC.invalidParams],
};

export function rpcError({ code, message }: Failure, sessionId?: string): RpcError {
  const [number, reason = code] = TRANSLATIONS[code] ?? [RPC.internal];
  return new RpcError(number, message, { reason, code, sessionId });
}

export function translated(error: unknown, sessionId?: string): RpcError {
  return error instanceof RpcError ? error : rpcError(failureOf(error), sessionId);
}

export function invalid(message: string, reason = "usage.invalid"): RpcError {
  return new RpcError(RPC.invalidParams, message, { reason });
}

export function busy(sessionId: string): RpcError {
  return rpcError({ code: "conversation.busy", message: "A turn is under way. Wait for it, or cancel it." }, sessionId);
}

export function uncertain(sessionId: string): RpcError {
  const message = `Touch with ${sessionId} was lost, so its state is not known here. Resume the session; no prompt is sent again.`;
  return rpcError({ code: "daemon.lost", message }, sessionId);
}

/** Undefined for a failure that ACP has no stop reason for. */
export function stopReasonOf({ status, stopReason }: Outcome): string | undefined {
  if (status === "completed") return "end_turn";
  if (status === "cancelled") return "cancelled";
  if (status === "declined") return "refusal";
  return stopReason === "max_tokens" || stopReason === "max_turn_requests" ? stopReason : undefined;
}

/** Throws if the answer is an error. */
export function promptResponse(answer: AcpAnswer, sessionId: string): object {
  switch (answer.kind) {
    case "cancelled":
      return { stopReason: "cancelled" };
    case "uncertain":
      throw uncertain(sessionId);
    case "error":
      throw answer.error;
    case "outcome": {
      const { status, error } = answer.outcome;
      const stopReason = stopReasonOf(answer.outcome);
      if (stopReason) return { stopReason };
      throw rpcError(error ?? { code: "internal.error", message: `The turn ended as ${status}.` }, sessionId);
    }
  }
}
