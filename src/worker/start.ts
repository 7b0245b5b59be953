import { mkdirSync, realpathSync } from "node:fs";
import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import { serverOf } from "../../adapters/agents/temporal/protocol.ts";
import { backendFor } from "../../adapters/sandbox/backends.ts";
import { acquirePollers, validateAccess, type Pollers } from "../../adapters/temporal/pollers.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { orchestratorOver } from "../api/client.ts";
import { serve } from "../core/requests/serve.ts";
import { Interpreter } from "../core/runtime/interpreter.ts";
import { credentialReader } from "../core/secrets/credential-reader.ts";
import { Secrets } from "../core/secrets/secrets.ts";
import { runMain } from "../daemon/run-main.ts";
import { clonesFolder } from "../home.ts";
import { toAgentctlError, tryAsync, trySync } from "../host/typed-failure.ts";
import { ownFile } from "../programs.ts";
import { Admission } from "./admission.ts";
import { CallHandler } from "./calls.ts";
import type { WorkerContext } from "./context.ts";
import { acquireOwnHome, type OwnHome } from "./own-home.ts";
import { settingsOf, type WorkerOptions, type WorkerSettings } from "./settings.ts";

function contextOf(
  { configFile, say }: WorkerOptions,
  { entry, agents, directories, base, sandbox }: WorkerSettings,
  { daemon: { supervisor }, state, name }: OwnHome,
  interpreter: Interpreter,
): WorkerContext {
  const env = Object.fromEntries(
    Object.entries(process.env).filter(([variable]) => variable !== entry.credential?.env),
  );
  mkdirSync(clonesFolder(state), { recursive: true, mode: 0o700 });
  const clones = realpathSync.native(clonesFolder(state));
  const grant = { agents, directories: [...directories, clones], worker: true, sandbox } as const;
  const backend = serve(supervisor, { env, configFile, grant });
  return {
    name,
    agents: orchestratorOver(backend, { base, env }),
    backend,
    interpreter,
    env,
    base,
    say: (text) => say(supervisor.secrets.hide(text)),
  };
}

const runWorker = Effect.fnUntraced(function* (options: WorkerOptions) {
  const { home, pool, capacity, keep, say } = options;
  const settings = yield* trySync(() => settingsOf(options));
  if (settings.sandbox || settings.config.sandbox.enabled)
    yield* tryAsync(async () => (await backendFor(process.platform)).probe(process.env.PATH ?? ""));
  const serverWith = (secrets: Secrets) =>
    trySync(() =>
      serverOf(
        settings.entry,
        credentialReader({ name: "The worker", credential: settings.entry.credential }, process.env, secrets),
      ),
    );
  yield* validateAccess(yield* serverWith(new Secrets()), pool);

  const ownHome = yield* acquireOwnHome(home, pool);
  const { daemon, state, name } = ownHome;
  const { secrets } = daemon.supervisor;
  const { log } = daemon.supervisor.options;
  // The pollers start last, but close only after the jobs, for which they wait.
  const pollersScope = yield* Scope.fork(yield* Effect.scope);
  const chartFault = yield* Deferred.make<never, AgentctlError>();
  const interpreter = yield* Interpreter.standalone((error) =>
    Deferred.doneUnsafe(chartFault, Effect.fail(toAgentctlError(error))),
  );
  const worker = yield* trySync(() => contextOf(options, settings, ownHome, interpreter));

  const calls = new CallHandler(worker.agents, worker.backend);
  const admission = yield* Admission.make(worker, {
    capacity,
    collectGarbage: tryAsync(() => worker.agents.gc({ olderThan: keep })).pipe(
      Effect.catch(({ message }) => Effect.sync(() => log("Could not delete old conversations", { cause: message }))),
      Effect.asVoid,
    ),
    stopTaking: Effect.suspend(() => pollers.stopTaking),
  });
  const pollers: Pollers = yield* acquirePollers({
    server: yield* serverWith(secrets),
    pool,
    name,
    capacity,
    workflows: yield* trySync(() => ownFile("#workflows")),
    job: (order, attempt) => admission.take(order, attempt),
    call: (call) => calls.call(call),
    log,
  }).pipe(Scope.provide(pollersScope));
  say(`${name} serves the pool ${pool}, ${capacity} at a time. SIGTERM drains it.`);
  say(`Agents: ${settings.agents.join(", ")}. Approval mode: at most ${settings.config.approve}.`);
  say(`Directories: ${settings.directories.join(", ")}. Its own AGENTCTL_HOME: ${state}`);

  const homeRemoved = new AgentctlError("internal.error", `${state} was removed, so the worker has stopped.`);
  const failure = Effect.raceAllFirst([
    Effect.mapError(pollers.refused, ({ code, message }) => new AgentctlError(code, secrets.hide(message))),
    Effect.andThen(daemon.ended, Effect.fail(homeRemoved)),
    Deferred.await(chartFault),
  ]);
  yield* Effect.onInterrupt(failure, () => Effect.raceFirst(admission.drain, failure));
});

/** Makes this process a worker of the pool, until SIGINT or SIGTERM has drained the worker. */
export function work(options: WorkerOptions): Promise<void> {
  return runMain(runWorker(options));
}
