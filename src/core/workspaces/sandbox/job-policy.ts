// The paths that a job has, and that bound its children's. What its own agent needs comes on top, and is not inherited.
import { dirname, join, relative } from "node:path";
import { PRESETS } from "../../../../adapters/agents/presets/index.ts";
import { DEPENDENCY_FOLDERS } from "../../../../adapters/dependencies/names.ts";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import {
  covers,
  intersect,
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  restrict,
  ruleFor,
} from "../../../../machines/domain/sandbox.ts";
import { findHome } from "../../../home.ts";
import { installation } from "../../../programs.ts";
import type { Config } from "../../config/load.ts";
import { locatePlugin } from "../../config/plugins.ts";
import { GOVERNING_NAMES } from "../../policy/governing.ts";
import { realPath } from "../../policy/paths.ts";
import {
  borrowedObjectsOf,
  type GitFolders,
  type GitOfWorkspace,
  nestedRepositoriesIn,
  usersGitRules,
  workspaceGitRules,
} from "./git-rules.ts";
import { fromConfig, homeOf, type ListedPaths } from "./listed-paths.ts";
import { type Bounds, linksTo, rulesAt, showing, toRead } from "./path-rules.ts";
import * as places from "./places.ts";
import { systemRules } from "./system-rules.ts";

/** In a workspace these are the agent's own, as the repository is. */
const OF_GIT = [".git", ".githooks", ".husky"];

/** Where a job works. */
export interface Workplace {
  /** What it may write: its directory, or all of its worktree or clone. */
  readonly folder: string;
  readonly cwd: string;
  /** It has one of these two if it lies in a checkout: the user's, or one of ours. */
  readonly git?: GitFolders;
  readonly workspace?: GitOfWorkspace;
  /** Set if agentctl has made the checkout for this job's conversation, or for another that its parent has started. */
  readonly made?: { readonly origin: string | undefined };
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
  readonly caches: readonly string[];
  /** In the user's own checkout: the files that git ignores, and that the work can do without. */
  readonly ignored: readonly string[];
  /** Where an agent of the tree may have put a link. */
  readonly writable: readonly string[];
  readonly parent: PathRules | undefined;
  /** The checkout that a worktree was made from shows as it is, and does not lead to the worktree. */
  readonly showsOrigin?: boolean;
}

/** Agents' own folders and the config's credentials, wherever they would show for lying in something else. */
function keyRules({ workplace, env, config }: PolicySources, rules: PathRules): PathRule[] {
  const homes = Object.values(PRESETS).flatMap(({ sandbox }) =>
    [env, { HOME: env.HOME }].flatMap((one) => sandbox.homes({ cwd: workplace.cwd, env: one }).map(({ path }) => path)),
  );
  const ofAgents = Object.values(config.agents).flatMap(({ credential, sandbox }) => [
    credential?.file,
    ...(sandbox?.state ?? []),
  ]);
  const paths = new Set([...ofAgents.map((path) => path && fromConfig(path, env, "/")), ...homes]);
  return rulesAt([...paths], "hidden", "keys").filter(({ path }) => {
    const above = ruleFor(rules, path);
    return isVisible(above) && above.path !== path;
  });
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
  const { folder, cwd, workspace } = workplace;
  const names = workspace ? GOVERNING_NAMES.filter((name) => !OF_GIT.includes(name)) : GOVERNING_NAMES;
  const reserved = [...places.RESERVED_NAMES, ...projectSettings];
  return [...new Set([folder, cwd, ...others])].flatMap((place) =>
    (covers(folder, place) ? names : GOVERNING_NAMES).map((name): PathRule => {
      const placeholder = (place === folder || place === cwd) && reserved.includes(name) ? "folder" : undefined;
      return { path: join(place, name), access: "read", why: name === ".git" ? "git" : "settings", placeholder };
    }),
  );
}

