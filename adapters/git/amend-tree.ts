import type { Version } from "./changes.ts";
import { indexInfoOf } from "./index-entries.ts";
import { type GitPath, joinRecords } from "./paths.ts";
import type { Store } from "./store.ts";

/** A tree like this one, but for these files. Of two versions for a path, the later counts. */
export function amendTree(store: Store, tree: string, files: Iterable<readonly [GitPath, Version]>): Promise<string> {
  const format = store.format();
  // Removals go first, since a file may take the place of a folder.
  const { removals = [], others = [] } = Object.groupBy(new Map(files), ([, version]) =>
    version ? "others" : "removals",
  );
  const entries = [...removals, ...others].map(([path, version]) => indexInfoOf({ format }, path, version));
  if (entries.length === 0) return Promise.resolve(tree);
  return store.withScratch(async (index) => {
    await store.read(["read-tree", tree], { index });
    await store.write(["update-index", "-z", "--index-info"], { index, input: joinRecords(entries) });
    return store.writeTree(index);
  });
}
