import { dirname, join, relative, sep } from "node:path";
import type { GitCaller } from "../git/git.ts";
import { listIgnored } from "../git/list-ignored.ts";
import { type GitPath, shownPath, within } from "../git/paths.ts";
import { liesIn, realPathOf } from "../relocation/move.ts";
import { isFollowed, isLinkOutOf, isRealFolder } from "./linked-folders.ts";
import { DEPENDENCY_FOLDERS, EDITABLE_LEFTOVER, isAmongDependencies } from "./names.ts";
import { isVenv, kindOf } from "./project-files.ts";

export interface Places {
  readonly from: string;
  /** The same as `from`, for a look ahead. */
  readonly top: string;
  readonly state: string;
  /** What git ignores in `from`, if that has just been listed. */
  readonly ignored?: readonly GitPath[];
}

/** The dependencies that `from` has and `top` lacks. All paths are from the top, with slashes. */
export async function findReusable(
  { from, top, state, ignored: listed }: Places,
  projects: readonly string[],
  caller: GitCaller,
): Promise<string[]> {
  const isEnvironment = (path: string): boolean => isVenv(join(from, path));
  const ignored = (listed ?? (await listIgnored(from, caller)))
    .map((path) => shownPath(path).replace(/\/$/, ""))
    .filter((path) => isAmongDependencies(path) || EDITABLE_LEFTOVER.test(path) || isEnvironment(path));
  // `node_modules/` in a `.gitignore` matches no link.
  const links = projects
    .flatMap((folder) => DEPENDENCY_FOLDERS.map((name) => join(folder, name)))
    .filter((path) => isLinkOutOf(from, path));
  // Direnv and tox keep a venv further down in an ignored folder.
  const venv = realPathOf(caller.env.VIRTUAL_ENV ?? "");
  const active = venv && venv !== from && liesIn(from, venv) ? [relative(from, venv)].filter(isEnvironment) : [];
  const hasPlace = (path: string): boolean => isRealFolder(top, dirname(path)) && isRealFolder(from, dirname(path));
  const all = [...[...ignored, ...links].filter(hasPlace), ...active].map((path) => path.replaceAll(sep, "/"));
  const isCovered = within(all);
  return [...new Set(all)].filter((path) => {
    const source = join(from, path);
    const isOurs = liesIn(source, state) || liesIn(state, source) !== liesIn(state, from);
    const isLacking = from === top || kindOf(top, path) === undefined || isLinkOutOf(top, path);
    return isLacking && !isOurs && !isCovered(dirname(path)) && isFollowed(from, source, state);
  });
}
