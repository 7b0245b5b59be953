// A folder of dependencies can be a link, and a write through a copy of that would reach the user's files.
import { basename, join, relative } from "node:path";
import { liesIn, realPathOf } from "../relocation/move.ts";
import { kindOf } from "./project-files.ts";

const MARKS = ["pyvenv.cfg", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"];

/** Whether a folder of a checkout is reached through no link. */
export const isRealFolder = (top: string, folder: string): boolean =>
  realPathOf(join(top, folder)) === join(top, folder);

export const isLinkOutOf = (top: string, path: string): boolean =>
  kindOf(top, path) === "link" && !liesIn(top, realPathOf(join(top, path)) ?? "/");

/** Where such a link leads, if it is dependencies there too. An agent could have made it to have a private folder copied. */
export function linkedOutside(top: string, path: string): string | undefined {
  const real = isLinkOutOf(top, path) ? realPathOf(join(top, path)) : undefined;
  if (real === undefined || liesIn(real, top)) return undefined;
  return basename(real) === "node_modules" || MARKS.some((name) => kindOf(real, name)) ? real : undefined;
}

/** In a checkout of ours an agent may have made any link, so none that leaves it is followed. */
export function isFollowed(top: string, place: string, state: string): boolean {
  const path = relative(top, place);
  if (!isLinkOutOf(top, path)) return kindOf(place) !== undefined;
  return !liesIn(state, top) && linkedOutside(top, path) !== undefined;
}
