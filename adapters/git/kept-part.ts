// A commit that has been dropped may leave all of its change in a file, or a part, or none.
import { contentsOf, storeContent } from "./blobs.ts";
import { type Edit, isPlainFile, isSame, type Version } from "./changes.ts";
import { withPlainLineEnds } from "./line-ends.ts";
import { hasChange } from "./merge-file.ts";
import type { Store } from "./store.ts";

type FileChange = Omit<Edit, "path">;

/** The lines from `start` up to `end`, counted from 0. */
interface Span {
  readonly start: number;
  readonly end: number;
}

async function hunksOf(store: Store, before: Version, after: Version): Promise<{ old: Span; now: Span }[]> {
  const oids = await Promise.all([before, after].map(async (version) => version?.oid ?? storeContent(store, "")));
  const options = ["--no-ext-diff", "--no-color", "--text", "--ignore-cr-at-eol", "-U0", "--inter-hunk-context=0"];
  const patch = (await store.read(["diff", ...options, ...oids])).toString("latin1");
  function spanOf(line: string, count = "1"): Span {
    const start = Number(line) - (count === "0" ? 0 : 1);
    return { start, end: start + Number(count) };
  }
  return [...patch.matchAll(/(?<=\n)@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/g)].map((found) => ({
    old: spanOf(found[1]!, found[2]),
    now: spanOf(found[3]!, found[4]),
  }));
}

/** Without those that any text may have, such as a bracket. */
export const tellingLinesOf = (text: string): Set<string> =>
  new Set(
    withPlainLineEnds(text)
      .split("\n")
      .filter((line) => /[\w\x80-\xff]/.test(line)),
  );

async function textsOf(store: Store, file: Version, { before, after }: FileChange): Promise<string[] | undefined> {
  if (![file, before ?? file, after].every(isPlainFile)) return undefined;
  const texts = await contentsOf(store, [file, before, after]);
  return texts.some((text) => text.includes("\0")) ? undefined : texts;
}

/** Whether a text has a line that only this change brings. If it brings none, whether the text lacks one that it removes. */
async function hasTraceOf(store: Store, file: Version, change: FileChange): Promise<boolean> {
  const texts = await textsOf(store, file, change);
  if (!texts) return false;
  const [now, old, changed] = texts.map(tellingLinesOf) as [Set<string>, Set<string>, Set<string>];
  const added = changed.difference(old);
  return added.size > 0 ? !added.isDisjointFrom(now) : !old.difference(changed).isSubsetOf(now);
}

export const hasSomeOf = async (store: Store, file: Version, change: FileChange): Promise<boolean> =>
  (await hasChange(store, file, change)) || hasTraceOf(store, file, change);

/** `before`, with as much of the change as the file has. If it `hadAll` since the drop, a hunk that is edited and not just taken back is kept. */
export async function keptPartOf(store: Store, file: Version, change: FileChange, hadAll: boolean): Promise<Version> {
  const { before, after } = change;
  if (isSame(before, after) || (await hasChange(store, file, change))) return after;
  if (!(await (hadAll ? textsOf : hasTraceOf)(store, file, change))) return before;
  async function linesOf(version: Version) {
    const [[text], hunks] = await Promise.all([contentsOf(store, [version]), hunksOf(store, version, file)]);
    const all = text!.split(/(?<=\n)/);
    const isKept = all.map(() => text !== "");
    for (const { old } of hunks) isKept.fill(false, old.start, old.end);
    const keptIn = ({ start, end }: Span) => all.slice(start, end).filter((_, index) => isKept[start + index]);
    return { all, keptIn };
  }
  const [older, newer, hunks] = await Promise.all([linesOf(before), linesOf(after), hunksOf(store, before, after)]);
  const parts = hunks.flatMap(({ old, now }, index) => {
    const [olds, news] = [older.keptIn(old), newer.keptIn(now)];
    const isEdited = hadAll && olds.length === 0 && (news.length > 0 || old.end > old.start);
    const lines = isEdited ? newer.all.slice(now.start, now.end) : [...olds, ...news];
    return [...newer.all.slice(hunks[index - 1]?.now.end ?? 0, now.start), ...lines];
  });
  const text = parts.concat(newer.all.slice(hunks.at(-1)?.now.end ?? 0)).join("");
  return { mode: after!.mode, oid: await storeContent(store, text) };
}
