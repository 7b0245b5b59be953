// The policy that a job has, and that bounds its children's. What its own agent needs comes on top, and is not inherited.
import { delimiter, dirname, isAbsolute, join, relative } from "node:path";
import { PRESETS } from "../../../adapters/agents/presets/index.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import {
  type Access,
  covers,
  intersect,
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  restrict,
  type RuleReason,
  ruleFor,
  type SandboxPolicy,
} from "../../../machines/domain/sandbox.ts";
import { findHome } from "../../home.ts";
import { installation } from "../../programs.ts";
import type { Config } from "../config/load.ts";
import { locatePlugin } from "../config/plugins.ts";
import { GOVERNING_NAMES } from "../policy/governing.ts";
import { realPathIfUsable } from "../policy/paths.ts";
import { type GitFolders, gitRules, nestedRepositoriesIn } from "./git-rules.ts";
import { fromConfig, homeOf, type ListedPaths } from "./listed-paths.ts";
import * as places from "./places.ts";

/** Where a job works. */
export interface Workplace {
  /** What it may write: its directory, or all of its worktree or clone. */
  readonly folder: string;
  readonly cwd: string;
  readonly git: GitFolders | undefined;
  /** Set if agentctl has made the checkout for this job's conversation, or for another that its parent has started. */
  readonly made?: { readonly origin: string | undefined; readonly branch: string | undefined };
}

export interface PolicySources {
  readonly workplace: Workplace;
  readonly root: string;
  readonly env: Environment;
  readonly config: Config;
  readonly listed: ListedPaths;
  /** The supervisor's own folders. */
  readonly ownFolders: readonly string[];
  /** The names of the agent's settings in a project. */
  readonly projectSettings: readonly string[];
  readonly parent: SandboxPolicy | undefined;
}

export function rulesAt(paths: readonly (string | undefined)[], access: Access, why: RuleReason): PathRule[] {
  return paths.flatMap((given) => {
    const path = given !== undefined && isAbsolute(given) ? realPathIfUsable(given, "/") : undefined;
    return path === undefined ? [] : [{ path, access, why }];
  });
}

/** Shows again what lies in a private folder and is needed. A package brings those that are installed beside it. */
export function showing(rules: PathRules, paths: readonly (string | undefined)[]): PathRules {
  const needed = rulesAt(paths, "read", "system")
    .map((rule) => ({ ...rule, path: rule.path.replace(/(?<=\/node_modules)\/.*/s, "") }))
    .filter(({ path }) => ruleFor(rules, path).access === "private" && ruleFor(rules, path).path !== path);
  return overlay(rules, needed);
}

function systemRules({ workplace, root, env }: PolicySources): PathRules {
  const base = overlay(
    [{ path: "/", access: "read", why: "system" }],
    rulesAt(places.PRIVATE_FOLDERS, "private", "temporary"),
  );
  const programs = [installation, process.execPath, ...(env.PATH?.split(delimiter) ?? [])];
  return showing(base, [homeOf(env), findCheckout(root) ?? root, workplace.git?.common, ...programs]);
}

