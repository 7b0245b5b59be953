import { type Change, differs, type Edit, editsOf, type Version } from "./changes.ts";
import { type Labels, mergeFavouring, mergeFile, type Sides } from "./merge-file.ts";
import { type GitPath, inBatches, shownPath } from "./paths.ts";
import { type Present, readPresent } from "./present-files.ts";
import type { Store } from "./store.ts";

/** Each may take several processes of git. */
export const MERGES_AT_ONCE = 8;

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

export interface MergeOptions {
  readonly labels?: Labels;
  /** Text that conflicts gets both sides. */
  readonly markers?: boolean;
  /** The side that wins each other conflict. */
  readonly favour?: "ours" | "theirs";
  /** A file that is to be renamed and is missing is a conflict. Otherwise it comes back under its new name. */
  readonly renamesNeedTheirFile?: boolean;
}

/** A renamed file takes with it what has changed in it meanwhile. */
function mergesFor(change: Edit & Pick<Change, "from">, versionAt: (path: GitPath) => Version): [GitPath, Sides][] {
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
  changes: readonly (Edit & Pick<Change, "from">)[],
  { labels, markers, favour, renamesNeedTheirFile }: MergeOptions = {},
): Promise<MergePlan> {
  const present = await readPresent(store, top, editsOf(changes));
  const versionAt = (path: GitPath): Version => present.get(path)!.version;
  const conflicts: Conflict[] = [];
  async function editFor([path, sides]: [GitPath, Sides]): Promise<Edit> {
    const [before, merged] = [versionAt(path), await mergeFile(store, sides, labels)];
    if (merged.conflict === undefined) return { path, before, after: merged.version };
    const marked = merged.marked !== undefined;
    if (favour && !(marked && markers)) return { path, before, after: await mergeFavouring(store, sides, favour) };
    conflicts.push({ path, why: merged.conflict, marked });
    return { path, before, after: marked ? merged.marked! : before };
  }
  const lacksItsFile = ({ from, path }: (typeof changes)[number]): boolean =>
    renamesNeedTheirFile === true && favour !== "theirs" && from !== undefined && !versionAt(from) && !versionAt(path);
  for (const { from } of favour ? [] : changes.filter(lacksItsFile))
    conflicts.push({ path: from!, why: "to be renamed, but missing here", marked: false });
  const merges = changes.flatMap((change) => (lacksItsFile(change) ? [] : mergesFor(change, versionAt)));
  const edits = (await inBatches(merges, editFor, store.caller.signal, MERGES_AT_ONCE)).filter(differs);

  const deleted = new Set(edits.filter(({ after }) => !after).map(({ path }) => path));
  const obstaclesTo = ({ path, after }: Edit): GitPath[] =>
    after ? present.get(path)!.inTheWay.filter((other) => !deleted.has(other)) : [];
  const { blocked = [], free = [] } = Object.groupBy(edits, (edit) =>
    obstaclesTo(edit).length > 0 ? "blocked" : "free",
  );
  if (favour === "theirs" && blocked.length > 0) {
    const obstacles = [...new Set(blocked.flatMap(obstaclesTo))].map((path) => ({ path }));
    const found = await readPresent(store, top, obstacles);
    const removals = obstacles
      .map((edit) => ({ ...edit, before: found.get(edit.path)!.version, after: null }))
      .filter(differs);
    return { edits: [...removals, ...edits], conflicts, present: new Map([...found, ...present]) };
  }
  for (const edit of favour ? [] : blocked)
    conflicts.push({ path: edit.path, why: `${shownPath(obstaclesTo(edit)[0]!)} is in the way`, marked: false });
  return { edits: free, conflicts: conflicts.sort((a, b) => (a.path < b.path ? -1 : 1)), present };
}

/** The changes of several turns as one. What changed in a file between two turns is not theirs, and is taken out. */
export async function foldEdits(store: Store, turns: readonly (readonly Change[])[]): Promise<Edit[]> {
  const folded = new Map<GitPath, Edit>();
  for (const edit of turns.flatMap(editsOf)) {
    const earlier = folded.get(edit.path) ?? { before: edit.before, after: edit.before };
    const without = await mergeFile(store, { base: earlier.after, ours: edit.before, theirs: earlier.before });
    folded.set(edit.path, { ...edit, before: without.conflict === undefined ? without.version : earlier.before });
  }
  return [...folded.values()].filter(differs);
}
