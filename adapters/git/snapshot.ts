import { type Change, changesOf, compareTrees, type Edit, editsOf } from "./changes.ts";
import { type GitPath, within } from "./paths.ts";
import type { Permissions } from "./permissions.ts";
import type { Store } from "./store.ts";

/** A checkout's files at one moment. */
export interface Snapshot {
  readonly tree: string;
  /** Files and folders that were there, and that the tree lacks. */
  readonly ignored: readonly GitPath[];
  /** The same for files that were too large or unreadable, each with the time of its last change. */
  readonly skipped: readonly (readonly [GitPath, number])[];
  readonly takenAt: number;
  /** Of all its files, if taking it has shown them. */
  readonly permissions?: Permissions;
}

export interface Difference {
  readonly changes: readonly Change[];
  /** Files that may have changed, but that one of the snapshots lacks. */
  readonly leftOut: readonly GitPath[];
}

const lackedBy = ({ ignored, skipped }: Snapshot) => within([...ignored, ...skipped.map(([path]) => path)]);

/** A file that only begins or ceases to be ignored is not added or deleted, or an undo would delete the user's `.env`. */
export async function compareSnapshots(store: Store, from: Snapshot, to: Snapshot): Promise<Difference> {
  const all = await compareTrees(store, from.tree, to.tree);
  const [lackedBefore, lackedAfter] = [lackedBy(from), lackedBy(to)];
  const isUnknown = ({ path, before, after }: Edit): boolean =>
    (before === null && lackedBefore(path)) || (after === null && lackedAfter(path));
  const edits = editsOf(all);
  const unknown = edits.filter(isUnknown).map(({ path }) => path);
  const [skippedBefore, skippedAfter] = [new Map(from.skipped), new Map(to.skipped)];
  const skipped = [...skippedBefore.keys(), ...skippedAfter.keys()].filter(
    (path) => skippedBefore.get(path) !== skippedAfter.get(path),
  );
  const known = edits.filter((edit) => !isUnknown(edit));
  return {
    changes: unknown.length === 0 ? all : await changesOf(store, known),
    leftOut: [...new Set([...unknown, ...skipped])],
  };
}