/** What is hidden in a checkout is hidden in its worktrees too. */
function hiddenInCopy(rules: PathRules, { folder, made }: Workplace): PathRule[] {
  const origin = made?.origin;
  if (origin === undefined) return [];
  return rules
    .filter(({ path, why }) => ["hide", "ignored", "keys"].includes(why) && path !== origin && covers(origin, path))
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

/** A job in a worktree finds the worktree under the names of the checkouts that it comes from. Any other reads them. */
function checkoutRules(sources: PolicySources, checkouts: readonly string[], bounds: Bounds): PathRule[] {
  const { workplace, config, showsOrigin } = sources;
  const { folder, git, made } = workplace;
  const repository = git
    ? [...rulesAt([git.common], "read", "git"), ...toRead(borrowedObjectsOf(git), "git", bounds)]
    : [];
  if (made?.origin === undefined) return [...rulesAt(checkouts, "read", "checkout"), ...repository];
  const { origin } = made;
  const ruleOf = (path: string): PathRule =>
    showsOrigin && path === origin
      ? { path, access: "read", why: "checkout" }
      : { path, access: "hidden", why: "checkout", leadsTo: folder };
  // A set-up may link to the dependencies, in place of installing them.
  const linkable = config.worktree.setup === undefined ? [] : DEPENDENCY_FOLDERS.map((name) => join(origin, name));
  return [...checkouts.filter((path) => path !== folder).map(ruleOf), ...toRead(linkable, "checkout", bounds)];
}

/** What the job may do if it has no parent. */
function wantedRules(sources: PolicySources, own: PathRules): PathRules {
  const { workplace, root, env, listed, caches } = sources;
  const { folder, made } = workplace;
  const home = realPath(homeOf(env), "/");
  // A checkout that holds the home, as one of dotfiles does, shows no more than the home does.
  const checkouts = [...new Set([findCheckout(root) ?? root, made?.origin, findCheckout(folder) ?? folder])].flatMap(
    (path) => (path === undefined || covers(path, home) ? [] : path),
  );
  const written = rulesAt(listed.write, "write", "write");
  const bounds = {
    writable: [...checkouts, ...sources.writable, ...written.map(({ path }) => path)].filter(
      (path) => !covers(path, home),
    ),
    closed: [home, ...checkouts.map((path) => dirname(path))],
  };
  const usual = overlay(systemRules(env, checkouts, caches, bounds), checkoutRules(sources, checkouts, bounds));
  const read = rulesAt(listed.read, "read", "read").filter(({ path }) => !isVisible(ruleFor(usual, path)));
  const listedOver = overlay(showing(usual, linksTo([...listed.read, ...listed.write], "read")), [...read, ...written]);
  return overlay(restrict(listedOver, [...ownRules(sources), ...keyRules(sources, listedOver)]), own);
}

/** Reads files, so never call it within a step. The mode is yet to be applied. */
export function jobPathsOf(sources: PolicySources): PathRules {
  const { workplace, listed, ignored, parent } = sources;
  const { folder, git, workspace, made } = workplace;
  const grants = workspace ? workspaceGitRules(workspace) : [];
  const own: PathRule[] = [{ path: folder, access: "write", why: "directory" }, ...grants];
  const guarded = [
    ...(git ? usersGitRules(git) : []),
    ...(workspace ? [] : nestedRepositoriesIn(folder)),
    ...settingsRules(
      sources,
      rulesAt(listed.write, "write", "write").map(({ path }) => path),
    ),
    ...ownCode(sources),
  ];
  const wanted = restrict(wantedRules(sources, own), [
    ...guarded.flatMap(guarding),
    ...ignored.map((path): PathRule => ({ path, access: "hidden", why: "ignored" })),
    ...rulesAt(listed.hide, "hidden", "hide"),
  ]);
  const paths = parent ? intersect(wanted, made ? overlay(parent, own) : parent) : wanted;
  return restrict(paths, hiddenInCopy([...paths, ...(parent ?? [])], workplace));
}
