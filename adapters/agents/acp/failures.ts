import { stripVTControlCharacters } from "node:util";
import { AgentctlError, type Failure, failureOf } from "../../../machines/failure.ts";
import { failed, MAX_BYTES, type Outcome } from "../../../machines/vocabulary.ts";
import { isRecord, RPC, RpcError } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";

const ASKS_FOR_SIGN_IN =
  /not (logged|signed) in|(please|must|need to) (log|sign) ?in|(log|sign) ?in (required|first|at|with|to)|to (log|sign) ?in|authentication required|enter (your|an|the) api key|^\s*(login|username|password):/im;
const UNKNOWN_SESSION = /not found|unknown session|no (such|rollout|conversation|session)|does not exist/i;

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
  return { code: "agent.failed", message: `${who.agent} failed: ${said(error)}` };
}

export function resumeRefusal(who: Who, error: unknown): unknown {
  if (!(error instanceof RpcError) || error.code === RPC.authRequired) return error;
  if (error.code !== RPC.notFound && error.code !== RPC.invalidParams && !UNKNOWN_SESSION.test(said(error)))
    return error;
  return new AgentctlError(
    "conversation.lost",
    `${who.agent} no longer knows this conversation (${said(error)}). Start a new one.`,
  );
}

/** The stop reason alone is not the outcome: `end_turn` can hide a failure, and `cancelled` can follow a denial. */
export function outcomeOf(who: Who, stopReason: string, result: unknown, endedByDenial: boolean): Outcome {
  const fail = (error: Failure): Outcome => ({ ...failed(error), stopReason });
  const hidden = who.quirks.hiddenFailure?.(result);
  if (hidden?.auth) return fail(authRequired(who, hidden.message));
  if (hidden) return fail({ code: "agent.failed", message: `${who.agent} failed: ${hidden.message}` });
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
