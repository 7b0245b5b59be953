/** From least to most. A `private` folder is an empty one of the sandbox's own, which ends with it. */
export const ACCESSES = ["hidden", "private", "read", "write"] as const;
export type Access = (typeof ACCESSES)[number];

/** Why a rule is there. `write`, `read` and `hide` are the config's keys. */
export const RULE_REASONS = [
  "system",
  "temporary",
  "home",
  "toolchain",
  "cache",
  "checkout",
  "ignored",
  "directory",
  "mode",
  "git",
  "settings",
  "keys",
  "agentctl",
  "agent",
  "write",
  "read",
  "hide",
] as const;
export type RuleReason = (typeof RULE_REASONS)[number];

/** For a real path and all below it, but for what a deeper rule covers. */
export interface PathRule {
  readonly path: string;
  readonly access: Access;
  readonly why: RuleReason;
  /** What to put there if nothing is, since only what exists can be mounted: a folder, or a file with this text. */
  readonly placeholder?: "folder" | { readonly text: string };
  /** The folder takes new entries, which end with the sandbox. It starts without those that match these patterns. */
  readonly scratch?: readonly string[];
  /** With `scratch`: the name of a JSON file in it that the agent may replace for good. */
  readonly signIn?: string;
  /** The path is a link with this target, on the way to something that shows. */
  readonly link?: string;
  /** In a hidden folder: each entry of this other folder has a link of its name. */
  readonly leadsTo?: string;
  /** A private folder that starts with what the real one holds, and outlasts the sandbox. */
  readonly cache?: true;
}

/** In the order of their depth, beginning with `/`. */
export type PathRules = readonly PathRule[];

/** Each is `name:port`. */
export interface Registries {
  readonly hosts: readonly string[];
  /** Those on this machine's loopback, to which only GET and HEAD are passed on. */
  readonly local: readonly string[];
}

export interface SandboxPolicy {
  readonly paths: PathRules;
  /** Each is `name`, `*.name` or `name:port`. */
  readonly hosts: readonly string[];
  /** The hosts of the project's packages, for a set-up and for an agent that may write. */
  readonly registries?: Registries;
  /** In place of `paths`, for a set-up that may read the checkout from which its worktree was made. */
  readonly pathsOfSetUp?: PathRules;
  /** Patterns of the variables that the user has added to the usual ones. */
  readonly env?: readonly string[];
}

export const covers = (folder: string, path: string): boolean =>
  path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");

const indexes = new WeakMap<PathRules, ReadonlyMap<string, PathRule>>();

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/")) || "/";

export function ruleFor(rules: PathRules, path: string): PathRule {
  if (!indexes.has(rules)) indexes.set(rules, new Map(rules.map((rule) => [rule.path, rule])));
  const index = indexes.get(rules)!;
  let place = path;
  while (place !== "/" && !index.has(place)) place = folderOf(place);
  return index.get(place)!;
}

/** The rule that would hold if this one were not there. */
export const ruleAbove = (rules: PathRules, { path }: PathRule): PathRule | undefined =>
  path === "/" ? undefined : ruleFor(rules, folderOf(path));

export const isVisible = ({ access }: PathRule): boolean => access === "read" || access === "write";

const rankOf = ({ access }: PathRule): number => ACCESSES.indexOf(access);

/** The rule says more than its access does. */
const isMore = ({ why, scratch, leadsTo, cache }: PathRule): boolean =>
  why === "hide" || (scratch ?? leadsTo ?? cache) !== undefined;

/** Of two rules for one path the later counts. A rule that changes nothing is dropped, but for what the user hides: the folder above it may yet be shown. */
function inOrder(rules: PathRules): PathRules {
  const sorted = [...new Map(rules.map((rule) => [rule.path, rule])).values()].toSorted(
    (a, b) => a.path.length - b.path.length || (a.path < b.path ? -1 : 1),
  );
  return sorted.filter((rule) => {
    const above = ruleAbove(sorted, rule);
    const differs = above?.access !== rule.access || (rule.access === "private" && above.why !== rule.why);
    return differs || isMore(rule) || above.scratch !== undefined;
  });
}

/** The added rules win at their own paths. */
export const overlay = (rules: PathRules, added: PathRules): PathRules => inOrder([...rules, ...added]);

/** At each path, the lesser of the two accesses. */
export function intersect(a: PathRules, b: PathRules): PathRules {
  return inOrder(
    [...a, ...b].map(({ path }) => {
      const [first, second] = [ruleFor(a, path), ruleFor(b, path)];
      const saysMore = second.path === path && (second.placeholder !== undefined || second.why === "hide");
      const lesser = rankOf(second) < rankOf(first) || (rankOf(second) === rankOf(first) && saysMore) ? second : first;
      return lesser.path === path ? lesser : { path, access: lesser.access, why: lesser.why };
    }),
  );
}

/** Takes access away at and below these paths, and gives none. */
export function restrict(rules: PathRules, limits: PathRules): PathRules {
  const unlimited: PathRule = { path: "/", access: "write", why: "system" };
  const byAccess = Object.values(Object.groupBy(limits, ({ access }) => access));
  return byAccess.reduce<PathRules>((rest, alike) => intersect(rest, overlay([unlimited], alike)), rules);
}

export const readOnly = (rules: PathRules): PathRules => restrict(rules, [{ path: "/", access: "read", why: "mode" }]);

export const writableIn = (rules: PathRules): string[] =>
  rules.filter(({ access }) => access === "write").map(({ path }) => path);

/** `host` is without its port. */
export const isLoopback = (host: string): boolean =>
  /^((.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(host);

export function splitHost(entry: string): { readonly host: string; readonly port: number | undefined } {
  const [, host, port] = /^(.*?)(?::(\d+))?$/s.exec(entry)!;
  return { host: host!, port: port === undefined ? undefined : Number(port) };
}
