import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import * as Effect from "effect/Effect";
import { tryLock } from "../../adapters/journal/lock.ts";
import { table } from "../../adapters/process/table.ts";
import { type DaemonCommand, type DaemonEvent, daemonMachine } from "../../machines/daemon.ts";
import { AgentctlError, type Failure, failureOf, messageOf } from "../../machines/domain/failure.ts";
import { LOAD } from "../core/changes.ts";
import { serve } from "../core/requests/serve.ts";
import { type Supervisor } from "../core/supervisor.ts";
import { type DaemonRecord, daemonRecordIn, type Home, runFolder } from "../home.ts";
import { type Core, openCore } from "../host/open-core.ts";
import { storageOf } from "../host/storage.ts";
import { VERSION, type WebRequest } from "../socket/protocol.ts";
import { dialDaemon } from "../socket/reach.ts";
import { logFile } from "./log-file.ts";
import { openLog } from "./log.ts";
import { onRemoval } from "./removal.ts";
import { Web } from "./web.ts";

const LINGER = 30 * 60_000;
/** Long enough for the holder of the lock to finish starting, or to take its children down the stop ladder. */
const LOCK_PATIENCE = 12_000;
const EVENTS = { "daemon.stay": "stay", "daemon.stop": "stop", "daemon.stopWhenIdle": "stopWhenIdle" } as const;

export interface DaemonOptions {
  readonly managed: boolean;
  /** Those that stop it. */
  readonly signals?: readonly NodeJS.Signals[];
}

export interface Daemon {
  readonly supervisor: Supervisor;
  stop(): void;
  /** Resolves when it has let go of everything, with the fault that ended it, if one did. */
  readonly stopped: Promise<Failure | undefined>;
}

/** Returns the lock's release, or undefined if another daemon has it and answers. */
async function winLock(home: Home, lock: string): Promise<(() => void) | undefined> {
  for (const deadline = Date.now() + LOCK_PATIENCE; Date.now() < deadline; await setTimeout(10)) {
    const unlock = tryLock(lock);
    if (unlock) return unlock;
    const rival = await dialDaemon({ home });
    if (rival) return void rival.close();
  }
  const way = "It may be a program that embeds agentctl. Close that, or use another AGENTCTL_HOME.";
  throw new AgentctlError("daemon.locked", `Another supervisor holds ${home.state} and takes no callers. ${way}`);
}

/** Hosts a core for the user, in this process. Undefined if a daemon already runs. */
export async function startDaemon(
  home: Home,
  { managed, signals = ["SIGINT", "SIGTERM", "SIGHUP"] }: DaemonOptions,
): Promise<Daemon | undefined> {
  const storage = storageOf(home);
  const unlock = await winLock(home, storage.lock);
  if (!unlock) return undefined;

  const log = openLog(logFile(home));
  const ending = Promise.withResolvers<Failure | undefined>();
  const fail = (error: unknown): void => {
    void log("error", { err: error }, "Stopping after a fault");
    ending.resolve(failureOf(error));
  };
  // Only the holder of the lock may clear away a dead daemon's socket.
  const folder = runFolder(home);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const record: DaemonRecord = { pid: process.pid, started: table.get(process.pid)?.started, managed };
  writeFileSync(daemonRecordIn(folder), JSON.stringify(record), { mode: 0o600 });

  const web: Web = new Web(home.state, (credentials) => serve(core.supervisor, credentials));
  const core: Core = await openCore({
    journal: storage.journal,
    folder,
    state: home.state,
    config: { file: home.configFile, inline: {} },
    log: (message, details = {}) => void log("info", details, message),
    onFault: fail,
    daemon: {
      managed,
      request(request, params, caller) {
        if (request === "web.start") return web.start(params as WebRequest, caller).finally(noteLoad);
        if (request === "web.stop") return web.stop().finally(noteLoad);
        if (request === "web.status") return web.status;
        if (!managed && request !== "daemon.stay") throw notManaged();
        return life.send({ type: EVENTS[request] });
      },
      greeted: ({ env }) => void (web.env ??= managed ? env : process.env),
      callersChanged: () => noteLoad(),
    },
  });

  const { supervisor, listener } = core;
  const life = supervisor.interpreter.spawn<typeof daemonMachine, DaemonEvent, DaemonCommand>(daemonMachine, {
    input: { linger: managed ? LINGER : null },
    perform: () => Effect.sync(() => ending.resolve(undefined)),
  });
  function noteLoad(): undefined {
    const { working, occupied } = supervisor.load;
    life.send({ type: "load", working, occupied: occupied || listener.callers > 0 || web.listening });
  }
  await web
    .restore()
    .catch((error: unknown) => log("error", { cause: messageOf(error) }, "The web listener did not come back"));
  supervisor.changes.until([LOAD], noteLoad).catch(() => {});
  for (const signal of signals) process.on(signal, () => life.send({ type: "stop" }));
  process.on("uncaughtException", fail);
  // Without its socket nobody could stop it, and without its lock a second daemon would start beside it.
  let evicted = false;
  const unwatch = onRemoval([storage.lock, supervisor.options.endpoint.socket], () => {
    evicted = true;
    // At once: closing unlinks the socket's path, which will soon be the next daemon's.
    void listener.drain();
    life.send({ type: "stop" });
  });
  void log("info", { pid: process.pid, version: VERSION, managed }, "Daemon started");

  const stopped = ending.promise.then(async (fault) => {
    unwatch();
    web.close();
    await core.close();
    if (!evicted) rmSync(folder, { recursive: true, force: true });
    await log("info", { pid: process.pid }, "Daemon stopped");
    unlock();
    return fault;
  });
  return { supervisor, stop: () => life.send({ type: "stop" }), stopped };
}

function notManaged(): AgentctlError {
  const message = `The daemon (pid ${process.pid}) is not managed by agentctl, so no process was stopped. Stop it where it was started.`;
  return new AgentctlError("daemon.not_managed", message);
}
