import { constants } from "node:fs";
import { copyFile, mkdir, readlink, symlink, utimes } from "node:fs/promises";
import { foldersAbove, type GitPath, inBatches, isStorable, onDisk, statsOf } from "./paths.ts";

/**
 * Copies files and links with their times, and leaves alone what is there already. It follows no link on either side.
 * Returns the paths that are folders.
 */
export async function copyFiles(
  from: string,
  to: string,
  paths: readonly GitPath[],
  signal: AbortSignal | undefined,
  onCopied?: (path: GitPath) => void,
): Promise<GitPath[]> {
  const entered = new Map<GitPath, Promise<boolean>>();
  async function enter(folder: GitPath): Promise<boolean> {
    if (!(await statsOf(from, folder))?.isDirectory()) return false;
    return (await statsOf(to, folder))?.isDirectory() ?? mkdir(onDisk(to, folder)).then(() => true);
  }
  async function copy(path: GitPath): Promise<GitPath[]> {
    for (const folder of foldersAbove(path)) {
      if (!entered.has(folder)) entered.set(folder, enter(folder));
      if (!(await entered.get(folder))) return [];
    }
    const stats = await statsOf(from, path);
    if (!stats || !isStorable(stats)) return stats?.isDirectory() ? [path.replace(/\/$/, "")] : [];
    const [source, target] = [onDisk(from, path), onDisk(to, path)];
    try {
      if (stats.isSymbolicLink()) await symlink(await readlink(source, "buffer"), target);
      else await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      if (stats.isFile()) await utimes(target, stats.atime, stats.mtime);
      onCopied?.(path);
    } catch (error) {
      // The user may be at work in the checkout, and have just deleted the file.
      if (!["EEXIST", "ENOENT"].includes((error as NodeJS.ErrnoException).code!)) throw error;
    }
    return [];
  }
  return (await inBatches(paths, copy, signal)).flat();
}
