// Git compares times by the second. A file system keeps them more finely, and no program can set back the time of a change.
import { lstatSync, readdirSync } from "node:fs";
import { stat, utimes } from "node:fs/promises";
import { setImmediate } from "node:timers/promises";
import { type GitPath, onDisk } from "./paths.ts";
import { isPrivateFile, type Permissions } from "./permissions.ts";

/** Other work gets its turn after so many files. */
const FILES_PER_SLICE = 1000;

/** The time that a change in this folder's file system would get now. */
export async function changeTimeIn(folder: string): Promise<number> {
  await utimes(folder, new Date(), new Date());
  return (await stat(folder)).ctimeMs;
}

/** Undefined if a file or folder of the checkout has changed at that time or later, but for git's own. */
export async function permissionsIfUnchangedSince(top: string, time: number): Promise<Permissions | undefined> {
  const [paths, permissions] = [["."], [] as [GitPath, number][]];
  try {
    for (const [count, path] of paths.entries()) {
      if (count % FILES_PER_SLICE === FILES_PER_SLICE - 1) await setImmediate();
      const stats = lstatSync(onDisk(top, path));
      if (stats.ctimeMs >= time) return undefined;
      if (isPrivateFile(stats)) permissions.push([path.slice("./".length), stats.mode & 0o777]);
      for (const name of stats.isDirectory() ? readdirSync(onDisk(top, path), "latin1") : [])
        if (name !== ".git") paths.push(`${path}/${name}`);
    }
    return permissions;
  } catch {
    return undefined;
  }
}
