import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";

/** Handles a signal, or another event of the process, until the scope closes. */
export function onProcessEvent(
  event: NodeJS.Signals | "uncaughtException" | "unhandledRejection",
  handle: (value: unknown) => void,
): Effect.Effect<void, never, Scope.Scope> {
  return Effect.acquireRelease(
    Effect.sync(() => void process.on(event, handle)),
    () => Effect.sync(() => process.off(event, handle)),
  );
}
