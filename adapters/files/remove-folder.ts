import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { lstat, opendir, rm, unlink } from "node:fs/promises";
import { sep } from "node:path";

const FILES_AT_ONCE = 16;

/** A character for each byte, since a name need not be UTF-8. */
const bytesOf = (path: string): Buffer => Buffer.from(path, "latin1");
const ignore = (): void => {};

async function removeEntries(folder: string): Promise<void> {
  const unlinking: Promise<void>[] = [];
  for await (const entry of await opendir(bytesOf(folder), { encoding: "latin1" })) {
    const path = folder + sep + entry.name;
    if (entry.isDirectory()) await removeFolder(bytesOf(path)).catch(ignore);
    else unlinking.push(unlink(bytesOf(path)).catch(ignore));
    if (unlinking.length === FILES_AT_ONCE) await Promise.all(unlinking.splice(0));
  }
  await Promise.all(unlinking);
}

/**
 * Removes whatever is at the path, and follows no link. Node's `rm` alone starts on every file at once, which holds up
 * the event loop and all other work on files. Here it only takes what is left, and says why if it cannot.
 */
export async function removeFolder(path: string | Buffer): Promise<void> {
  const stats = await lstat(path).catch(ignore);
  if (stats?.isDirectory()) await removeEntries(Buffer.from(path).toString("latin1")).catch(ignore);
  await rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** The same for a checkout, whose many files are worth a process: the system's `rm` is several times as fast. */
export async function removeLargeFolder(path: string): Promise<void> {
  if (process.platform !== "win32" && existsSync(path))
    await new Promise((resolve) => execFile("/bin/rm", ["-rf", "--", path], { env: {}, cwd: "/" }, resolve));
  await removeFolder(path);
}
