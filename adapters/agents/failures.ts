import { stripVTControlCharacters } from "node:util";
import { errorOf, type Failure, failureOf } from "../../machines/domain/failure.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import { failed, type Outcome } from "../../machines/domain/outcome.ts";
import { isRecord, RPC, RpcError } from "../wire/message.ts";
import type { Launch } from "./adapter.ts";

const ASKS_FOR_SIGN_IN =
  /not (logged|signed) in|(please|must|need to) (log|sign) ?in|(log|sign) ?in (required|first|at|with|to)|to (log|sign) ?in|authentication required|enter (your|an|the) api key|^\s*(login|username|password):/im;
const UNAUTHORIZED = /\b401\b|unauthori[sz]ed|invalid.api.key/i;
const OUT_OF_QUOTA = /\b(402|429)\b|rate.?limit|usage limit|quota|billing|credit balance|out of credits/i;
const OVERLOADED = /\b(503|529)\b|overloaded|at capacity/i;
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
  const words = typeof details === "string" && !message.includes(details) ? `${message}: ${details}` : message;
  // The name of JSON-RPC's catch-all code would make a usage limit look like a bug.
  return words.replace(/^Internal error: /, "");
}

export type Cause = "signIn" | "quota" | "overloaded" | "other";

/** What an agent has told of a failure in typed fields. */
export interface FailureFacts {
  readonly cause?: Cause;
  /** Of the model's HTTP response. */
  readonly status?: number;
  readonly resetsAt?: Date;
}

const BY_STATUS: Readonly<Record<number, Cause>> = {
  401: "signIn",
  402: "quota",
  429: "quota",
  503: "overloaded",
  529: "overloaded",
};

const BY_CODE: Readonly<Record<number, Cause>> = { [RPC.usageLimit]: "quota", [RPC.overloaded]: "overloaded" };

function causeOf(words: string, { cause, status }: FailureFacts): Cause {
  if (cause) return cause;
  if (status !== undefined) return BY_STATUS[status] ?? "other";
  if (UNAUTHORIZED.test(words) || ASKS_FOR_SIGN_IN.test(words)) return "signIn";
  return OUT_OF_QUOTA.test(words) ? "quota" : OVERLOADED.test(words) ? "overloaded" : "other";
}

/** `facts` are those that came before the error. */
export function refusal(who: Who, error: unknown, facts: FailureFacts = {}): Failure {
  if (!(error instanceof RpcError)) return failureOf(error);
  if (error.code === RPC.authRequired) return authRequired(who, said(error));
  // Gemini passes on the HTTP status as its code.
  const status = error.code > 0 ? error.code : facts.status;
  const cause = BY_CODE[error.code] ?? who.quirks.causeOf?.(error.data) ?? facts.cause;
  const named = new Date(isRecord(error.data) && typeof error.data.resetsAt === "string" ? error.data.resetsAt : NaN);
  const resetsAt = Number.isNaN(named.getTime()) ? facts.resetsAt : named;
  return modelFailure(who, said(error) + (error.code > 0 ? ` (${error.code})` : ""), { status, cause, resetsAt });
}

/** An agent's own account of why its model could not answer. Its words decide only where it gives no facts. */
export function modelFailure(who: Who, words: string, facts: FailureFacts = {}): Failure {
  const [cause, message] = [causeOf(words, facts), `${who.agent} failed: ${words}`];
  if (cause === "signIn") return authRequired(who, words);
  if (cause !== "quota") return { code: cause === "overloaded" ? "agent.overloaded" : "agent.failed", message };
  const resetsAt = (facts.resetsAt ?? who.quirks.resetTimeIn?.(words))?.toISOString();
  return {
    code: "agent.quota",
    message: resetsAt ? `${message}\nThe limit is lifted at ${resetsAt}.` : message,
    ...(resetsAt && { resetsAt }),
  };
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
