// A checkout of one snapshot, for a check or a reviewer. No agent works there.
import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import type { GitCaller } from "../../../../adapters/git/git.ts";
import { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { type Contents, writeRepository } from "../../../../adapters/git/own-repository.ts";
import { type GitPath, inBatches, onDisk, splitRecords } from "../../../../adapters/git/paths.ts";
import type { Repository } from "../../../../adapters/git/repository.ts";
import { removeFolder, Store } from "../../../../adapters/git/store.ts";
import { type Environment } from "../../../../adapters/process/which.ts";
import { type Move, realPathOf } from "../../../../adapters/relocation/move.ts";
import { planRelocation, relocate } from "../../../../adapters/relocation/relocate.ts";

export interface Copy {
  readonly path: string;
  /** The checkout that it stands in for, and the user's own, if that is another. Paths into any of them lead to the copy. */
  readonly of: string;
  readonly origins: readonly string[];
  /** The folders of git that have the content of its files. */
  readonly lenders: readonly string[];
  /** Its `.git` is as the user's would be after an apply: at their commit, with the work uncommitted. */
  readonly repository: Omit<Contents, "withKeys"> &
    Pick<Repository, "settings"> & { readonly commit: string | undefined };
}

export const copiesIn = (state: string): string => join(state, "copies");

/** It has the workspace's name, which is how Docker Compose and its like know a project. */
export const copyOfWorkspace = ({ path }: { readonly path: string }): string =>
  join(copiesIn(dirname(dirname(path))), basename(path));

/** For one that goes as soon as it has served. */
export const passingCopyIn = (state: string, top: string): string =>
  join(copiesIn(state), `${basename(top)}-${randomBytes(3).toString("hex")}`);

const storeFolderOf = (path: string): string => `${path}.store`;

export const storeOfCopy = ({ path, lenders, repository }: Copy, caller: GitCaller): Promise<Store> =>
  new Store(storeFolderOf(path), caller, lenders).create(repository.format);

export const recordsOfCopy = (path: string): Store => new Store(storeFolderOf(path), { env: {} });

export function moveToCopy({ path, of, origins }: Copy, env: Environment): Move {
  const home = realPathOf(env.HOME ?? env.USERPROFILE ?? "");
  return { origins: [...origins, of], to: path, state: dirname(dirname(path)), home };
}

/** Whatever ran there may have written its `.git`, so that is made anew. */
async function makeRepository(store: Store, { path: top, repository }: Copy): Promise<void> {
  const [gitDir, { commit, format, settings }] = [join(top, ".git"), repository];
  await removeFolder(gitDir);
  writeRepository(gitDir, { ...repository, withKeys: false });
  using git = new OwnConfig(store, { top, gitDir, common: gitDir, format, settings });
  if (commit !== undefined) await git.read(["read-tree", commit]);
}

/** All that is in the copy beside its snapshot. A folder that has nothing of that ends in a slash. */
export const othersIn = async (store: Store, { path }: Copy): Promise<GitPath[]> =>
  splitRecords(await store.read(["ls-files", "-z", "--others", "--directory"], { workTree: path }));

export const removeFromCopy = ({ path }: Copy, paths: readonly GitPath[]): Promise<unknown> =>
  inBatches(paths, (one) => removeFolder(onDisk(path, one.replace(/\/$/, ""))), undefined, 8);

/** Gives the copy the files of a tree, and touches only those that differ. Returns each as `MODE OBJECT STAGE\tPATH`. */
export async function fillCopy(store: Store, copy: Copy, tree: string): Promise<string[]> {
  const workTree = copy.path;
  await mkdir(workTree, { recursive: true, mode: 0o700 });
  // One use of a copy follows another, so a lock is what a killed git has left.
  await removeFolder(store.path("index.lock"));
  async function checkOut(): Promise<string[]> {
    await store.read(["-c", "checkout.workers=0", "read-tree", "--reset", "-u", tree], { workTree });
    return splitRecords(await store.read(["ls-files", "-z", "--stage"]));
  }
  const [checkedOut, made] = await Promise.allSettled([checkOut(), makeRepository(store, copy)]);
  if (checkedOut.status === "rejected") throw checkedOut.reason;
  if (made.status === "rejected") throw made.reason;
  const pathsOf = (entries: readonly string[] = []) => entries.map((entry) => entry.slice(entry.indexOf("\t") + 1));
  const { links, files } = Object.groupBy(checkedOut.value, (entry) => (entry.startsWith("12") ? "links" : "files"));
  const entries = { links: pathsOf(links), files: pathsOf(files) };
  const move = moveToCopy(copy, store.caller.env);
  await relocate(workTree, await planRelocation(move, entries, (path) => onDisk(workTree, path)));
  return checkedOut.value;
}

export async function removeCopy(path: string): Promise<void> {
  // The store goes first, since it vouches for the set-up.
  for (const folder of [storeFolderOf(path), path]) await removeFolder(folder);
}
