/* oxlint-disable no-control-regex */
import { masked } from "./secrets.ts";

/** Controls other than tab and newline, and the marks that reorder or break a line. */
const UNSAFE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]/g;
const SEQUENCE = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const INVISIBLE = /(?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const escape = (character: string): string =>
  character.replace(/[^]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** Text that a terminal can only print. A sequence split between two calls loses its ESC, and so its power. */
export function harmless(text: string): string {
  return text
    .replace(SEQUENCE, "")
    .replace(/\r(?=[^\r\n])/g, "\n")
    .replace(UNSAFE, "");
}

/** For what a person is asked to approve: nothing is dropped, and nothing is left invisible. */
export function revealed(text: string): string {
  return text.replace(INVISIBLE, escape);
}

/** JSON escapes the 7-bit controls by itself, but terminals obey the 8-bit ones too. */
export function safeJson(value: unknown): string {
  return JSON.stringify(value).replace(UNSAFE, escape);
}

// Not string-width, which takes 45 ms to load and first use.
/** Never too little: a line that the terminal wrapped by itself would start outside its gutter. */
export function widthOf(text: string): number {
  let width = 0;
  for (const character of text)
    width += character < "\u1100" || /[\u2010-\u2027\u2190-\u21ff\u2500-\u257f]/.test(character) ? 1 : 2;
  return width;
}

/** The longest beginning of the text that fits. */
export function fit(text: string, width: number): string {
  let [end, used] = [0, 0];
  for (const character of text) {
    if ((used += widthOf(character)) > width) break;
    end += character.length;
  }
  return text.slice(0, end);
}

export function clip(line: string, width: number): string {
  return widthOf(line) <= width ? line : `${fit(line, width - 1)}…`;
}

export function oneLine(text: string, width: number): string {
  return clip(harmless(text.slice(0, 4096)).replace(/\s+/g, " ").trim(), width);
}

/** One line on what an agent is doing. Secrets go first, since half of one would not be recognised. */
export function activityLine(text: string, width: number): string {
  return oneLine(masked(text.slice(0, 4096)), width);
}
