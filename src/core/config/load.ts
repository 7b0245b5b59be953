import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Protocol } from "../../../adapters/agents/protocols.ts";
import { type ApproveMode, type Limits, tighter } from "../../../machines/vocabulary.ts";
import type { Adapter } from "../../api/adapter.ts";
import { adoptedRules } from "../learning/files.ts";
import { readConfigFile } from "./file.ts";
import type { ConfigFile, Rule } from "./schema.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const PROJECT_FILE = ".agentctl.json";

const DEFAULT_LIMITS: Limits = {
  maxDepth: 3,
  maxJobsPerTree: 50,
  maxChildren: 32,
  timeout: HOUR,
  maxTimeout: 24 * HOUR,
  startTimeout: MINUTE,
  stallTimeout: 10 * MINUTE,
  approvalTimeout: 10 * MINUTE,
  stopGrace: 2000,
  idleTimeout: 10 * MINUTE,
  conversationTimeout: 24 * HOUR,
};

/** An embedder's agent may be code. */
export type AgentEntry = Omit<NonNullable<ConfigFile["agents"]>[string], "protocol"> & {
  readonly protocol?: Protocol;
  readonly adapter?: Adapter;
};
export type InlineConfig = Omit<ConfigFile, "agents"> & { readonly agents?: Readonly<Record<string, AgentEntry>> };

export interface ConfigSource {
  /** The user's own file, which need not exist. */
  readonly file: string | null;
  /** An embedder's settings, which win over any file. */
  readonly inline: InlineConfig;
}

export interface Config {
  /** The file in which to add an agent. */
  readonly file: string | null;
  readonly agents: Readonly<Record<string, AgentEntry>>;
  readonly approve: ApproveMode;
  readonly rules: readonly Rule[];
  readonly limits: Limits;
  /** What the project allows at most, whatever the flags say. */
  readonly ceiling: { readonly approve: ApproveMode; readonly limits: Partial<Limits> };
  readonly notify: ConfigFile["notify"];
  readonly notices: readonly string[];
}

export function tightest(limits: Limits, ...ceilings: Partial<Limits>[]): Limits {
  const names = Object.keys(limits) as (keyof Limits)[];
  const lowest = (name: keyof Limits): number =>
    Math.min(limits[name], ...ceilings.map((ceiling) => ceiling[name] ?? Infinity));
  return Object.fromEntries(names.map((name) => [name, lowest(name)])) as unknown as Limits;
}

function projectFile(folder: string): string | undefined {
  if (existsSync(join(folder, PROJECT_FILE))) return join(folder, PROJECT_FILE);
  return dirname(folder) === folder || existsSync(join(folder, ".git")) ? undefined : projectFile(dirname(folder));
}

/** Read anew for each request, so an edit applies to the next one. `chosen` replaces the user's file and must exist. */
export function loadConfig({ file, inline }: ConfigSource, chosen: string | null, root: string): Config {
  const source = chosen ?? (file !== null && existsSync(file) ? file : null);
  const user = source === null ? {} : readConfigFile(source);
  const approve = inline.approve ?? user.approve ?? "ask";
  const given = [user.limits, inline.limits]
    .flatMap((limits) => Object.entries(limits ?? {}))
    .filter(([, value]) => value !== undefined);
  const limits = { ...DEFAULT_LIMITS, ...Object.fromEntries(given) };

  // Anyone who can commit to the project can write this file, so it may take rights away but never grant them.
  const path = projectFile(root);
  const project = path === undefined ? {} : readConfigFile(path);
  const denials = project.rules?.filter(({ action }) => action === "deny") ?? [];
  const learned = chosen === null && file !== null ? adoptedRules(file, root) : [];
  const ignored = [
    project.agents && "agents",
    project.notify && "notify",
    denials.length < (project.rules?.length ?? 0) && "allow rules",
    project.approve && tighter(project.approve, approve) !== project.approve && "approve",
    ...Object.entries(project.limits ?? {}).map(
      ([name, value]) => value > limits[name as keyof Limits] && `limits.${name}`,
    ),
  ].filter(Boolean);

  return {
    file: chosen ?? file,
    agents: { ...user.agents, ...inline.agents },
    approve,
    rules: [...(user.rules ?? []), ...(inline.rules ?? []), ...denials, ...learned],
    notify: inline.notify ?? user.notify,
    limits,
    ceiling: { approve: project.approve ?? "all", limits: project.limits ?? {} },
    notices:
      ignored.length === 0 ? [] : [`${path} may only tighten settings, so these were ignored: ${ignored.join(", ")}.`],
  };
}
