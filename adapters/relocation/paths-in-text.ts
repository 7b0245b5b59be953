import { existsSync } from "node:fs";
import { lead, type Led, type Move, SEPARATORS } from "./move.ts";

/** Where an absolute path begins: by itself, in a URL such as `file:///a`, or after an option such as `-I`. */
const START =
  process.platform === "win32"
    ? /(?<!\w)[A-Za-z]:[\\/]/g
    : /(?:(?<![\p{L}\p{N}_.~$*})/-])|(?<=:\/\/\/?)|(?<=(?:^|\s)-[A-Za-z]))\/(?!\/)/gu;
/** A name can hold any of these, so only the disk can tell whether one ends a path. */
const POSSIBLE_END = /[\s"'`:;,=&|<>()[\]{}?#\\]/g;
const LONGEST_NAME = 255;

export interface Mention extends Led {
  readonly index: number;
  /** As much of the path as exists. */
  readonly path: string;
}

function existingPathAt(text: string, start: number, root: number): string {
  let end = start + root;
  for (let at = end; ; at = end + 1) {
    const [name = ""] = text.slice(at, at + LONGEST_NAME).split(SEPARATORS, 1);
    const lengths = [...name.matchAll(POSSIBLE_END)].map(({ index }) => index);
    const length = [...lengths, name.length].findLast((one) => one > 0 && existsSync(text.slice(start, at + one)));
    if (length !== undefined) end = at + length;
    if (length !== name.length) return text.slice(start, end);
  }
}

/** The absolute paths in a text, as far as each exists. */
export function* existingPathsIn(text: string): Generator<{ readonly index: number; readonly path: string }> {
  let end = 0;
  for (const { index, 0: root } of text.matchAll(START)) {
    if (index < end) continue;
    const path = existingPathAt(text, index, root.length);
    end = index + path.length;
    yield { index, path };
  }
}

/** The paths in a text that lead into an origin. */
export function mentionsIn(move: Move, text: string): Mention[] {
  return [...existingPathsIn(text)].flatMap((found) => {
    const led = lead(move, found.path);
    return led ? [{ ...found, ...led }] : [];
  });
}

/** `spell` gives what takes the place of a mention's start, or undefined to leave it. */
export function leadText(
  move: Move,
  text: string,
  spell: (mention: Mention) => string | undefined = ({ start }) => start,
): string {
  return mentionsIn(move, text).reduceRight((result, mention) => {
    const start = spell(mention);
    return start === undefined
      ? result
      : result.slice(0, mention.index) + start + result.slice(mention.index + mention.length);
  }, text);
}

/** Git ignores it, so the new checkout has not been given it. */
export const isOnlyInOrigin = ({ twin }: Mention): boolean => !existsSync(twin);
