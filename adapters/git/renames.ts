// Git sees no rename in a file that has grown to twice its size. A merge that went by that would bring the file's old lines as new ones.
import { contentsOf } from "./blobs.ts";
import { type Change, changesOf, compareTrees, type Edit, isPlainFile, isSubmodule, treesOf } from "./changes.ts";
import { tellingLinesOf } from "./kept-part.ts";
import type { GitPath } from "./paths.ts";
import type { Store } from "./store.ts";

/** With each deleted text as renamed if a new file has at least half of its lines. */
export async function withGrownRenames(store: Store, changes: readonly Change[]): Promise<readonly Change[]> {
  const gone = changes.filter(({ before, after, removed }) => !after && isPlainFile(before) && removed);
  const come = changes.filter(({ before, after, added }) => !before && isPlainFile(after) && added);
  if (gone.length === 0 || come.length === 0) return changes;
  const renames: Change[] = [];
  for (const change of await compareTrees(store, ...(await treesOf(store, [...gone, ...come])), ["-M1%"])) {
    if (change.from === undefined) continue;
    const [old, now] = (await contentsOf(store, [change.before, change.after])).map(tellingLinesOf);
    if (old!.size > 0 && 2 * old!.intersection(now!).size >= old!.size) renames.push(change);
  }
  const paired = new Set(renames.flatMap(({ from, path }) => [from, path]));
  return [...changes.filter(({ path }) => !paired.has(path)), ...renames];
}

/** The new names that these edits give to any of `paths`. A partial clone may lack the content that would tell. */
export async function newNamesOf(store: Store, edits: readonly Edit[], paths: readonly GitPath[]) {
  const wanted = new Set(paths);
  const files = edits.filter((edit) => !isSubmodule(edit));
  const [deleted, added] = [
    files.filter(({ path, after }) => !after && wanted.has(path)),
    files.filter(({ before }) => !before),
  ];
  const changes = await changesOf(store, deleted.length > 0 && added.length > 0 ? [...deleted, ...added] : [])
    .then((found) => withGrownRenames(store, found))
    .catch(() => []);
  return new Map(changes.flatMap(({ from, path }) => (from === undefined ? [] : [[from, path] as const])));
}
