import { AgentctlError } from "../../machines/domain/failure.ts";
import { shellWords } from "../process/shell-words.ts";
import type { Environment } from "../process/which.ts";
import type { Move } from "./move.ts";
import { leadText, type Mention, mentionsIn } from "./paths-in-text.ts";

type Quote = "" | "'" | '"';

/** A piece of a line that is replaced whole or not at all: a character, an escaped one, a `~` or a variable. */
interface Piece {
  readonly start: number;
  readonly end: number;
  /** What the shell makes of it, and where that begins in what it makes of the line. */
  readonly value: string;
  readonly offset: number;
  readonly quote: Quote;
  /** It follows a space within its quotes, so it may be part of a line for another shell. */
  readonly mayBeNested: boolean;
}

const PIECE = /\\[^]|\$\{\w+\}|\$\w+|(?<=^|[\s=:;&|(])~(?=$|[\s/;&|)])|[^]/gy;

function valueOf(text: string, quote: Quote, env: Environment): string {
  if (text === "~") return quote ? text : (env.HOME ?? text);
  if (text.length === 1) return text;
  if (text.startsWith("$")) return env[text.replace(/[${}]/g, "")] ?? text;
  return quote && !/["$`\\]/.test(text[1]!) ? text : text[1]!;
}

function piecesOf(line: string, env: Environment): Piece[] {
  const pieces: Piece[] = [];
  let [quote, mayBeNested, offset] = ["" as Quote, false, 0];
  for (let start = 0, end = 0; start < line.length; start = end) {
    PIECE.lastIndex = start;
    const text: string = quote === "'" ? line[start]! : PIECE.exec(line)![0];
    end = start + text.length;
    if (quote ? text === quote : text === "'" || text === '"') {
      [quote, mayBeNested] = [quote ? "" : (text as Quote), false];
      continue;
    }
    const isHome = text !== "~" || /^[\s=:;&|(]?~([\s/;&|)]|$)/.test(line.slice(Math.max(0, start - 1), end + 1));
    const value = isHome ? valueOf(text, quote, env) : text;
    pieces.push({ start, end, value, offset, quote, mayBeNested });
    offset += value.length;
    mayBeNested ||= quote !== "" && /\s/.test(text);
  }
  return pieces;
}

const joined = (pieces: readonly Piece[]): string => pieces.map(({ value }) => value).join("");

/** A line without its quotes, and with `~` and its variables filled in. */
export const expanded = (line: string, env: Environment): string => joined(piecesOf(line, env));

/** In place of a span that begins within one kind of quotes and ends within another. */
function spell(path: string, first: Piece, last: Piece): string {
  const word = shellWords([path]);
  if (word === path && first.quote === last.quote) return path;
  if (word !== path && first.mayBeNested)
    throw new AgentctlError(
      "usage.invalid",
      `A command names your checkout within a quoted line, where ${path} cannot be put safely. Use a relative path.`,
    );
  return first.quote + word + last.quote;
}

/** A line for the shell, with each path into an origin led to the new checkout, unless it `stays`. */
export function leadCommandLine(
  move: Move,
  line: string,
  env: Environment,
  stays: (mention: Mention) => boolean,
): string {
  if (process.platform === "win32") return leadText(move, line, (one) => (stays(one) ? undefined : one.start));
  const pieces = piecesOf(line, env);
  return mentionsIn(move, joined(pieces)).reduceRight((result, mention) => {
    const { index, length, start } = mention;
    const span = pieces.filter(({ offset, value }) => offset + value.length > index && offset < index + length);
    const [first, last] = [span[0]!, span.at(-1)!];
    // A variable that names the checkout by itself has been led there already, or else is meant to stay.
    const isVariable = span.length === 1 && first.value !== env.HOME;
    if (isVariable || first.offset !== index || stays(mention)) return result;
    const rest = last.value.slice(index + length - last.offset);
    return result.slice(0, first.start) + spell(start + rest, first, last) + result.slice(last.end);
  }, line);
}
