// Others' text in Markdown. Only in code does a forge make no link, mention or HTML of anything.
import { harmless, oneLine } from "./safe.ts";
import { masked } from "./secrets.ts";

const WORD_JOINER = "\u2060";
const CLOSING_WORD = /\b(?:clos|fix|resolv|implement)(?:e|es|ed|s|ing)?(?=:?\s+(?:issues?\s+)?\S{0,200}[#/-]\d)/gi;

/** Bots and GitLab read the raw text, and so does GitHub once that is the message of a squashed commit. */
export const withoutCommands = (text: string): string =>
  text.replace(CLOSING_WORD, `$&${WORD_JOINER}`).replace(/(?<!\w)@(?=\w)/g, `@${WORD_JOINER}`);

const fenceFor = (text: string, shortest: number): string =>
  "`".repeat(Math.max(shortest, ...(text.match(/`+/g) ?? []).map((run) => run.length + 1)));

export const plainLine = (text: string, width: number): string =>
  withoutCommands(oneLine(masked(harmless(text)), width)).toWellFormed();

export function codeSpan(text: string, width = 200): string {
  const line = plainLine(text, width) || " ";
  const [fence, space] = [fenceFor(line, 1), line.includes("`") ? " " : ""];
  return fence + space + line + space + fence;
}

/** The end of the text, as lines. Indent them, or GitLab may take one for a command. */
export function codeBlock(text: string, length: number): string[] {
  const end = withoutCommands(masked(harmless(text)).trimEnd().slice(-length)).toWellFormed();
  return [fenceFor(end, 3), ...end.split("\n"), fenceFor(end, 3)];
}
