import { isUtf8 } from "node:buffer";
import { type Change, editsOf, treesOf } from "./changes.ts";
import { bytesOf } from "./paths.ts";
import type { Store } from "./store.ts";

const sectionsOf = (patch: Buffer): string[] => patch.toString("latin1").split(/(?<=\n)(?=diff --git )/);

/** What `git apply` takes. It is UTF-8 throughout, since JSON can carry no other bytes. */
export async function patchOf(store: Store, changes: readonly Change[], maxBytes: number): Promise<string> {
  if (changes.length === 0) return "";
  const trees = await treesOf(store, editsOf(changes));
  const diff = (setting: string): Promise<Buffer> =>
    store.read(["-c", setting, "diff-tree", "-r", "-M", "--patch", "--binary", ...trees], { maxBytes });
  const patch = await diff("core.quotePath=false");
  if (isUtf8(patch)) return patch.toString();
  // A binary file's part of a patch is ASCII.
  const ascii = sectionsOf(await diff("diff.default.binary=true"));
  return sectionsOf(patch)
    .map((section, index) => (isUtf8(bytesOf(section)) ? bytesOf(section).toString() : ascii[index]!))
    .join("");
}
