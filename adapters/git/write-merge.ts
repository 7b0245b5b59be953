import { type BigIntStats, chmodSync, lstatSync, mkdirSync, readdirSync, renameSync, rmdirSync } from "node:fs";
import { mkdir, mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../machines/domain/failure.ts";
import { type Edit, withIndexOf } from "./changes.ts";
import type { MergePlan } from "./merge.ts";
import { foldersAbove, type GitPath, onDisk, shownPath } from "./paths.ts";
import { removeFolder, type Store } from "./store.ts";

/** Other work gets its turn after so many files. */
const FILES_PER_SLICE = 100;

export class ChangedMeanwhile extends Error {
  readonly path: GitPath;

  constructor(path: GitPath) {
    super(`${shownPath(path)} changed just now`);
    this.path = path;
  }
}

const look = (file: Buffer): BigIntStats | undefined => lstatSync(file, { bigint: true, throwIfNoEntry: false });
const stampOf = (stats: BigIntStats | undefined): string => [stats?.ino, stats?.size, stats?.mtimeNs].join();

/** Renames and folders, each of which can be taken back. An old file is moved aside, and so kept until the end. */
class Moves {
  readonly #top: string;
  readonly #staging: string;
  readonly #waysBack: (() => void)[] = [];

  constructor(top: string, staging: string) {
    this.#top = top;
    this.#staging = staging;
  }

  make({ path, after }: Edit, old: BigIntStats | undefined): void {
    const target = onDisk(this.#top, path);
    if (old) {
      const aside = onDisk(this.#staging, `old-${this.#waysBack.length}`);
      if (look(target)) this.#rename(target, aside);
      if (stampOf(look(aside)) !== stampOf(old)) throw new ChangedMeanwhile(path);
    }
    if (!after) return;
    for (const folder of foldersAbove(path)) this.#makeFolder(folder);
    if (look(target)?.isDirectory()) this.#removeEmptyTree(path);
    if (look(target)) throw new ChangedMeanwhile(path);
    const draft = onDisk(this.#staging, `new/${path}`);
    if (old?.isFile() && look(draft)!.isFile()) chmodSync(draft, permissionsLike(Number(old.mode), after.mode));
    this.#rename(draft, target);
  }

  takeBack(): void {
    for (const wayBack of this.#waysBack.toReversed()) wayBack();
  }

  #rename(from: Buffer, to: Buffer): void {
    renameSync(from, to);
    this.#waysBack.push(() => renameSync(to, from));
  }

  #makeFolder(path: GitPath): void {
    const folder = onDisk(this.#top, path);
    const stats = look(folder);
    if (stats?.isDirectory()) return;
    if (stats) throw new ChangedMeanwhile(path);
    mkdirSync(folder);
    this.#waysBack.push(() => rmdirSync(folder));
  }

  #removeEmptyTree(path: GitPath): void {
    const folder = onDisk(this.#top, path);
    for (const name of readdirSync(folder, "latin1")) this.#removeEmptyTree(`${path}/${name}`);
    rmdirSync(folder);
    this.#waysBack.push(() => mkdirSync(folder));
  }
}

/** Git knows only whether a file can be run. A private file stays private. */
function permissionsLike(old: number, mode: string): number {
  if (mode !== "100755") return old & 0o666;
  return old & 0o100 ? old & 0o777 : (old & 0o777) | ((old & 0o444) >> 2);
}

function removeEmptiedFolders(top: string, path: GitPath): void {
  try {
    for (const folder of foldersAbove(path).toReversed()) rmdirSync(onDisk(top, folder));
  } catch {
    // The folder has other files.
  }
}

/** Makes all of a plan's edits or none. The new files are written in full before the first one takes its place. */
export async function writeMerge(store: Store, top: string, { edits, present }: MergePlan): Promise<void> {
  if (edits.length === 0) return;
  // In the checkout, since a rename cannot cross file systems.
  const staging = await mkdtemp(join(top, ".agentctl-"));
  const moves = new Moves(top, staging);
  const { deletions = [], writes = [] } = Object.groupBy(edits, ({ after }) => (after ? "writes" : "deletions"));
  try {
    await writeFile(join(staging, ".gitignore"), "*\n");
    const workTree = join(staging, "new");
    await mkdir(workTree);
    await withIndexOf(store, writes, "after", (index) => store.read(["checkout-index", "--all"], { workTree, index }));
    for (const [count, edit] of [...deletions, ...writes].entries()) {
      if (count % FILES_PER_SLICE === FILES_PER_SLICE - 1) await setImmediate();
      moves.make(edit, present.get(edit.path)!.stats);
    }
  } catch (error) {
    try {
      moves.takeBack();
    } catch (cause) {
      const message = `${messageOf(error)}, and not all could be put back (${messageOf(cause)}). The old files are in ${staging}`;
      throw new Error(message, { cause });
    }
    await removeFolder(staging);
    throw error;
  }
  await removeFolder(staging);
  for (const { path } of deletions) removeEmptiedFolders(top, path);
}
