import { setImmediate } from "node:timers/promises";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Scope from "effect/Scope";
import { Journal } from "../../adapters/journal/journal.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { orchestratorOver } from "../api/client.ts";
import type { Clock } from "../api/options.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { onClock } from "../core/clock.ts";
import { createEndpoint } from "../core/endpoint.ts";
import { recover } from "../core/recovery.ts";
import { serve } from "../core/requests/serve.ts";
import { Secrets } from "../core/secrets/secrets.ts";
import { Supervisor, type SupervisorOptions } from "../core/supervisor.ts";
import { type Listener, type ListenerHooks, listen } from "../socket/server.ts";

export interface CoreOptions extends Pick<SupervisorOptions, "config" | "state" | "log" | "onFault"> {
  /** The journal's file, whose lock the caller holds. */
  readonly journal: string;
  /** An empty, private folder for the socket and what children need. */
  readonly folder: string;
  readonly clock?: Clock;
  /** Without these, the socket serves only the core's own children. */
  readonly daemon?: ListenerHooks["daemon"];
}

export interface Core {
  readonly supervisor: Supervisor;
  readonly listener: Listener;
  /** Stops every agent in order, then lets go of everything. Safe to repeat. */
  close(): Promise<void>;
}

const assemble = Effect.fnUntraced(function* ({ journal: file, folder, daemon, ...options }: CoreOptions) {
  const secrets = new Secrets();
  const log: CoreOptions["log"] = (message, details) =>
    options.log(secrets.hide(message), details && secrets.hideIn(details));
  const journal = yield* Effect.acquireRelease(
    Effect.sync(() => new Journal(file, { filter: secrets.hide })),
    (opened) => Effect.sync(() => opened.close()),
  );
  const endpoint = createEndpoint(folder);

  const inside = (token: string, base: string): Orchestrator =>
    orchestratorOver(serve(supervisor, { env: {}, token }), { base });
  const supervisor: Supervisor = yield* Supervisor.make({
    ...options,
    log,
    secrets,
    journal,
    endpoint,
    inside,
  });
  yield* Effect.promise(() => supervisor.processes.sweepLeftovers());
  yield* Effect.promise(() => recover(supervisor));

  const listener = yield* Effect.acquireRelease(
    Effect.promise(() => listen(endpoint.socket, { serve: (credentials) => serve(supervisor, credentials), daemon })),
    (opened) => Effect.promise(() => opened.close()),
  );
  return { supervisor, listener };
});

export async function openCore({ clock, ...options }: CoreOptions): Promise<Core> {
  const scope = Scope.makeUnsafe();
  const release = (): Promise<void> => Effect.runPromise(Scope.close(scope, Exit.void));
  const { supervisor, listener } = await Effect.runPromise(
    Scope.provide(onClock(assemble(options), clock), scope),
  ).catch(async (error: unknown) => {
    await release();
    throw error;
  });

  async function close(): Promise<void> {
    // After a fault there is no orderly way. Closing the scope still kills every child.
    // On a clock that stands still, the stop ladder would never get past an agent that ignores it.
    await Promise.race([supervisor.shutDown().catch(() => {}), ...(clock ? [setImmediate()] : [])]);
    await listener.drain();
    const closed = new AgentctlError("daemon.lost", "The supervisor has stopped.");
    supervisor.changes.end(closed);
    supervisor.interpreter.halt(closed);
    await release();
  }
  let closing: Promise<void> | undefined;
  return { supervisor, listener, close: () => (closing ??= close()) };
}
