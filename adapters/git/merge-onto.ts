import { differs, type Edit, editsBetween, isSubmodule } from "./changes.ts";
import { treeWith } from "./history.ts";
import { mergeFile } from "./merge-file.ts";
import type { OwnConfig } from "./own-config.ts";
import { foldersAbove } from "./paths.ts";

/** The tree of `tip` with edits that were made to `base`. Undefined if they conflict, or if one side has renamed what the other has changed. */
export async function mergeOnto(git: OwnConfig, base: string, edits: readonly Edit[], tip: string) {
  const moved = await editsBetween(git, base, tip);
  // Only a checkout can follow a submodule.
  if (moved.some(isSubmodule)) return undefined;
  const atTip = new Map(moved.map(({ path, after }) => [path, after]));
  const merged: Edit[] = [];
  for (const { path, before, after: theirs } of edits) {
    const ours = atTip.has(path) ? atTip.get(path)! : before;
    const result = await mergeFile(git, { base: before, ours, theirs });
    if (result.conflict !== undefined) return undefined;
    merged.push({ path, before: ours, after: result.version });
  }
  const files = new Set([...moved, ...merged].flatMap(({ path, before, after }) => (after && !before ? path : [])));
  if (files.values().some((path) => foldersAbove(path).some((folder) => files.has(folder)))) return undefined;
  const changes = merged.filter(differs);
  return { edits: changes, tree: changes.length > 0 ? await treeWith(git, tip, changes) : undefined };
}
