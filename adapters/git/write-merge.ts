import {
  type BigIntStats,
  chmodSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmdirSync,
} from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { messageOf } from "../../machines/domain/failure.ts";
import { type Edit, withIndexOf } from "./changes.ts";
import type { MergePlan } from "./merge.ts";
import { foldersAbove, type GitPath, onDisk, shownPath } from "./paths.ts";
import { type Permissions, permissionsLike } from "./permissions.ts";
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

  make({ path, after }: Edit, old: BigIntStats | undefined, bits: number | undefined): void {
    const [target, draft] = [onDisk(this.#top, path), onDisk(this.#staging, `new/${path}`)];
    const aside = onDisk(this.#staging, `old-${this.#waysBack.length}`);
    const isAsRead = (file: Buffer): boolean => stampOf(look(file)) === stampOf(old);
    const like = old?.isFile() ? Number(old.mode) : bits;
    if (after && like !== undefined && look(draft)!.isFile()) chmodSync(draft, permissionsLike(like, after.mode));
    if (old && !isAsRead(target)) throw new ChangedMeanwhile(path);
    if (old && after && this.#replace(draft, target, aside)) {
      if (!isAsRead(aside)) throw new ChangedMeanwhile(path);
      return;
    }
    if (old) this.#rename(target, aside);
    if (old && !isAsRead(aside)) throw new ChangedMeanwhile(path);
    if (!after) return;
    for (const folder of foldersAbove(path)) this.#makeFolder(folder);
    if (look(target)?.isDirectory()) this.#removeEmptyTree(path);
    if (look(target)) throw new ChangedMeanwhile(path);
    this.#rename(draft, target);
  }

  /** At no moment is the file missing. False where the file system has no hard links. */
  #replace(draft: Buffer, target: Buffer, aside: Buffer): boolean {
    if (!look(target)?.isFile()) return false;
    try {
      linkSync(target, aside);
    } catch {
      return false;
    }
    renameSync(draft, target);
    this.#waysBack.push(() => renameSync(aside, target));
    return true;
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

export function removeEmptiedFolders(top: string, path: GitPath): void {
  try {
    for (const folder of foldersAbove(path).toReversed()) rmdirSync(onDisk(top, folder));
  } catch {
    // The folder has other files.
  }
}

export interface WriteOrder {
  readonly top: string;
  /** A folder to make and to remove. It lies in the checkout, since a rename cannot cross file systems. */
  readonly staging: string;
  /** For the files that are not there yet. */
  readonly permissions: Permissions;
}

/** Makes all of a plan's edits or none. The new files are written in full before the first one takes its place. */
export async function writeMerge(store: Store, order: WriteOrder, { edits, present }: MergePlan): Promise<void> {
  if (edits.length === 0) return;
  const [{ top, staging }, permissions] = [order, new Map(order.permissions)];
  await mkdir(staging, { mode: 0o700 });
  const moves = new Moves(top, staging);
  const { deletions = [], writes = [] } = Object.groupBy(edits, ({ after }) => (after ? "writes" : "deletions"));
  try {
    await writeFile(join(staging, ".gitignore"), "*\n");
    const workTree = join(staging, "new");
    await mkdir(workTree);
    await withIndexOf(store, writes, "after", (index) => store.read(["checkout-index", "--all"], { workTree, index }));
    for (const [count, edit] of [...deletions, ...writes].entries()) {
      if (count % FILES_PER_SLICE === FILES_PER_SLICE - 1) await setImmediate();
      moves.make(edit, present.get(edit.path)!.stats, permissions.get(edit.path));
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
