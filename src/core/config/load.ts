import { lstatSync } from "node:fs";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { isRemote } from "../../../adapters/agents/protocol.ts";
import { PROTOCOLS } from "../../../adapters/agents/protocols.ts";
import { type ApproveMode, tighter } from "../../../machines/domain/approval.ts";
import type { Limits } from "../../../machines/domain/limits.ts";
import { adoptedRules } from "../learning/files.ts";
import type { AgentEntry, InlineConfig } from "./agent-entry.ts";
import { readConfigFile } from "./file.ts";
import { loadPlugin, type Plugin } from "./plugins.ts";
import { findProject, type Project } from "./project.ts";
import { withRoles } from "./roles.ts";
import { type SandboxConfig, sandboxConfigOf, widensSandbox } from "./sandbox.ts";
import type { ConfigFile, Rule } from "./schema.ts";
import { loadVendorRoles, NO_VENDOR_ROLES } from "./vendor-roles.ts";

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

export const DEFAULT_LIMITS: Limits = {
  maxDepth: 3,
  maxJobsPerTree: 50,
  maxChildren: 32,
  timeout: HOUR,
  maxTimeout: 24 * HOUR,
  startTimeout: MINUTE,
  stallTimeout: 10 * MINUTE,
  approvalTimeout: 10 * MINUTE,
  backgroundWait: 10 * MINUTE,
  stopGrace: 2000,
  idleTimeout: 10 * MINUTE,
  conversationTimeout: 24 * HOUR,
};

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
  /** By name, why a role's file has made no agent. */
  readonly refusedRoles: ReadonlyMap<string, string>;
  readonly plugins: readonly Plugin[];
  readonly approve: ApproveMode;
  readonly onLimit: string;
  /** Commands that only read count as reads. */
  readonly readCommands: boolean;
  /** Turns in a shared checkout are recorded. */
  readonly checkpoints: boolean;
  /** For work in a worktree that names no check of its own. */
  readonly check: string | undefined;
  readonly review: string | undefined;
  readonly worktree: {
    readonly copy: readonly string[];
    readonly setup: string | undefined;
    readonly teardown: string | undefined;
  };
  readonly sandbox: SandboxConfig;
  readonly rules: readonly Rule[];
  readonly limits: Limits;
  /** What the project allows at most, whatever the flags say. */
  readonly ceiling: { readonly approve: ApproveMode; readonly limits: Partial<Limits> };
  readonly modelPrices: NonNullable<ConfigFile["modelPrices"]>;
  readonly notify: ConfigFile["notify"];
  readonly notices: readonly string[];
}

export function tightest(limits: Limits, ...ceilings: Partial<Limits>[]): Limits {
  const names = Object.keys(limits) as (keyof Limits)[];
  const lowest = (name: keyof Limits): number =>
    Math.min(limits[name], ...ceilings.map((ceiling) => ceiling[name] ?? Infinity));
  return Object.fromEntries(names.map((name) => [name, lowest(name)])) as unknown as Limits;
}

const given = (...layers: (Partial<Limits> | undefined)[]): Partial<Limits> =>
  Object.fromEntries(
    layers.flatMap((limits) => Object.entries(limits ?? {})).filter(([, value]) => value !== undefined),
  );

/** What an untrusted project asks for in vain. */
function ignoredIn(
  { agents, plugins, notify, modelPrices, rules, ...project }: ConfigFile,
  approve: ApproveMode,
  limits: Limits,
): unknown[] {
  return [
    agents && "agents",
    plugins && "plugins",
    notify && "notify",
    modelPrices && "modelPrices",
    project.check && "check",
    project.review && "review",
    project.worktree?.setup && "worktree.setup",
    project.worktree?.teardown && "worktree.teardown",
    project.onLimit && "onLimit",
    project.checkpoints !== undefined && "checkpoints",
    ...widensSandbox(project.sandbox),
    rules?.some(({ action }) => action === "allow") && "allow rules",
    project.approve && tighter(project.approve, approve) !== project.approve && "approve",
    ...Object.entries(project.limits ?? {}).map(
      ([name, value]) => value > limits[name as keyof Limits] && `limits.${name}`,
    ),
  ].filter(Boolean);
}

function pluginsOf({ file, settings, trust }: Project): Plugin[] {
  const reason = `${file} ${trust === "changed" ? "has changed since it was trusted" : "is not trusted"}. See \`agentctl trust --dry-run\`.`;
  return (settings.plugins ?? []).map((name) =>
    trust === "trusted" ? loadPlugin(name, file) : { name, from: file, state: "untrusted", reason, agents: {} },
  );
}

