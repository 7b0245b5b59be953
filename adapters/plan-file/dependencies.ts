import { type TextLine, unmasked } from "./text-lines.ts";

/** One id, or a range of them. */
export interface Reference {
  readonly from: string;
  readonly to?: string;
}

/** A place where a task says what it waits for. */
export interface Dependencies {
  readonly line: number;
  readonly said: string;
  /** If not, `references` has only what is plainly a task's id. */
  readonly readable: boolean;
  readonly references: readonly Reference[];
}

const IN_PARENTHESES = / ?\((after|depends on):? ((?:[^()]|\([^()]*\))*)\)/gi;
const LABELLED = /^(?:dependenc(?:y|ies)|depends(?: on)?|blocked by) ?:(.*)$/i;
const ID = String.raw`(?:tasks?[ -]?)?#?((?:T-?)?\d+(?:\.\d+)*[a-z]?)`;
const REFERENCE = new RegExp(String.raw`^${ID}(?: ?(?:[-–—]|\.\.\.?|to|through) ?${ID})?$`, "i");
const PLAINLY_AN_ID = /\b(?:task |(?=T\d))(T?\d+(?:\.\d+)*[a-z]?)\b/gi;
const NOTHING = /^(?:none|nothing|no dependencies|n\/a|[-–—])?$/i;

function referencesIn(list: string): Reference[] | undefined {
  const bare = list
    .replace(/\([^()]*\)/g, "")
    .trim()
    .replace(/\.$/, "");
  if (NOTHING.test(bare)) return [];
  const parts = bare.split(/[,;&+]|\band\b/i).filter((part) => part.trim() !== "");
  const references = parts.flatMap((part) => {
    const [, from, to] = REFERENCE.exec(part.trim()) ?? [];
    return from === undefined ? [] : [to === undefined ? { from } : { from, to }];
  });
  return references.length === parts.length ? references : undefined;
}

function read(line: number, said: string, list: string): Dependencies {
  const references = referencesIn(list);
  return {
    line,
    said: unmasked(said).trim(),
    readable: references !== undefined,
    references: references ?? [...list.matchAll(PLAINLY_AN_ID)].map(([, from = ""]) => ({ from })),
  };
}

/** "(after login)" stays: it is part of the title. */
export function withoutDependencies(words: string): string {
  return words.replace(IN_PARENTHESES, (said, _, list: string) => (referencesIn(list) ? "" : said));
}

function itemsUnder(lines: readonly TextLine[], index: number): string {
  const following = lines.slice(index + 1);
  const end = following.findIndex(({ depth }) => depth <= (lines[index]?.depth ?? 0));
  return (end < 0 ? following : following.slice(0, end)).map(({ words }) => words).join(", ");
}

export function dependenciesIn(lines: readonly TextLine[]): Dependencies[] {
  return lines.flatMap(({ number, words }, index) => {
    const list = index === 0 ? undefined : LABELLED.exec(words)?.[1];
    if (list !== undefined) return [read(number, words, list.trim() || itemsUnder(lines, index))];
    // The parentheses may close on the next line.
    const wrapped = `${words} ${lines[index + 1]?.words ?? ""}`;
    return [...wrapped.matchAll(IN_PARENTHESES)]
      .filter((match) => match.index < words.length)
      .flatMap(([said, verb = "", list = ""]) => {
        const found = read(number, said, list);
        const isProse = !found.readable && index > 0 && verb.toLowerCase() === "after" && found.references.length === 0;
        return isProse ? [] : [found];
      });
  });
}
