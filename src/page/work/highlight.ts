import { type HunkData, type HunkTokens, markEdits, tokenize } from "react-diff-view";
import { refractor } from "refractor";
import jsx from "refractor/jsx";
import toml from "refractor/toml";
import tsx from "refractor/tsx";

for (const language of [jsx, toml, tsx]) refractor.register(language);

/** Highlighting holds up the page, so larger changes and minified lines go without. */
const MOST = { characters: 100_000, lineLength: 1000, lineNumber: 50_000 };
/** Endings that refractor does not know as a language's name. */
const LANGUAGES = new Map(
  Object.entries({
    cjs: "js",
    mjs: "js",
    mts: "ts",
    cts: "ts",
    jsonc: "json",
    rs: "rust",
    h: "c",
    cc: "cpp",
    hpp: "cpp",
  }),
);

// The viewer wants the nodes that refractor now wraps in a root.
const highlighter = { highlight: (text: string, language: string) => refractor.highlight(text, language).children };

export function highlight(path: string, hunks: HunkData[]): HunkTokens | undefined {
  const lengths = hunks.flatMap(({ changes }) => changes.map(({ content }) => content.length));
  const isTooMuch =
    lengths.reduce((sum, length) => sum + length, 0) > MOST.characters ||
    lengths.some((length) => length > MOST.lineLength) ||
    hunks.some(({ oldStart, newStart }) => Math.max(oldStart, newStart) > MOST.lineNumber);
  if (isTooMuch) return undefined;
  const ending = path.split(/[./]/).at(-1)!.toLowerCase();
  const language = LANGUAGES.get(ending) ?? ending;
  const enhancers = [markEdits(hunks, { type: "line" })];
  return refractor.listLanguages().includes(language)
    ? tokenize(hunks, { highlight: true, refractor: highlighter, language, enhancers })
    : tokenize(hunks, { enhancers });
}
