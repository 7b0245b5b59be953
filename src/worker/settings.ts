import { requireInstalled } from "../../adapters/temporal/packages.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { AgentConfig, Duration } from "../api/orchestrator.ts";
import type { AgentEntry } from "../core/config/agent-entry.ts";
import { describeAgents, findAgent } from "../core/config/agents.ts";
import { validateConfig } from "../core/config/file.ts";
import { type Config, loadConfig } from "../core/config/load.ts";
import { realDirectory } from "../core/policy/directory.ts";
import type { Destination } from "../socket/reach.ts";

export interface WorkerOptions extends Destination {
  readonly address: string;
  readonly pool: string;
  readonly capacity: number;
  /** Without any, those of the config's agent with this address and pool serve. */
  readonly access: Pick<AgentConfig, "namespace" | "tls" | "ca" | "credential">;
  readonly agents: readonly string[] | undefined;
  readonly directories: readonly string[];
  /** Every job is confined. */
  readonly sandbox: boolean;
  /** For how long an unused conversation and its clone are kept. */
  readonly keep: Duration;
  readonly say: (text: string) => void;
}

export interface WorkerSettings {
  readonly config: Config;
  /** How to reach Temporal. */
  readonly entry: AgentEntry;
  readonly agents: readonly string[];
  readonly directories: readonly string[];
  readonly base: string;
  readonly sandbox: boolean;
}

function entryFor({ address, pool, access }: WorkerOptions, config: Config): AgentEntry {
  const worker = { protocol: "temporal", address, pool, ...access };
  const flagged = validateConfig({ agents: { worker } }, () => "Check the flags").agents?.worker as AgentEntry;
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

/** Reads what the flags and the config come to, or throws what is wrong with them. */
export function settingsOf(options: WorkerOptions): WorkerSettings {
  const { home, configFile, capacity } = options;
  requireInstalled("A worker", "@temporalio/client", "@temporalio/worker");
  const directories = options.directories.map(realDirectory);
  const [base = process.cwd()] = directories;
  const config = loadConfig({ file: home.configFile, inline: {} }, configFile ?? null, base);
  const [entry, agents] = [entryFor(options, config), agentsFor(options, config, base)];
  if (capacity > config.limits.maxChildren)
    throw new AgentctlError(
      "usage.invalid",
      `A capacity of ${capacity} needs more agents than limits.maxChildren (${config.limits.maxChildren}) allows. Raise that in the config.`,
    );
  return { config, entry, agents, directories, base, sandbox: options.sandbox };
}
