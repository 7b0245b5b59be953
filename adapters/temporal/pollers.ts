import { dirname } from "node:path";
import type { NativeConnection, Worker } from "@temporalio/worker";
import * as Effect from "effect/Effect";
import type * as Scope from "effect/Scope";
import { AgentctlError, errorOf, failureOf, messageOf } from "../../machines/domain/failure.ts";
import type { Server } from "./address.ts";
import { Attempt } from "./attempt.ts";
import { Connection, connectionOptions, reasonOf, STATUS, statusOf } from "./connection.ts";
import { type Part, queuesOf } from "./contract.ts";
import { load, requireAsWorker } from "./packages.ts";

/** Follow-ups that wait for a place, and calls. */
const OWN_QUEUE_SLOTS = 1000;
/** On each queue. Temporal limits how many may wait at once, and the SDK's ten would use that up with few hosts. */
const POLLS = 2;
/** The SDK waits for its last polls to be answered, which a server that has gone never does. */
const CLOSE_PATIENCE = 15_000;

export interface PollerOptions {
  readonly server: Server;
  readonly pool: string;
  readonly name: string;
  readonly capacity: number;
  /** The built `workflows.ts`. */
  readonly workflows: string;
  /** Answers Temporal through the attempt. The slot is in use until this ends. */
  readonly job: (order: unknown, attempt: Attempt) => Effect.Effect<void>;
  readonly call: (call: unknown) => Promise<Part>;
  readonly log: (message: string, details?: object) => void;
}

export interface Pollers {
  /** Fails if Temporal turns the worker away for good. */
  readonly refused: Effect.Effect<never, AgentctlError>;
  /** Takes no more jobs from the pool. Calls are still answered. */
  readonly stopTaking: Effect.Effect<void>;
}

const toError = (error: unknown): AgentctlError => errorOf(failureOf(error));

/** A connection that cannot be closed goes with the process. */
function acquireConnection<Open extends { close(): Promise<void> }>(open: () => Open | Promise<Open>) {
  return Effect.acquireRelease(Effect.tryPromise({ try: async () => open(), catch: toError }), (connection) =>
    Effect.ignore(Effect.tryPromise(() => connection.close())),
  );
}

function explainRefusal(error: unknown, { address }: Server): AgentctlError {
  const [status, at] = [statusOf(error), `Temporal at ${address}`];
  if (status === STATUS.invalid)
    return new AgentctlError("config.invalid", `${at} refused: ${reasonOf(error)}. Check --namespace.`);
  if (status === STATUS.denied || status === STATUS.unauthenticated)
    return new AgentctlError("access.denied", `${at} refused: ${reasonOf(error)}. Check the API key.`);
  return new AgentctlError(
    "remote.unreachable",
    `${at} cannot be reached (${reasonOf(error)}). Check the address and the TLS flags.`,
  );
}

/** Finds out what is wrong before the SDK does, whose words for a refusal are a Rust error's. */
export const validateAccess = Effect.fnUntraced(function* (server: Server, pool: string) {
  const connection = yield* acquireConnection(() => new Connection(server));
  const request = { namespace: server.namespace, taskQueue: { name: queuesOf(pool).workflows } };
  yield* Effect.tryPromise({
    try: (signal) => connection.ask((service) => service.describeTaskQueue(request), { signal }),
    catch: (error) => explainRefusal(error, server),
  });
}, Effect.scoped);

function installRuntime(log: PollerOptions["log"]): void {
  const sdk = load("@temporalio/worker");
  sdk.Runtime.install({
    logger: new sdk.DefaultLogger("WARN", ({ message, meta }) =>
      log(`Temporal: ${message}`, { cause: meta?.error && reasonOf(meta.error) }),
    ),
    telemetryOptions: { logging: { filter: { core: "WARN" }, forward: {} } },
    shutdownSignals: [],
  });
}

/** One for each queue. The first takes the pool's jobs. */
async function createWorkers(
  { server, pool, name, capacity, workflows, job, call }: PollerOptions,
  own: Connection,
  connection: NativeConnection,
): Promise<readonly [Worker, ...Worker[]]> {
  const sdk = load("@temporalio/worker");
  const require = requireAsWorker();
  const { activityInfo, CompleteAsyncError } = require("@temporalio/activity") as typeof import("@temporalio/activity");
  const activities = {
    call,
    async job(order: unknown): Promise<never> {
      await Effect.runPromise(job(order, new Attempt(own, activityInfo())));
      throw new CompleteAsyncError();
    },
  };

  const queues = queuesOf(pool);
  const polls = { maxConcurrentActivityTaskPolls: Math.min(POLLS, capacity), maxConcurrentWorkflowTaskPolls: POLLS };
  const shared = { ...polls, connection, namespace: server.namespace, identity: name };
  // Webpack looks beside our file, and a global install keeps the workflow package inside the worker's.
  const beside = dirname(dirname(dirname(require.resolve("@temporalio/workflow/package.json"))));
  const taker = await sdk.Worker.create({
    ...shared,
    taskQueue: queues.jobs,
    activities,
    maxConcurrentActivityTaskExecutions: capacity,
  });
  return [
    taker,
    await sdk.Worker.create({
      ...shared,
      taskQueue: queues.own(name),
      activities,
      maxConcurrentActivityTaskExecutions: OWN_QUEUE_SLOTS,
    }),
    await sdk.Worker.create({
      ...shared,
      taskQueue: queues.workflows,
      workflowsPath: workflows,
      // A cached workflow's next task waits for the worker that has it, even a dead one. Ours replay in no time.
      maxCachedWorkflows: 0,
      bundlerOptions: {
        webpackConfigHook: (config) => ({
          ...config,
          resolve: { ...config.resolve, modules: [...(config.resolve?.modules ?? []), beside] },
        }),
      },
    }),
  ];
}

function stop(worker: Worker): void {
  if (worker.getState() === "RUNNING") worker.shutdown();
}

/** Polls the pool's queues until the scope closes. */
export const acquirePollers = Effect.fnUntraced(function* (
  options: PollerOptions,
): Effect.fn.Return<Pollers, AgentctlError, Scope.Scope> {
  const { server, name, log } = options;
  yield* Effect.try({ try: () => installRuntime(log), catch: toError });
  const own = yield* acquireConnection(() => new Connection(server, name));
  const native = yield* acquireConnection(() =>
    load("@temporalio/worker").NativeConnection.connect(connectionOptions(server)),
  );
  const start = async () => {
    const workers = await createWorkers(options, own, native);
    return { workers, runs: workers.map((worker) => worker.run()) };
  };
  const { workers, runs } = yield* Effect.acquireRelease(Effect.tryPromise({ try: start, catch: toError }), (started) =>
    Effect.promise(() => {
      started.workers.forEach(stop);
      return Promise.allSettled(started.runs);
    }).pipe(Effect.timeoutOption(CLOSE_PATIENCE)),
  );
  const running = Effect.tryPromise({
    try: () => Promise.all(runs),
    catch: (error) =>
      new AgentctlError(
        "remote.unreachable",
        `Temporal no longer lets this worker poll (${messageOf(error)}), so its jobs were stopped.`,
      ),
  });
  return { refused: Effect.andThen(running, Effect.never), stopTaking: Effect.sync(() => stop(workers[0])) };
});
