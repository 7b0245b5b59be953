import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";

/** From the checkouts that a worktree or a clone stands in for, to that one. All of these are real paths. */
export interface Move {
  /** The one that it was made from, and then those that this stands in for in turn. */
  readonly origins: readonly string[];
  readonly to: string;
  /** Our state folder and the user's home, either of which may lie in an origin. */
  readonly state: string;
  readonly home: string | undefined;
}

/** A path that leads into an origin. */
export interface Led {
  /** The same place in the new checkout. */
  readonly twin: string;
  /** So many characters of the path lead into the origin, and `start` takes their place. */
  readonly length: number;
  readonly start: string;
}

export const SEPARATORS = process.platform === "win32" ? /[\\/]/g : /\//g;

export const leavesFolder = (way: string): boolean => way === ".." || way.startsWith(`..${sep}`) || isAbsolute(way);
export const liesIn = (folder: string, path: string): boolean => !leavesFolder(relative(folder, path));

export function realPathOf(path: string): string | undefined {
  try {
    return existsSync(path) ? realpathSync.native(path) : undefined;
  } catch {
    return undefined;
  }
}

/** Undefined unless this absolute path, however it is spelled, names a part of the project in an origin. */
export function lead({ origins, to, state, home }: Move, path: string): Led | undefined {
  const ends = [...path.matchAll(SEPARATORS)].map(({ index }) => index).filter((index) => index > 0);
  for (const length of [...ends, path.length]) {
    const real = realPathOf(path.slice(0, length));
    if (real === undefined) return undefined;
    const whole = join(real, path.slice(length));
    const holds = (origin: string): boolean =>
      liesIn(origin, real) && liesIn(origin, whole) && liesIn(state, whole) === liesIn(state, origin);
    const origin = origins.find(holds);
    if (origin === undefined) continue;
    const led = { twin: join(to, relative(origin, whole)), length, start: join(to, relative(origin, real)) };
    // Most of a home that is a checkout is no project: settings, toolchains, and whatever git ignores.
    const isHome = home !== undefined && liesIn(origin, home) && liesIn(home, whole);
    return isHome && (relative(home, whole).startsWith(".") || !existsSync(led.twin)) ? undefined : led;
  }
  return undefined;
}
