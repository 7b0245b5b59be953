import { stat } from "node:fs/promises";
import { type Change, editsOf, treesOf } from "./changes.ts";
import { OutputTooLarge } from "./git.ts";
import { PatchFile } from "./patch-file.ts";
import type { Store } from "./store.ts";

/** What `git apply` takes, in small pieces. It is UTF-8 throughout, since JSON can carry no other bytes. */
export async function* piecesOfPatch(
  store: Store,
  changes: readonly Change[],
  maxBytes = Infinity,
): AsyncGenerator<string> {
  if (changes.length === 0) return;
  const trees = await treesOf(store, editsOf(changes));
  const diff = (setting: string): Promise<PatchFile> =>
    store.withScratch(async (path) => {
      await store.read(["-c", setting, "diff-tree", "-r", "-M", "--patch", "--binary", `--output=${path}`, ...trees]);
      if ((await stat(path)).size > maxBytes) throw new OutputTooLarge();
      return PatchFile.open(path);
    });
  await using text = await diff("core.quotePath=false");
  const sections = await text.sections();
  if (sections.every(({ isUtf8 }) => isUtf8)) {
    for await (const chunk of text.chunks(0, Infinity)) yield chunk.toString();
    return;
  }
  // A binary file's part of a patch is ASCII.
  await using ascii = await diff("diff.default.binary=true");
  const asciiSections = await ascii.sections();
  for (const [index, section] of sections.entries()) {
    const [file, { start, end }] = section.isUtf8 ? [text, section] : [ascii, asciiSections[index]!];
    for await (const chunk of file.chunks(start, end)) yield chunk.toString();
  }
}

export async function patchOf(store: Store, changes: readonly Change[], maxBytes: number): Promise<string> {
  return (await Array.fromAsync(piecesOfPatch(store, changes, maxBytes))).join("");
}
