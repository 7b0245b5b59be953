import { CHECKBOX } from "./checkboxes.ts";
import { withoutDependencies } from "./dependencies.ts";
import { unmasked } from "./text-lines.ts";

/** A late addition is numbered 2.1a, and "1.5x" is a factor. */
const NUMBER = String.raw`\d+(?:\.\d+)*[a-w]?`;
const SEPARATOR = String.raw`(?:[.:)]?(?: [-–—:])?(?: |$))`;
const HEADING_ID = new RegExp(String.raw`^Task #?((?:T-?)?${NUMBER})(?:${SEPARATOR}|:)`, "i");
/** A bare number is no id: "404 page". */
const ITEM_ID = new RegExp(String.raw`^(T-?${NUMBER}|\d+\.${NUMBER}|\d+[a-z]?(?=[.)]))${SEPARATOR}`);
const PARALLEL = /(?<![^\s\]])\[P\](?![^\s[:])/;

export interface TaskName {
  readonly id: string | undefined;
  readonly title: string;
  readonly parallel: boolean;
}

function split(words: string, idPattern: RegExp): TaskName {
  const rest = withoutDependencies(words.replace(PARALLEL, "")).replace(/ +/g, " ").replace(" :", ":").trim();
  const [prefix = "", id] = idPattern.exec(rest) ?? [];
  return { id, title: unmasked(rest.slice(prefix.length)).trim(), parallel: PARALLEL.test(words) };
}

export const nameInHeading = (words: string): TaskName => split(words, HEADING_ID);
export const nameInItem = (words: string): TaskName => split(words.replace(CHECKBOX, ""), ITEM_ID);
export const headingIdOf = (words: string): string | undefined => nameInHeading(words).id;
