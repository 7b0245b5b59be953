import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isSame, type Version } from "./changes.ts";
import type { Store } from "./store.ts";

const LINK = "120000";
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

async function mergeText(store: Store, sides: Sides, mode: string, label: string): Promise<Merged> {
  const versions = [sides.ours, sides.base, sides.theirs];
  const texts = await Promise.all(versions.map(async (one) => (one ? store.read(["cat-file", "blob", one.oid]) : "")));
  if (texts.some((text) => text.includes("\0"))) return { conflict: "binary, and changed on both sides" };
  return store.withScratch(async (folder) => {
    await mkdir(folder);
    const files = texts.map((_, index) => join(folder, String(index)));
    await Promise.all(files.map((file, index) => writeFile(file, texts[index]!)));
    const args = ["merge-file", "--stdout", "-L", "yours", "-L", "base", "-L", label, ...files];
    const clean = await store.write(args).catch(() => undefined);
    const input = clean ?? (await store.write(args, { tolerates: MOST_CONFLICTS }));
    const oid = (await store.write(["hash-object", "-w", "--stdin"], { input })).toString().trim();
    const conflict = sides.base ? "the same lines changed on both sides" : "added on both sides";
    return clean ? { version: { mode, oid } } : { conflict, marked: { mode, oid } };
  });
}

/** Our file with their change. `label` names their side in a conflict marker. */
export async function mergeFile(store: Store, sides: Sides, label: string): Promise<Merged> {
  const { base, ours, theirs } = sides;
  if (isSame(ours, base)) return { version: theirs };
  if (isSame(ours, theirs) || isSame(base, theirs)) return { version: ours };
  if (!ours) return { conflict: "to be changed, but missing here" };
  if (!theirs) return { conflict: "to be deleted, but changed here meanwhile" };
  if ([base, ours, theirs].some((side) => side?.mode === LINK)) return { conflict: "a link, changed on both sides" };
  const mode = ours.mode === base?.mode ? theirs.mode : ours.mode;
  if (ours.oid === base?.oid) return { version: { mode, oid: theirs.oid } };
  if (theirs.oid === base?.oid || theirs.oid === ours.oid) return { version: { mode, oid: ours.oid } };
  return mergeText(store, sides, mode, label);
}
