// A report or a cache that a check leaves in a worktree is no part of the agent's work.
import { type Change, editsOf, isSame, type Version } from "../../../adapters/git/changes.ts";
import type { GitPath } from "../../../adapters/git/paths.ts";
import { compareSnapshots, type Difference, type Snapshot } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";

const CHECK_FILES = "check-files";

/** The files that a check has made, each as a check last left it. */
const checkFilesIn = async (store: Store): Promise<Map<GitPath, Version>> =>
  new Map(await store.load<[GitPath, Version][]>(CHECK_FILES));

/** Takes the snapshots from either side of a check, and returns the files that are new. */
export async function noteCheckFiles(store: Store, from: Snapshot, to: Snapshot): Promise<GitPath[]> {
  const [known, { changes }] = await Promise.all([checkFilesIn(store), compareSnapshots(store, from, to)]);
  const own = changes.filter(({ path, before, after }) => after && isSame(before, before && (known.get(path) ?? null)));
  if (own.length > 0) await store.save(CHECK_FILES, [...known, ...own.map(({ path, after }) => [path, after])]);
  return own.filter(({ before }) => !before).map(({ path }) => path);
}

/** The same for a set-up that comes after an agent's turn. A file that the agent has changed stays its work. */
export async function noteSetUpFiles(store: Store, base: Snapshot, from: Snapshot, to: Snapshot): Promise<void> {
  const [known, work, made] = await Promise.all([
    checkFilesIn(store),
    workBetween(store, base, from),
    compareSnapshots(store, from, to),
  ]);
  const agents = new Set(editsOf(work.changes).map(({ path }) => path));
  const own = editsOf(made.changes).filter(({ path }) => !agents.has(path));
  if (own.length > 0) await store.save(CHECK_FILES, [...known, ...own.map(({ path, after }) => [path, after])]);
}

/** The difference without those files, unless someone has changed them since. */
export async function workBetween(store: Store, from: Snapshot, to: Snapshot): Promise<Difference> {
  const [known, difference] = await Promise.all([checkFilesIn(store), compareSnapshots(store, from, to)]);
  const isWork = ({ path, after }: Change): boolean => !known.has(path) || !isSame(known.get(path)!, after);
  return { ...difference, changes: difference.changes.filter(isWork) };
}
