// What a set-up leaves in a worktree is no part of the agent's work, also if it comes after a turn.
import { type Change, editsOf, isSame, type Version } from "../../../adapters/git/changes.ts";
import type { GitPath } from "../../../adapters/git/paths.ts";
import { compareSnapshots, type Difference, type Snapshot } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";

/** The name is that of the first format. */
const MADE_FILES = "check-files";

/** The files that our commands have made, each as the last of those left it. */
const madeFilesIn = async (store: Store): Promise<Map<GitPath, Version>> =>
  new Map(await store.load<[GitPath, Version][]>(MADE_FILES));

/** Takes the snapshots from either side of a set-up. A file that the agent has changed stays its work. */
export async function noteSetUpFiles(store: Store, base: Snapshot, from: Snapshot, to: Snapshot): Promise<void> {
  const [known, work, made] = await Promise.all([
    madeFilesIn(store),
    workBetween(store, base, from),
    compareSnapshots(store, from, to),
  ]);
  const agents = new Set(editsOf(work.changes).map(({ path }) => path));
  const own = editsOf(made.changes).filter(({ path }) => !agents.has(path));
  if (own.length > 0) await store.save(MADE_FILES, [...known, ...own.map(({ path, after }) => [path, after])]);
}

/** `isAll` says that the two trees differ by nothing else. */
export type Between = Difference & { readonly isAll: boolean };

/** The difference without those files, unless someone has changed them since. */
export async function workBetween(store: Store, from: Snapshot, to: Snapshot): Promise<Between> {
  const [known, difference] = await Promise.all([madeFilesIn(store), compareSnapshots(store, from, to)]);
  const isWork = ({ path, after }: Change): boolean => !known.has(path) || !isSame(known.get(path)!, after);
  const changes = difference.changes.filter(isWork);
  return {
    ...difference,
    changes,
    isAll: changes.length === difference.changes.length && difference.leftOut.length === 0,
  };
}
