import { stripVTControlCharacters } from "node:util";
import { errorOf, type Failure, failureOf } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import { failed, type Outcome } from "../../machines/domain/outcome.ts";
import { isRecord, RPC, RpcError } from "../wire/message.ts";
import type { Launch } from "./adapter.ts";

const ASKS_FOR_SIGN_IN =
  /not (logged|signed) in|(please|must|need to) (log|sign) ?in|(log|sign) ?in (required|first|at|with|to)|to (log|sign) ?in|authentication required|enter (your|an|the) api key|^\s*(login|username|password):/im;
const UNAUTHORIZED = /\b401\b|unauthori[sz]ed|invalid.api.key/i;
const OUT_OF_QUOTA = /\b(429|529)\b|rate.?limit|usage limit|quota|overloaded|billing|credit balance/i;
const UNKNOWN_SESSION =
  /not found|invalid session|no previous session|unknown session|no (such|rollout|conversation|session)|does not exist/i;

type Who = Pick<Launch, "agent" | "quirks">;

export function authRequired({ agent, quirks }: Who, said: string): Failure {
  const how = quirks.signIn ?? "run it by itself and follow its instructions";
  return { code: "agent.auth_required", message: `${agent} is not signed in (${said}). To sign in, ${how}.` };
}

/** Finds a sign-in prompt in what an agent printed when it should have started. */
export function signInPrompt(who: Who, output: string): Failure | undefined {
  const line = stripVTControlCharacters(output)
    .split("\n")
    .find((candidate) => ASKS_FOR_SIGN_IN.test(candidate));
  return line === undefined ? undefined : authRequired(who, line.trim());
}

export function exited({ agent }: Who, ending: string, stderr: string): Failure {
  const tail = stderr === "" ? "It wrote nothing to stderr." : `The end of its stderr:\n${stderr}`;
  return { code: "agent.exited", message: `${agent} ${ending}. ${tail}` };
}

export function lineTooLong({ agent }: Who): Failure {
  const limit = `${MAX_BYTES.line / 2 ** 20} MiB`;
  return {
    code: "limit.size",
    message: `${agent} sent a line of more than ${limit}, the limit for one message, and was stopped.`,
  };
}

function said({ message, data }: RpcError): string {
  const details = isRecord(data) ? (data.details ?? data.message) : data;
  return typeof details === "string" && !message.includes(details) ? `${message}: ${details}` : message;
}

export function refusal(who: Who, error: unknown): Failure {
  if (!(error instanceof RpcError)) return failureOf(error);
  if (error.code === RPC.authRequired) return authRequired(who, said(error));
  const kind = isRecord(error.data) && error.data.errorKind === "rate_limit" ? " (rate limit)" : "";
  // Gemini passes on the HTTP status as its code.
  return modelFailure(who, said(error) + (error.code > 0 ? ` (${error.code})` : kind));
}

/** An agent's own account of why its model could not answer. */
export function modelFailure(who: Who, words: string): Failure {
  if (UNAUTHORIZED.test(words) || ASKS_FOR_SIGN_IN.test(words)) return authRequired(who, words);
  return { code: OUT_OF_QUOTA.test(words) ? "agent.quota" : "agent.failed", message: `${who.agent} failed: ${words}` };
}

function lost({ agent }: Who, words: string): Failure {
  return {
    code: "conversation.lost",
    message: `${agent} no longer knows this conversation (${words}). Start a new one.`,
  };
}

/** Finds a complaint about an unknown session in what a CLI printed when it should have resumed. */
export function lostSession(who: Who, output: string): Failure | undefined {
  const line = output
    .split("\n")
    .find((candidate) => /session|conversation|thread/i.test(candidate) && UNKNOWN_SESSION.test(candidate));
  return line === undefined ? undefined : lost(who, line.trim());
}

export function resumeRefusal(who: Who, error: unknown): unknown {
  if (!(error instanceof RpcError) || error.code === RPC.authRequired) return error;
  const unknown = error.code === RPC.notFound || error.code === RPC.invalidParams || UNKNOWN_SESSION.test(said(error));
  return unknown ? errorOf(lost(who, said(error))) : error;
}

/** `stopReason` is ACP's word, or the agent's own for a limit. Both `end_turn` and `cancelled` can follow a denial. */
export function outcomeOf(who: Who, stopReason: string, endedByDenial = false): Outcome {
  const fail = (error: Failure): Outcome => ({ ...failed(error), stopReason });
  if (stopReason === "refusal") {
    return {
      status: "declined",
      stopReason,
      error: { code: "agent.refused", message: `${who.agent}'s model declined the prompt.` },
    };
  }
  if (endedByDenial && (stopReason === "cancelled" || stopReason === "end_turn")) {
    const message = `${who.agent} ended its turn when a request was denied. Tell it what to do instead, or allow more with --approve.`;
    return fail({ code: "approval.denied", message });
  }
  if (stopReason === "end_turn") return { status: "completed", stopReason };
  return fail({
    code: "agent.stopped_early",
    message: `${who.agent} stopped before it had finished (${stopReason}). Send it a prompt to go on.`,
  });
}
