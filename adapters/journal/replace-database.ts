import { close, closeSync, existsSync, fsyncSync, openSync, realpathSync, renameSync } from "node:fs";
import { dirname } from "node:path";

const IS_WINDOWS = process.platform === "win32";

function sync(path: string, flags: string): void {
  const descriptor = openSync(path, flags);
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/**
 * For a database that this process has closed. False if another program is connected to it, which would go on with the old
 * file and the new file's log.
 */
export function replaceDatabase(path: string, draft: string): boolean {
  const file = realpathSync(path);
  sync(draft, "r+");
  // The last connection to close deletes the log.
  if (existsSync(`${file}-wal`)) return false;
  // Freeing a large file takes long, so that is left to a close in the background.
  const old = IS_WINDOWS ? undefined : openSync(file, "r");
  try {
    renameSync(draft, file);
  } catch {
    // As on Windows while any program has the file open, or where the file is a mount.
    if (old !== undefined) closeSync(old);
    return false;
  }
  if (old === undefined) return true;
  try {
    // Before the new file has a log, which a power cut must not leave beside the old one.
    sync(dirname(file), "r");
  } finally {
    close(old, () => {});
  }
  return true;
}
