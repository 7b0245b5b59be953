import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Schedule from "effect/Schedule";
import type * as Scope from "effect/Scope";
import { restingState } from "../../adapters/journal/conversations.ts";
import { VERSION } from "../../adapters/wire/version.ts";
import { type DaemonCommand, type DaemonEvent, daemonMachine } from "../../machines/daemon.ts";
import { AgentctlError, failureOf } from "../../machines/domain/failure.ts";
import { serve } from "../core/requests/serve.ts";
import { LOAD } from "../core/runtime/changes.ts";
import { Interpreter } from "../core/runtime/interpreter.ts";
import { Secrets } from "../core/secrets/secrets.ts";
import { type Supervisor } from "../core/supervisor.ts";
import type { Home } from "../home.ts";
import { acquireCore, type Core } from "../host/core.ts";
import { tryAcquireLock } from "../host/lock.ts";
import { storageOf } from "../host/storage.ts";
import { toAgentctlError, tryAsync, trySync } from "../host/typed-failure.ts";
import type { WayMade, WebRequest } from "../socket/protocol.ts";
import { dialDaemon } from "../socket/reach.ts";
import type { Listener } from "../socket/server.ts";
import { logFile } from "./log-file.ts";
import { acquireLog, dropFromLog } from "./log.ts";
import { onProcessEvent } from "./process-events.ts";
import { watchRemoval } from "./removal.ts";
import { acquireRunFolder } from "./run-folder.ts";
import { WebListener } from "./web.ts";
import { whyBusy } from "./why-busy.ts";

const LINGER = 30 * 60_000;
/** Long enough for the holder of the lock to finish starting, or to take its children down the stop ladder. */
const LOCK_RETRIES = Schedule.spaced(10).pipe(Schedule.upTo({ duration: 12_000 }));
const EVENTS = { "daemon.stay": "stay", "daemon.stop": "stop", "daemon.stopWhenIdle": "stopWhenIdle" } as const;

export interface DaemonOptions {
  /** agentctl started the daemon, and so may stop it. */
  readonly managed: boolean;
}

export interface RunningDaemon {
  readonly supervisor: Supervisor;
  /** Waits until the daemon should leave, and fails if that is for a fault. Closing the scope does the leaving. */
  readonly ended: Effect.Effect<void, AgentctlError>;
}

/** False if another daemon has the lock and answers. */
function winLock(home: Home, lock: string): Effect.Effect<boolean, AgentctlError, Scope.Scope> {
  const way = "It may be a program that embeds agentctl. Close that, or use another AGENTCTL_HOME.";
  const held = new AgentctlError(
    "daemon.locked",
    `Another supervisor holds ${home.state} and takes no callers. ${way}`,
  );
  return Effect.gen(function* () {
    if (yield* tryAcquireLock(lock)) return true;
    const rival = yield* tryAsync(() => dialDaemon({ home }));
    if (!rival) return yield* Effect.fail(held);
    yield* tryAsync(() => rival.close());
    return false;
  }).pipe(Effect.retry({ while: (error) => error === held, schedule: LOCK_RETRIES }));
}

/** Opens the socket, and keeps the daemon's chart told of requests and of the load. */
const serveCallers = Effect.fnUntraced(function* (
  core: Core,
  web: WebListener,
  managed: boolean,
  send: (event: DaemonEvent) => void,
) {
  const { supervisor } = core;
  let listener: Listener | undefined;
  function noteLoad(): undefined {
    const { working, occupied } = supervisor.load;
    send({ type: "load", working, occupied: occupied || Boolean(listener?.callers) || web.listening });
  }
  async function makeWay(): Promise<WayMade> {
    const { conversations } = await serve(supervisor, { env: {} }).call("list", {});
    const busy = whyBusy({
      working: supervisor.load.working,
      listening: web.listening,
      clients: listener?.clients ?? 0,
      conversations,
      endsWithItsAgent: (id) => restingState(supervisor.journal.conversations.get(id)!) === "lost",
    });
    if (busy === null) send({ type: "stop" });
    return { busy };
  }
  listener = yield* core.listen({
    managed,
    request(request, params, caller) {
      if (request === "web.start") return web.start(params as WebRequest, caller).finally(noteLoad);
      if (request === "web.stop") return web.stop().finally(noteLoad);
      if (request === "web.status") return web.status;
      if (!managed && request !== "daemon.stay") throw notManaged();
      return request === "daemon.makeWay" ? makeWay() : send({ type: EVENTS[request] });
    },
    greeted: ({ env }) => void (web.env ??= managed ? env : process.env),
    callersChanged: noteLoad,
  });
  return {
    listener,
    followLoad: Effect.ignore(tryAsync((signal) => supervisor.changes.until([LOAD], noteLoad, signal))),
  };
});

