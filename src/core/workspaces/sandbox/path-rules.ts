import { isAbsolute } from "node:path";
import { wayTo } from "../../../../adapters/files/links-on-the-way.ts";
import {
  type Access,
  covers,
  isVisible,
  overlay,
  type PathRule,
  type PathRules,
  ruleFor,
  type RuleReason,
} from "../../../../machines/domain/sandbox.ts";
import { realPathIfUsable } from "../../policy/paths.ts";

type Paths = readonly (string | undefined)[];

/** For the real paths of these, which need not exist. */
export function rulesAt(paths: Paths, access: Access, why: RuleReason): PathRule[] {
  return paths.flatMap((given) => {
    const path = given !== undefined && isAbsolute(given) ? realPathIfUsable(given, "/") : undefined;
    return path === undefined ? [] : [{ path, access, why }];
  });
}

/** Makes the links by which these paths reach their real places. */
export function linksTo(paths: Paths, why: RuleReason): PathRule[] {
  const links = paths.flatMap((path) => (path !== undefined && isAbsolute(path) && wayTo(path)?.links) || []);
  return links.map(([path, link]) => ({ path, access: "read", why, link }));
}

/** Adds those of the rules whose places are out of sight only because nothing has shown them. */
export function showing(rules: PathRules, wanted: PathRules): PathRules {
  const isUnseen = ({ path }: PathRule): boolean => {
    const rule = ruleFor(rules, path);
    const isClosed = rule.cache || rule.why === "hide" || rule.why === "keys" || rule.path === path;
    return !isVisible(rule) && !isClosed;
  };
  return overlay(rules, wanted.filter(isUnseen));
}

export interface Bounds {
  /** Where an agent may have put a link, and so chosen what it is shown. */
  readonly writable: readonly string[];
  /** Folders that must not show for lying in what is shown: the home, and the project with those beside it. */
  readonly closed: readonly string[];
}

/** Rules to read what these paths lead to, with the links on the way. */
export function toRead(paths: Paths, why: RuleReason, { writable, closed }: Bounds): PathRule[] {
  return [...new Set(paths)].flatMap((given) => {
    const way = given !== undefined && isAbsolute(given) ? wayTo(given) : undefined;
    if (!way || closed.some((folder) => covers(way.real, folder))) return [];
    if (way.links.some(([place]) => writable.some((folder) => covers(folder, place)))) return [];
    const links = way.links.map(([path, link]): PathRule => ({ path, access: "read", why, link }));
    return [...links, { path: way.real, access: "read", why }];
  });
}
