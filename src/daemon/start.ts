import * as Effect from "effect/Effect";
import { AgentctlError, type Failure, failureOf } from "../../machines/domain/failure.ts";
import type { Home } from "../home.ts";
import { acquireDaemon, type DaemonOptions } from "./daemon.ts";
import { onProcessEvent } from "./process-events.ts";
import { runMain } from "./run-main.ts";

export interface Daemon {
  /** Resolves when the daemon has released everything, with the fault that ended it, if one did. */
  readonly stopped: Promise<Failure | undefined>;
}

const runDaemon = Effect.fnUntraced(function* (home: Home, options: DaemonOptions, onStart: (won: boolean) => void) {
  const fiber = yield* Effect.fiber;
  yield* onProcessEvent("SIGHUP", () => fiber.interruptUnsafe());
  const daemon = yield* acquireDaemon(home, options);
  onStart(daemon !== undefined);
  if (daemon) yield* daemon.ended;
});

/** Makes this process the user's daemon. Undefined if a daemon already runs. A start that fails leaves nothing held. */
export function startDaemon(home: Home, options: DaemonOptions): Promise<Daemon | undefined> {
  return new Promise((resolve, reject) => {
    const onStart = (won: boolean): void =>
      queueMicrotask(() => resolve(won ? { stopped: running.then(() => undefined, failureOf) } : undefined));
    const running: Promise<void> = runMain(runDaemon(home, options, onStart));
    // After a start, neither has any effect.
    running.then(
      () => reject(new AgentctlError("operation.cancelled", "The daemon was stopped as it started.")),
      reject,
    );
  });
}