/** Hosts a core for the user until the scope closes. Undefined, with nothing acquired, if a daemon already runs. */
export const acquireDaemon = Effect.fnUntraced(function* (
  home: Home,
  { managed }: DaemonOptions,
): Effect.fn.Return<RunningDaemon | undefined, AgentctlError, Scope.Scope> {
  const storage = yield* trySync(() => storageOf(home));
  if (!(yield* winLock(home, storage.lock))) return undefined;
  const log = yield* acquireLog(logFile(home));
  yield* Effect.addFinalizer(() => Effect.sync(() => log("info", { pid: process.pid }, "Daemon stopped")));
  const folder = yield* acquireRunFolder(home, managed);

  const secrets = new Secrets();
  const logError = (message: string) => (thrown: unknown) => {
    const error = toAgentctlError(thrown);
    const { stack } = error.cause instanceof Error ? error.cause : error;
    log("error", secrets.hideIn({ code: error.code, cause: error.message, stack }), message);
  };
  const logFailure = (message: string) => (error: AgentctlError) => Effect.sync(() => logError(message)(error));
  const leave = yield* Deferred.make<void, AgentctlError>();
  const leaveAfter = (fault: unknown): void => void Deferred.doneUnsafe(leave, Effect.fail(toAgentctlError(fault)));
  // Streamed output is written outside any step, so the journal's failure can arrive here too.
  for (const event of ["uncaughtException", "unhandledRejection"] as const)
    yield* onProcessEvent(event, (error) =>
      failureOf(error).code === "journal.unwritable"
        ? leaveAfter(error)
        : logError("Going on after an uncaught error")(error),
    );

  const core = yield* acquireCore({
    journal: storage.journal,
    folder: folder.path,
    state: home.state,
    config: { file: home.configFile, inline: {} },
    secrets,
    log: (message, details = {}) => log("info", details, message),
  }).pipe(Effect.tapError(logFailure("Could not start")));
  const { supervisor } = core;
  const { space, conversations } = supervisor.journal;
  space.onErase = () => dropFromLog(logFile(home), (id) => !conversations.get(id));

  const interpreter = yield* Interpreter.standalone(leaveAfter);
  const actor = interpreter.spawn<typeof daemonMachine, DaemonEvent, DaemonCommand>(daemonMachine, {
    input: { linger: managed ? LINGER : null },
    perform: () => Effect.asVoid(Deferred.succeed(leave, undefined)),
  });

  const web = new WebListener(home.state, (credentials) => serve(supervisor, credentials));
  const { listener, followLoad } = yield* serveCallers(core, web, managed, (event) => actor.send(event));
  yield* Effect.addFinalizer(() => Effect.promise(() => web.close()));
  yield* tryAsync(() => web.restore()).pipe(Effect.catch(logFailure("The web listener did not come back")));
  yield* Effect.forkScoped(followLoad, { startImmediately: true });

  // Without its socket nobody could stop the daemon, and without its lock a second daemon would start beside it.
  for (const file of [storage.lock, supervisor.options.endpoint.socket])
    yield* watchRemoval(file, () => {
      folder.disown();
      // At once: closing unlinks the socket's path, which will soon be the next daemon's.
      void listener.drain();
      actor.send({ type: "stop" });
    });

  log("info", { pid: process.pid, version: VERSION, managed }, "Daemon started");
  const ended = Effect.raceFirst(Deferred.await(leave), core.fault);
  return { supervisor, ended: Effect.tapError(ended, logFailure("Stopping after a fault")) };
});

function notManaged(): AgentctlError {
  const message = `The daemon (pid ${process.pid}) is not managed by agentctl, so no process was stopped. Stop it where it was started.`;
  return new AgentctlError("daemon.not_managed", message);
}