const namesNoProgram = ({ command, protocol, extends: base }: AgentEntry): boolean =>
  command === undefined && base === undefined && !(protocol && isRemote(PROTOCOLS[protocol]));

/** A plugin's agents are presets: an entry of the same name extends one. */
function withPresets(plugins: readonly Plugin[], entries: Config["agents"]): Config["agents"] {
  const agents = new Map(plugins.flatMap((plugin) => Object.entries(plugin.agents)));
  for (const [name, entry] of Object.entries(entries)) {
    if (namesNoProgram(entry) && agents.has(name)) agents.set(name, { ...agents.get(name), ...entry });
    // Otherwise the entry extends an agent of a plugin that did not load.
    else if (!namesNoProgram(entry) || Object.hasOwn(PRESETS, name)) agents.set(name, entry);
  }
  return Object.fromEntries(agents);
}

/** A `chosen` config has none of the user's permissions, but what they have forbidden stays so. */
export const learnedRules = (file: string, chosen: string | null, root: string): Rule[] =>
  adoptedRules(file, root).filter(({ action }) => chosen === null || action === "deny");

/** Read anew for each request, so an edit applies to the next one. `chosen` replaces the user's file and must exist. */
export function loadConfig({ file, inline }: ConfigSource, chosen: string | null, root: string): Config {
  const source = chosen ?? (file !== null && lstatSync(file, { throwIfNoEntry: false }) ? file : null);
  const user = source === null ? {} : readConfigFile(source);
  // Anyone who can commit to the project can write its file. Until it is trusted, it may only take rights away.
  const found = findProject(file, root);
  const project = found?.settings ?? {};
  const trusted = found?.trust === "trusted" ? project : undefined;

  const approve = inline.approve ?? trusted?.approve ?? user.approve ?? "ask";
  const limits = { ...DEFAULT_LIMITS, ...given(user.limits, trusted?.limits, inline.limits) };
  const projectRules = project.rules?.filter(({ action }) => trusted || action === "deny") ?? [];
  const learned = file === null ? [] : learnedRules(file, chosen, root);
  const plugins = [
    ...(user.plugins ?? []).map((name) => loadPlugin(name, source!)),
    ...(found ? pluginsOf(found) : []),
  ];
  const configured = withPresets(plugins, { ...user.agents, ...trusted?.agents, ...inline.agents });
  const roles = file === null ? NO_VENDOR_ROLES : loadVendorRoles(file, root, found, configured);
  const ignored = trusted ? [] : ignoredIn(project, approve, limits);
  const notices = [
    ignored.length > 0 &&
      `${found!.file} may only tighten settings, so these were ignored: ${ignored.join(", ")}. ${found!.trust === "changed" ? "It has changed since it was trusted. " : ""}\`agentctl trust\` lets it do more.`,
    ...plugins.map(({ name, state, reason }) => state === "failed" && `The plugin ${name} did not load: ${reason}`),
    ...roles.notices,
  ];

  return {
    file: chosen ?? file,
    agents: withRoles({ ...configured, ...roles.entries }, source ?? "The config"),
    refusedRoles: roles.refused,
    plugins,
    approve,
    onLimit: inline.onLimit ?? trusted?.onLimit ?? user.onLimit ?? "fail",
    readCommands:
      (inline.readCommands ?? trusted?.readCommands ?? user.readCommands ?? true) && project.readCommands !== false,
    checkpoints: inline.checkpoints ?? trusted?.checkpoints ?? user.checkpoints ?? true,
    check: inline.check ?? trusted?.check ?? user.check,
    review: inline.review ?? trusted?.review ?? user.review,
    worktree: {
      // A list of files to copy can do no more than `.worktreeinclude`, which needs no trust.
      copy: [user, project, inline].flatMap(({ worktree }) => worktree?.copy ?? []),
      setup: inline.worktree?.setup ?? trusted?.worktree?.setup ?? user.worktree?.setup,
      teardown: inline.worktree?.teardown ?? trusted?.worktree?.teardown ?? user.worktree?.teardown,
    },
    sandbox: sandboxConfigOf(user, found, inline),
    rules: [...(user.rules ?? []), ...(inline.rules ?? []), ...projectRules, ...learned],
    modelPrices: { ...user.modelPrices, ...trusted?.modelPrices, ...inline.modelPrices },
    notify: inline.notify ?? trusted?.notify ?? user.notify,
    limits,
    ceiling: { approve: project.approve ?? "all", limits: project.limits ?? {} },
    notices: notices.filter((notice) => notice !== false),
  };
}
