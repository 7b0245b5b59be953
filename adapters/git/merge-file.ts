import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { contentsOf, storeContent } from "./blobs.ts";
import { type Edit, isPlainFile, isSame, type Version } from "./changes.ts";
import { usualLineEndOf, withLineEndsOf, withPlainLineEnds } from "./line-ends.ts";
import type { Store } from "./store.ts";

/** `merge-file` exits with the number of conflicts, up to this. */
const MOST_CONFLICTS = 127;

export interface Sides {
  readonly base: Version;
  readonly ours: Version;
  readonly theirs: Version;
}

export type Merged =
  | { readonly version: Version; readonly conflict?: undefined }
  /** `marked` is the text with both sides between conflict markers, where the file is text on both. */
  | { readonly conflict: string; readonly marked?: Version };

/** What a conflict marker calls our side and theirs. */
export type Labels = readonly [ours: string, theirs: string];

type Texts = readonly [ours: string, base: string, theirs: string];

function mergeLines(store: Store, texts: Texts, options: readonly string[]) {
  return store.withScratch(async (folder) => {
    await mkdir(folder);
    const files = texts.map((_, index) => join(folder, String(index)));
    await Promise.all(files.map((file, index) => writeFile(file, texts[index]!, "latin1")));
    const args = ["merge-file", "--stdout", ...options, ...files];
    const clean = await store.write(args).catch(() => undefined);
    const output = clean ?? (await store.write(args, { tolerates: MOST_CONFLICTS }));
    return { text: output.toString("latin1"), isClean: clean !== undefined };
  });
}

/** Line ends are merged apart from the lines, as the mode is. */
async function mergeText(store: Store, texts: Texts, options: readonly string[]) {
  const [ours, base, theirs] = texts;
  if (!texts.some((text) => text.includes("\r\n"))) return mergeLines(store, texts, options);
  const exact = await mergeLines(store, texts, []);
  if (exact.isClean) return exact;
  const { text, isClean } = await mergeLines(store, texts.map(withPlainLineEnds) as unknown as Texts, options);
  return { text: withLineEndsOf(usualLineEndOf(base) === usualLineEndOf(theirs) ? ours : theirs, text), isClean };
}

async function merge(store: Store, { base, ours, theirs }: Sides, options: readonly string[]): Promise<Merged> {
  if (isSame(ours, base)) return { version: theirs };
  if (isSame(ours, theirs) || isSame(base, theirs)) return { version: ours };
  if (!ours) return { conflict: "to be changed, but missing here" };
  if (![base, ours, theirs].every((version) => !version || isPlainFile(version)))
    return { conflict: "a link, changed on both sides" };
  const mode = theirs && ours.mode === base?.mode ? theirs.mode : ours.mode;
  if (ours.oid === base?.oid) return { version: theirs && { mode, oid: theirs.oid } };
  if (theirs && (theirs.oid === base?.oid || theirs.oid === ours.oid)) return { version: { mode, oid: ours.oid } };
  const texts = (await contentsOf(store, [ours, base, theirs])) as unknown as Texts;
  const isText = !texts.some((text) => text.includes("\0"));
  if (!theirs)
    return isText && withPlainLineEnds(texts[0]) === withPlainLineEnds(texts[1])
      ? { version: null }
      : { conflict: "to be deleted, but changed here meanwhile" };
  if (!isText) return { conflict: "binary, and changed on both sides" };
  const { text, isClean } = await mergeText(store, texts, options);
  const version = { mode, oid: await storeContent(store, text) };
  const conflict = base ? "the same lines changed on both sides" : "added on both sides";
  return isClean ? { version } : { conflict, marked: version };
}

/** Our file with their change. */
export function mergeFile(store: Store, sides: Sides, [ours, theirs]: Labels = ["yours", "theirs"]): Promise<Merged> {
  return merge(store, sides, ["-L", ours, "-L", "base", "-L", theirs]);
}

/** The same, where that side wins each conflict. */
export async function mergeFavouring(store: Store, sides: Sides, side: "ours" | "theirs"): Promise<Version> {
  const merged = await merge(store, sides, [`--${side}`]);
  return merged.conflict === undefined ? merged.version : sides[side];
}

/** Whether a file has all of a change, whatever else has changed in it. */
export async function hasChange(store: Store, file: Version, { before, after }: Omit<Edit, "path">): Promise<boolean> {
  const merged = await mergeFile(store, { base: before, ours: file, theirs: after });
  if (merged.conflict === undefined) return merged.version?.oid === file?.oid;
  if (!merged.marked) return false;
  // Git finds a conflict also where neighbouring lines have changed.
  const [now, old, changed] = (await contentsOf(store, [file, before, after])).map(
    (text) => new Set(withPlainLineEnds(text).split("\n")),
  ) as [Set<string>, Set<string>, Set<string>];
  const [added, removed] = [changed.difference(old), old.difference(changed)];
  return added.size + removed.size > 0 && added.isSubsetOf(now) && removed.isDisjointFrom(now);
}
