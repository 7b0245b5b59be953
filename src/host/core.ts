import { setImmediate } from "node:timers/promises";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { Journal } from "../../adapters/journal/journal.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { orchestratorOver } from "../api/client.ts";
import type { Clock } from "../api/options.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { createEndpoint } from "../core/config/endpoint.ts";
import { recover } from "../core/jobs/recovery.ts";
import { serve } from "../core/requests/serve.ts";
import { onClock } from "../core/runtime/clock.ts";
import type { Secrets } from "../core/secrets/secrets.ts";
import { Supervisor, type SupervisorOptions } from "../core/supervisor.ts";
import { type Listener, type ListenerHooks, listen } from "../socket/server.ts";
import { toAgentctlError, tryAsync, trySync } from "./typed-failure.ts";

export interface CoreOptions extends Pick<SupervisorOptions, "config" | "state" | "log"> {
  /** The journal's file, whose lock the caller holds. */
  readonly journal: string;
  /** A private folder for the socket and what children need. */
  readonly folder: string;
  readonly secrets: Secrets;
  readonly clock?: Clock;
}

export interface Core {
  readonly supervisor: Supervisor;
  /** Fails once the supervisor can take no more steps. Its owner must then close the scope. */
  readonly fault: Effect.Effect<never, AgentctlError>;
  /** Opens the socket. Without a daemon's hooks, the socket serves only the core's own children. */
  listen(daemon?: ListenerHooks["daemon"]): Effect.Effect<Listener, AgentctlError, Scope.Scope>;
}

function halt(supervisor: Supervisor): void {
  const stopped = new AgentctlError("daemon.lost", "The supervisor has stopped.");
  supervisor.changes.end(stopped);
  supervisor.interpreter.halt(stopped);
}

/** The orderly stop comes before the socket closes, since agents and waiting callers use the socket to the last. */
const acquireListener = Effect.fnUntraced(function* (
  supervisor: Supervisor,
  daemon: ListenerHooks["daemon"],
  clock: Clock | undefined,
) {
  const { socket, secret } = supervisor.options.endpoint;
  const hooks: ListenerHooks = {
    serve: (credentials) => serve(supervisor, credentials),
    looksAtProcesses: ({ mcp }) => mcp !== undefined || !supervisor.processes.isEmpty,
    daemon,
    secret,
  };
  return yield* Effect.acquireRelease(
    tryAsync(() => listen(socket, hooks)),
    (listener) =>
      Effect.promise(async () => {
        // After a fault there is no orderly way. Closing the supervisor's scope still kills every child.
        // On a clock that stands still, the stop ladder would never get past an agent that ignores a cancel.
        await Promise.race([supervisor.shutDown().catch(() => {}), ...(clock ? [setImmediate()] : [])]);
        await listener.drain();
        halt(supervisor);
        await listener.close();
      }),
  );
});

/** A supervisor that has taken over what the last one left in the journal. */
export const acquireCore = Effect.fnUntraced(function* ({
  journal: file,
  folder,
  secrets,
  clock,
  ...options
}: CoreOptions): Effect.fn.Return<Core, AgentctlError, Scope.Scope> {
  const journal = yield* Effect.acquireRelease(
    trySync(() => new Journal(file, { filter: secrets.hide })),
    (opened) => Effect.sync(() => opened.close()),
  );
  const endpoint = yield* trySync(() => createEndpoint(folder));
  const fault = yield* Deferred.make<never, AgentctlError>();

  const inside = (token: string, base: string): Orchestrator =>
    orchestratorOver(serve(supervisor, { env: {}, token }), { base });
  async function listenFor(socket: string, token: string): Promise<() => Promise<void>> {
    // A confined caller's pid means nothing here, and its environment would choose what our git runs.
    const listener = await listen(socket, {
      serve: ({ configFile, command, mcp }) => serve(supervisor, { env: {}, token, configFile, command, mcp }),
    });
    return () => listener.close();
  }
  const make = Supervisor.make({
    ...options,
    log: (message, details) => options.log(secrets.hide(message), details && secrets.hideIn(details)),
    onFault: (error) => void Deferred.doneUnsafe(fault, Effect.fail(toAgentctlError(error))),
    secrets,
    journal,
    endpoint,
    inside,
    listenFor,
  });
  const supervisor: Supervisor = yield* onClock(make, clock);
  yield* Effect.addFinalizer(() => Effect.sync(() => halt(supervisor)));
  yield* tryAsync(() => supervisor.processes.sweepLeftovers());
  yield* tryAsync(() => recover(supervisor));
  if (yield* Deferred.isDone(fault)) return yield* Deferred.await(fault);
  return { supervisor, fault: Deferred.await(fault), listen: (daemon) => acquireListener(supervisor, daemon, clock) };
});
