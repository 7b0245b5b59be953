import { RPC, RpcError } from "../../../adapters/wire/message.ts";
import { type ErrorCode, type Failure, failureOf } from "../../../machines/domain/failure.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";

/** ACP has few codes, so `data.reason` says the rest. Where it has no word of its own here, it is our error code. */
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
