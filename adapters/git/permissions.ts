// Git knows only whether a file can be run. A file that others could not read must not come back readable.
import { lstatSync, type Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { type GitPath, onDisk } from "./paths.ts";

/** The bits of the files that not everyone may read. */
export type Permissions = readonly (readonly [GitPath, number])[];

/** Other work gets its turn after so many files. */
const FILES_PER_SLICE = 1000;

export const isPrivateFile = (stats: Stats): boolean => stats.isFile() && (stats.mode & 0o044) !== 0o044;

export async function permissionsOf(top: string, paths: readonly GitPath[]): Promise<Permissions> {
  const found: [GitPath, number][] = [];
  for (const [count, path] of paths.entries()) {
    if (count % FILES_PER_SLICE === FILES_PER_SLICE - 1) await setImmediate();
    const stats = lstatSync(onDisk(top, path), { throwIfNoEntry: false });
    if (stats && isPrivateFile(stats)) found.push([path, stats.mode & 0o777]);
  }
  return found;
}

/** `mode` is git's. */
export function permissionsLike(old: number, mode: string): number {
  if (mode !== "100755") return old & 0o666;
  return old & 0o100 ? old & 0o777 : (old & 0o777) | ((old & 0o444) >> 2);
}
