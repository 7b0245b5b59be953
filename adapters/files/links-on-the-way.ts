import { lstatSync, readlinkSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";

const MAX_LINKS = 40;

export interface Way {
  readonly real: string;
  /** The real place and the target of each link that the path passes through. */
  readonly links: readonly (readonly [place: string, target: string])[];
}

/** Follows an absolute POSIX path part by part. Undefined if it leads to nothing. */
export function wayTo(path: string): Way | undefined {
  const [ahead, links] = [path.split("/").reverse(), [] as [string, string][]];
  let real = "/";
  try {
    for (let part = ahead.pop(); part !== undefined; part = ahead.pop()) {
      if (part === "" || part === ".") continue;
      const next = part === ".." ? dirname(real) : join(real, part);
      const stats = lstatSync(next, { throwIfNoEntry: false });
      if (!stats || links.length > MAX_LINKS) return undefined;
      const target = stats.isSymbolicLink() ? readlinkSync(next) : undefined;
      if (target !== undefined) links.push([next, target]);
      ahead.push(...(target?.split("/").reverse() ?? []));
      real = target === undefined ? next : isAbsolute(target) ? "/" : real;
    }
  } catch {
    return undefined;
  }
  return { real, links };
}
