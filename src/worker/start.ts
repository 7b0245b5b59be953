import { mkdirSync, realpathSync } from "node:fs";
import { requireInstalled } from "../../adapters/temporal/packages.ts";
import { knock, type Pollers, startPollers } from "../../adapters/temporal/pollers.ts";
import { AgentctlError, errorOf, messageOf } from "../../machines/domain/failure.ts";
import { orchestratorOver } from "../api/client.ts";
import type { AgentConfig, Duration } from "../api/orchestrator.ts";
import { describeAgents, findAgent } from "../core/config/agents.ts";
import { checkConfig } from "../core/config/file.ts";
import { type AgentEntry, type Config, loadConfig } from "../core/config/load.ts";
import { realDirectory } from "../core/requests/directory.ts";
import { serve } from "../core/requests/serve.ts";
import { Secrets } from "../core/secrets/secrets.ts";
import { serverOf } from "../core/secrets/temporal.ts";
import { clonesFolder } from "../home.ts";
import { ownFile } from "../programs.ts";
import type { Destination } from "../socket/reach.ts";
import { Desk } from "./desk.ts";
import { Places } from "./places.ts";
import { takeSeat } from "./seat.ts";

export interface WorkerOptions extends Destination {
  readonly address: string;
  readonly pool: string;
  readonly capacity: number;
  /** Without any, those of the config's agent with this address and pool serve. */
  readonly access: Pick<AgentConfig, "namespace" | "tls" | "ca" | "credential">;
  readonly agents: readonly string[] | undefined;
  readonly directories: readonly string[];
  /** For how long an unused conversation and its clone are kept. */
  readonly keep: Duration;
  readonly drain: AbortSignal;
  readonly say: (text: string) => void;
}

function entryFor({ address, pool, access }: WorkerOptions, config: Config): AgentEntry {
  const worker = { protocol: "temporal", address, pool, ...access };
  const flagged = checkConfig({ agents: { worker } }, () => "Check the flags").agents!.worker!;
  if (Object.values(access).some((value) => value !== undefined)) return flagged;
  return Object.values(config.agents).find((entry) => entry.address === address && entry.pool === pool) ?? flagged;
}

/** By default no pool's agents: a tree that waited for its own pool could fill it with waiting. */
function agentsFor({ agents: named }: WorkerOptions, config: Config, base: string): readonly string[] {
  if (named) return named.map((name) => findAgent(config, name).name);
  const found = describeAgents(config, process.env, base).filter(
    ({ installed, protocol }) => installed && protocol !== "temporal",
  );
  return [...found.map(({ name }) => name), "demo"];
}

/** Serves a pool until it has drained. */
export async function work(options: WorkerOptions): Promise<void> {
  const { home, configFile, pool, capacity, drain, say } = options;
  requireInstalled("A worker", "@temporalio/client", "@temporalio/worker");
  const directories = options.directories.map(realDirectory);
  const base = directories[0]!;
  const config = loadConfig({ file: home.configFile, inline: {} }, configFile ?? null, base);
  const [entry, granted] = [entryFor(options, config), agentsFor(options, config, base)];
  if (capacity > config.limits.maxChildren)
    throw new AgentctlError(
      "usage.invalid",
      `A capacity of ${capacity} needs more agents than limits.maxChildren (${config.limits.maxChildren}) allows. Raise that in the config.`,
    );
  await knock(serverOf("The worker", entry, process.env, new Secrets()), pool);

  const { daemon, state, name } = await takeSeat(home, pool);
  try {
    const {
      interpreter,
      secrets,
      options: { log },
    } = daemon.supervisor;
    const server = serverOf("The worker", entry, process.env, secrets);
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([variable]) => variable !== entry.credential?.env),
    );
    mkdirSync(clonesFolder(state), { recursive: true, mode: 0o700 });
    const grant = {
      agents: granted,
      directories: [...directories, realpathSync.native(clonesFolder(state))],
      worker: true,
    } as const;
    const backend = serve(daemon.supervisor, { env, configFile, grant });
    const agents = orchestratorOver(backend, { base, env });
    const shop = { name, agents, backend, interpreter, env, base, say: (text: string) => say(secrets.hide(text)) };

    const drained = Promise.withResolvers<void>();
    const desk = new Desk(agents, backend);
    const places = new Places(shop, capacity, {
      tidy: () =>
        void agents
          .gc({ olderThan: options.keep })
          .catch((error: unknown) => log("Could not tidy up", { cause: messageOf(error) })),
      stopTaking: () => pollers.stopTaking(),
      exit: drained.resolve,
    });
    const pollers: Pollers = await startPollers({
      server,
      pool,
      name,
      capacity,
      workflows: ownFile("#workflows"),
      job: (order, attempt) => places.take(order, attempt),
      call: (call) => desk.call(call),
      log,
    });
    say(`${name} serves the pool ${pool}, ${capacity} at a time. SIGTERM drains it.`);
    say(`Agents: ${granted.join(", ")}. Approval mode: at most ${config.approve}.`);
    say(`Directories: ${directories.join(", ")}. Its own AGENTCTL_HOME: ${state}`);
    const startDraining = (): void => {
      say(`Draining: ${places.actor.snapshot.context.busy} at work. Another signal stops them at once.`);
      places.actor.send({ type: "drain" });
    };
    if (drain.aborted) startDraining();
    drain.addEventListener("abort", startDraining);

    await Promise.race([
      drained.promise,
      pollers.running.catch((error: unknown) => {
        throw new AgentctlError(
          "remote.unreachable",
          `Temporal no longer lets this worker poll (${secrets.hide(messageOf(error))}), so its jobs were stopped.`,
        );
      }),
      daemon.stopped.then((fault) => {
        throw errorOf(fault ?? { code: "internal.error", message: `${state} was removed, so the worker has stopped.` });
      }),
    ]);
    await pollers.close();
  } finally {
    daemon.stop();
    await daemon.stopped;
  }
}