function keyRules({ workplace, env, config }: PolicySources): PathRule[] {
  const homes = Object.values(PRESETS).flatMap(({ sandbox }) =>
    [env, { HOME: env.HOME }].flatMap((one) => sandbox.homes({ cwd: workplace.cwd, env: one }).map(({ path }) => path)),
  );
  const ofAgents = Object.values(config.agents).flatMap(({ credential, sandbox }) => [
    credential?.file,
    ...(sandbox?.state ?? []),
  ]);
  const paths = [
    ...places.KEYS_IN_HOME.map((name) => join(homeOf(env), name)),
    ...places.KEYS_OF_SYSTEM,
    ...places.KEY_VARIABLES.flatMap((name) => env[name]?.replace(/^unix:\/\//, "").split(delimiter) ?? []),
    ...ofAgents.map((path) => path && fromConfig(path, env, "/")),
    ...homes,
  ];
  return rulesAt(paths, "hidden", "keys").filter(({ path }) => !covers(path, homeOf(env)));
}

function ownRules({ env, ownFolders }: PolicySources): PathRule[] {
  const usual = [".config", ".local/state"].map((name) => join(homeOf(env), name, "agentctl"));
  const { configFile, state } = findHome(env);
  return rulesAt([...ownFolders, ...usual, dirname(configFile), state], "hidden", "agentctl");
}

/** A link is guarded along with what it leads to. */
function guarding(limit: PathRule): PathRule[] {
  const [real] = rulesAt([limit.path], limit.access, limit.why);
  return real?.path === limit.path ? [limit] : [{ ...limit, placeholder: undefined }, ...(real ? [real] : [])];
}

function settingsRules({ workplace, projectSettings }: PolicySources, others: readonly string[]): PathRule[] {
  const { folder, cwd, git } = workplace;
  const reserved = [...places.RESERVED_NAMES, ...projectSettings];
  return [...new Set([folder, cwd, ...others])]
    .flatMap((place) =>
      GOVERNING_NAMES.map((name): PathRule => {
        const placeholder = (place === folder || place === cwd) && reserved.includes(name) ? "folder" : undefined;
        return { path: join(place, name), access: "read", why: name === ".git" ? "git" : "settings", placeholder };
      }),
    )
    .filter(({ path }) => path !== git?.gitDir);
}

/** What is hidden in a checkout is hidden in its worktrees too. */
function hiddenInCopy(rules: PathRules, { folder, made }: Workplace): PathRule[] {
  const origin = made?.origin;
  if (origin === undefined) return [];
  return rules
    .filter(({ path, access, why }) => access === "hidden" && why !== "agentctl" && covers(origin, path))
    .flatMap(({ path, why }) => guarding({ path: join(folder, relative(origin, path)), access: "hidden", why }));
}

/** The code that the supervisor loads, and its config. */
function ownCode({ config }: PolicySources): PathRule[] {
  const plugins = config.plugins.flatMap(({ name, from, state }) =>
    state === "loaded" ? locatePlugin(name, from) : [],
  );
  const programs = ["bin", "dist"].map((name) => join(installation, name));
  return rulesAt([config.file ?? undefined, ...programs, ...plugins], "read", "agentctl");
}

/** What any job with this config may do, wherever it works. */
function sharedRules(sources: PolicySources): PathRules {
  const { read, write } = sources.listed;
  const usual = restrict(systemRules(sources), keyRules(sources));
  const shown = rulesAt(read, "read", "read").filter(({ path }) => !isVisible(ruleFor(usual, path)));
  return restrict(overlay(usual, [...shown, ...rulesAt(write, "write", "write")]), ownRules(sources));
}

/** Reads files, so never call it within a step. The mode is yet to be applied. */
export function jobPolicyOf(sources: PolicySources): SandboxPolicy {
  const { workplace, env, config, listed, parent } = sources;
  const { folder, git, made } = workplace;
  const { grants = [], limits = [] } = git ? gitRules(git, made?.branch) : {};
  const own: PathRule[] = [{ path: folder, access: "write", why: "directory" }, ...grants];
  const shared = sharedRules(sources);
  const repository = rulesAt([made?.origin, git?.common, findCheckout(folder)], "read", "system").filter(
    ({ path }) => !isVisible(ruleFor(shared, path)),
  );
  const guarded = [
    ...limits,
    ...(made ? [] : nestedRepositoriesIn(folder)),
    ...settingsRules(sources, [homeOf(env), ...rulesAt(listed.write, "write", "write").map(({ path }) => path)]),
    ...ownCode(sources),
  ];
  const wanted = restrict(overlay(shared, [...repository, ...own]), [
    ...guarded.flatMap(guarding),
    ...rulesAt(listed.hide, "hidden", "hide"),
  ]);
  const bound = parent && (made ? overlay(parent.paths, own) : parent.paths);
  const paths = bound ? intersect(wanted, bound) : wanted;
  return {
    paths: restrict(paths, hiddenInCopy(paths, workplace)),
    hosts: config.sandbox.hosts.filter((host) => parent?.hosts.includes(host) ?? true),
  };
}
