import { type Change, type Edit, editsOf, isSame, type Version } from "./changes.ts";
import { mergeFile, type Sides } from "./merge-file.ts";
import { type GitPath, shownPath } from "./paths.ts";
import { type Present, readPresent } from "./present-files.ts";
import type { Store } from "./store.ts";

export interface Conflict {
  readonly path: GitPath;
  readonly why: string;
  /** The plan has the file with conflict markers. */
  readonly marked: boolean;
}

export interface MergePlan {
  /** From the checkout as it is. */
  readonly edits: readonly Edit[];
  readonly conflicts: readonly Conflict[];
  readonly present: ReadonlyMap<GitPath, Present>;
}

/** A renamed file takes with it what has changed in it meanwhile. */
function mergesFor(change: Change, versionAt: (path: GitPath) => Version): [GitPath, Sides][] {
  const { path, from, before, after } = change;
  const moved = from !== undefined && !versionAt(path) ? versionAt(from) : null;
  if (!moved)
    return editsOf([change]).map((edit) => [
      edit.path,
      { base: edit.before, ours: versionAt(edit.path), theirs: edit.after },
    ]);
  return [
    [from!, { base: moved, ours: moved, theirs: null }],
    [path, { base: before, ours: moved, theirs: after }],
  ];
}

/** Works out how the checkout would be with these changes, and writes nothing there. */
export async function planMerge(
  store: Store,
  top: string,
  changes: readonly Change[],
  label: string,
): Promise<MergePlan> {
  const present = await readPresent(store, top, editsOf(changes));
  const versionAt = (path: GitPath): Version => present.get(path)!.version;
  const edits: Edit[] = [];
  const conflicts: Conflict[] = [];
  for (const [path, sides] of changes.flatMap((change) => mergesFor(change, versionAt))) {
    const merged = await mergeFile(store, sides, label);
    const after = merged.conflict === undefined ? merged.version : merged.marked;
    if (merged.conflict !== undefined) conflicts.push({ path, why: merged.conflict, marked: after !== undefined });
    if (after !== undefined && !isSame(after, versionAt(path))) edits.push({ path, before: versionAt(path), after });
  }

  const deleted = new Set(edits.filter(({ after }) => !after).map(({ path }) => path));
  for (const { path } of edits.filter(({ after }) => after)) {
    const obstacle = present.get(path)!.inTheWay.find((other) => !deleted.has(other));
    if (obstacle !== undefined) conflicts.push({ path, why: `${shownPath(obstacle)} is in the way`, marked: false });
  }
  return { edits, conflicts, present };
}

/** The changes of several turns as one. What changed in a file between two turns is not theirs, and is taken out. */
export async function foldEdits(store: Store, turns: readonly (readonly Change[])[]): Promise<Edit[]> {
  const folded = new Map<GitPath, Edit>();
  for (const edit of turns.flatMap(editsOf)) {
    const earlier = folded.get(edit.path) ?? { before: edit.before, after: edit.before };
    const without = await mergeFile(store, { base: earlier.after, ours: edit.before, theirs: earlier.before }, "turn");
    folded.set(edit.path, { ...edit, before: without.conflict === undefined ? without.version : earlier.before });
  }
  return [...folded.values()].filter(({ before, after }) => !isSame(before, after));
}
