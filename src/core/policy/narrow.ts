import { basename } from "node:path";
import { namedDirectory } from "../../../adapters/agents/tool-input.ts";
import { masked } from "../../text/secrets.ts";
import { isInside, realPathIfUsable } from "./paths.ts";
import { leadingWords, SHELLS, WRAPPERS } from "./shell.ts";

const MAX_MATCH_LENGTH = 300;
const INTERPRETER =
  /^(node|nodejs|deno|bun|tsx|ts-node|python|pypy|ruby|perl|php|lua|pwsh|powershell|cmd|osascript|[gm]?awk|source|\.)[\d.]*(\.exe)?$/i;

/** Where a command would run, which its tool's input may set apart from the conversation's directory. */
export function directoryOf(input: unknown, cwd: string): string | undefined {
  const named = namedDirectory(input);
  return named === undefined ? cwd : realPathIfUsable(named, cwd);
}

/** Any word may be a path: by itself, after an `=`, or right behind a flag. */
function staysWithin(word: string, cwd: string, roots: readonly string[]): boolean {
  const paths = [word, ...word.split(/[=,:@]/), word.replace(/^-+[A-Za-z]*/, "")];
  return paths.every((path) => {
    const real = realPathIfUsable(path || ".", cwd);
    return real !== undefined && isInside(roots, real);
  });
}

/** A command or a path that is short enough to be kept as a standing permission, and holds no secret. */
export const isFitToKeep = (match: string): boolean =>
  match.length <= MAX_MATCH_LENGTH && match.trim() === match && masked(match) === match;

export const narrowCommand = (command: string, cwd: string | undefined, roots: readonly string[]) =>
  narrowWords(leadingWords(command) ?? [], cwd, roots);

/** The words, if they say what the command does: no shell, no inline script, and no path that leaves the roots. */
export function narrowWords(words: string[], cwd: string | undefined, roots: readonly string[]): string[] | undefined {
  if (!words[0] || cwd === undefined) return undefined;
  const [program, first] = [basename(words[0]), words[1]];
  const interprets = SHELLS.includes(program) || INTERPRETER.test(program);
  const runsAFile =
    first !== undefined && (/^[\w./][\w./-]*\.\w+$/.test(first) || (first === "-m" && program.startsWith("python")));
  if (WRAPPERS.includes(program) || program === "eval" || (interprets && !runsAFile)) return undefined;
  return isInside(roots, cwd) && words.every((word) => staysWithin(word, cwd, roots)) ? words : undefined;
}
