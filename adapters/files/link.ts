import { linkSync, lstatSync, rmSync, statSync, symlinkSync } from "node:fs";

/** On Windows a symbolic link needs a right that most users lack. A junction and a hard link do not. */
export function ensureLink(target: string, path: string): void {
  const present = lstatSync(path, { throwIfNoEntry: false, bigint: true });
  if (process.platform !== "win32") return present ? undefined : symlinkSync(target, path);
  const wanted = statSync(target, { bigint: true });
  if (wanted.isDirectory()) return present ? undefined : symlinkSync(target, path, "junction");
  // A hard link keeps the old content of a file that has been replaced.
  if (present && (present.ino === wanted.ino || present.mtimeNs > wanted.mtimeNs)) return;
  rmSync(path, { force: true });
  linkSync(target, path);
}
