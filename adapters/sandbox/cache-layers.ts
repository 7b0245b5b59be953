// A sandbox's cache is the user's, with folders of ours laid over it. Only the topmost is written.
import { hash } from "node:crypto";
import { existsSync, mkdirSync } from "node:fs";
import { chmod, lstat, mkdir, readdir, rename } from "node:fs/promises";
import { basename, join } from "node:path";
import { removeFolder } from "../files/remove-folder.ts";

/** Each layer is a folder with an entry for each cache. */
export interface CacheLayers {
  /** No other process that runs may have it. */
  readonly written: string;
  /** From the lowest up. */
  readonly read: readonly string[];
  /** For a system with no overlays: the one layer that the set-up, the agent and the check share. */
  readonly shared: string;
}

const WORK = ".work";

export const inLayer = (layer: string, cache: string): string =>
  join(layer, `${basename(cache)}-${hash("sha256", cache).slice(0, 8)}`);

export function madeIn(layer: string, cache: string): string {
  mkdirSync(inLayer(layer, cache), { recursive: true, mode: 0o700 });
  return inLayer(layer, cache);
}

/** Bubblewrap's arguments. The user's own is left out if the path may not be followed. */
export function overlayArgs({ written, read }: CacheLayers, cache: string, hasUsers: boolean): string[] {
  const sources = [...(hasUsers ? [cache] : []), ...read.map((layer) => inLayer(layer, cache)).filter(existsSync)];
  const upper = madeIn(written, cache);
  if (sources.length === 0) return ["--bind", upper, cache];
  return [
    ...sources.flatMap((source) => ["--overlay-src", source]),
    "--overlay",
    upper,
    madeIn(join(written, WORK), cache),
    cache,
  ];
}

/** By renames, so that a sandbox which reads the other layer meanwhile finds no half of a file. */
async function moveInto(from: string, to: string): Promise<void> {
  await chmod(from, 0o700);
  for (const entry of await readdir(from, { withFileTypes: true })) {
    const [source, target] = [join(from, entry.name), join(to, entry.name)];
    // A device marks a file that was deleted.
    if (entry.name === WORK || entry.isCharacterDevice()) continue;
    const isThere = (await lstat(target).catch(() => undefined))?.isDirectory();
    if (!entry.isDirectory()) await (isThere || rename(source, target));
    else if (isThere !== false) await mkdir(target, { recursive: true }).then(() => moveInto(source, target));
  }
}

/** Go and the kernel both leave folders that their owner may not change. */
async function unlock(folder: string): Promise<void> {
  await chmod(folder, 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory()) await unlock(join(folder, entry.name));
}

export async function removeLayers(folder: string): Promise<void> {
  if (!existsSync(folder)) return;
  await unlock(folder);
  await removeFolder(folder);
}

/** Call once the processes that wrote the layer are gone. */
export async function mergeLayer(layer: string, into: string): Promise<void> {
  if (!existsSync(layer)) return;
  await mkdir(into, { recursive: true, mode: 0o700 });
  await moveInto(layer, into);
  await removeLayers(layer);
}
