import * as Effect from "effect/Effect";
import { type AgentctlError, asAgentctlError } from "../../machines/domain/failure.ts";
import { explainMissingInstallation } from "../programs.ts";

export function toAgentctlError(thrown: unknown): AgentctlError {
  return asAgentctlError(explainMissingInstallation(thrown));
}

export function trySync<Result>(work: () => Result): Effect.Effect<Result, AgentctlError> {
  return Effect.try({ try: work, catch: toAgentctlError });
}

/** An interruption aborts the signal. */
export function tryAsync<Result>(work: (signal: AbortSignal) => Promise<Result>): Effect.Effect<Result, AgentctlError> {
  return Effect.tryPromise({ try: work, catch: toAgentctlError });
}

/** Like `tryAsync`, but an interruption also waits until the aborted work has ended. */
export function tryAsyncToTheEnd<Result>(
  work: (signal: AbortSignal) => Promise<Result>,
): Effect.Effect<Result, AgentctlError> {
  return Effect.callback((resume, signal) => {
    const ended = work(signal).then(
      (result) => resume(Effect.succeed(result)),
      (error: unknown) => resume(Effect.fail(toAgentctlError(error))),
    );
    return Effect.promise(() => ended);
  });
}
