import { dirname } from "node:path";
import type { Worker } from "@temporalio/worker";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Server } from "./address.ts";
import { Attempt } from "./attempt.ts";
import { Connection, connectionOptions, reasonOf, STATUS, statusOf } from "./connection.ts";
import { type Part, queuesOf } from "./contract.ts";
import { load, requireAsWorker } from "./packages.ts";

/** Follow-ups that wait for a place, and calls. */
const OWN_QUEUE_SLOTS = 1000;
/** On each queue. Temporal limits how many may wait at once, and the SDK's ten would use that up with few hosts. */
const POLLS = 2;

export interface PollerOptions {
  readonly server: Server;
  readonly pool: string;
  readonly name: string;
  readonly capacity: number;
  /** The built `workflows.ts`. */
  readonly workflows: string;
  /** Answers Temporal through the attempt. The slot is in use until this resolves. */
  readonly job: (order: unknown, attempt: Attempt) => Promise<void>;
  readonly call: (call: unknown) => Promise<Part>;
  readonly log: (message: string, details?: object) => void;
}

export interface Pollers {
  /** Rejects if Temporal turns the worker away for good. */
  readonly running: Promise<unknown>;
  /** Takes no more jobs from the pool. Calls are still answered. */
  stopTaking(): void;
  close(): Promise<void>;
}

/** Finds out what is wrong before the SDK does, whose words for it are a Rust error's. */
export async function knock(server: Server, pool: string): Promise<void> {
  const connection = new Connection(server);
  const request = { namespace: server.namespace, taskQueue: { name: queuesOf(pool).workflows } };
  try {
    await connection.ask((service) => service.describeTaskQueue(request));
  } catch (error) {
    const [status, at] = [statusOf(error), `Temporal at ${server.address}`];
    if (status === STATUS.invalid)
      throw new AgentctlError("config.invalid", `${at} refused: ${reasonOf(error)}. Check --namespace.`);
    if (status === STATUS.denied || status === STATUS.unauthenticated)
      throw new AgentctlError("access.denied", `${at} refused: ${reasonOf(error)}. Check the API key.`);
    throw new AgentctlError(
      "remote.unreachable",
      `${at} cannot be reached (${reasonOf(error)}). Check the address and the TLS flags.`,
    );
  } finally {
    await connection.close();
  }
}

export async function startPollers({
  server,
  pool,
  name,
  capacity,
  workflows,
  job,
  call,
  log,
}: PollerOptions): Promise<Pollers> {
  const sdk = load("@temporalio/worker");
  const require = requireAsWorker();
  const { activityInfo, CompleteAsyncError } = require("@temporalio/activity") as typeof import("@temporalio/activity");
  sdk.Runtime.install({
    logger: new sdk.DefaultLogger("WARN", ({ message, meta }) =>
      log(`Temporal: ${message}`, { cause: meta?.error && reasonOf(meta.error) }),
    ),
    telemetryOptions: { logging: { filter: { core: "WARN" }, forward: {} } },
    shutdownSignals: [],
  });
  const own = new Connection(server, name);
  const connection = await sdk.NativeConnection.connect(connectionOptions(server));
  const activities = {
    call,
    async job(order: unknown): Promise<never> {
      await job(order, new Attempt(own, activityInfo()));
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
  const workers = [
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
          resolve: { ...config.resolve, modules: [...config.resolve!.modules!, beside] },
        }),
      },
    }),
  ];
  const running = Promise.all(workers.map((worker) => worker.run()));
  const stop = (worker: Worker): void => (worker.getState() === "RUNNING" ? worker.shutdown() : undefined);
  return {
    running,
    stopTaking: () => stop(taker),
    async close() {
      workers.forEach(stop);
      await running;
      await Promise.all([connection.close(), own.close()]);
    },
  };
}
