// Tells a check that could not start from one that has failed.
import type { CommandRun } from "./workplaces.ts";

interface MissingProgram {
  /** Undefined if the output does not name it. */
  readonly name: string | undefined;
  /** It is there, but cannot be run. */
  readonly unusable: boolean;
}

const CANNOT_START = [126, 127];

/** What the output has if a program has met one of those codes, and exits with another itself. */
const RELAYED = [
  /^g?make(?:\[\d+\])?: \*\*\* \[.*\] Error 12[67](?:\ng?make.*)*$(?!\n)/m,
  /\b(?:ba)?sh: (?:(?:line )?\d+: )?\S+: (?:command )?not found\n.*(?:\bELIFECYCLE\b|: Failed$)/m, // pnpm
  /ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\W+Command ".*" not found/,
  /^\S*python[\d.]*: No module named \S+$/,
];

/** Each captures the name, in one line. */
const NAMED = [
  /command not found: (\S+)$/, // zsh, yarn
  /Command "(.+)" not found/, // pnpm
  /python[\d.]*: No module named (\S+)$/,
  /Failed to spawn: `(.+)`/, // uv
  /: ([^:]+): bad interpreter: /, // bash
  /: ([^:]+): cannot execute\b/, // bash
  /['‘]([^:'‘]+)['’]: (?:No such file or directory|Permission denied)$/, // env, timeout
  /: ([^:]+): (?:(?:[Cc]ommand )?not found|No such file or directory|Permission denied|Exec format error)$/, // sh, make
];

function missingProgramOf({ exitCode, output }: CommandRun): MissingProgram | undefined {
  const text = output.replaceAll("\r", "").trim();
  if (exitCode === 0 || exitCode === null) return undefined;
  if (!CANNOT_START.includes(exitCode) && !RELAYED.some((pattern) => pattern.test(text))) return undefined;
  for (const line of text.split("\n").reverse()) {
    const name = NAMED.map((pattern) => pattern.exec(line.slice(-500))?.[1]).find(Boolean);
    // env shows the carriage return of a script's first line.
    if (name) return { name: name.replace(/\\r$/, ""), unusable: /denied$|format error$/.test(line) };
  }
  return { name: undefined, unusable: exitCode === 126 };
}

export const couldNotStart = (run: CommandRun): boolean => missingProgramOf(run) !== undefined;

/** Code that uses a library of the program's name says nothing of where the program is. */
const USES_LIBRARY = /^[+-]\s*(?:import|from)\s|\brequire\(/;

/** Whether the patch adds, deletes or changes a file of that name, or a line that has it. */
function mentions(patch: string, name: string): boolean {
  const word = RegExp.escape(name.split("/").findLast(Boolean) ?? name);
  const [asFile, inLine] = [new RegExp(`[ /]${word}"?(?:\\s|$)`), new RegExp(`(?<![\\w.-])${word}(?![\\w(/-]|\\.\\w)`)];
  return patch.split("\n").some((line) => {
    if (/^[+-]/.test(line)) return inLine.test(line) && !USES_LIBRARY.test(line);
    return (
      /^(?! |@@|\\|(?:index|old|new|deleted|similarity) )/.test(line) && asFile.test(line.replace("diff --git", ""))
    );
  });
}

/** What kept the check from starting, in words. Undefined if it did start, or if the agent's changes may be the cause. */
export async function lackOfSetUp(run: CommandRun, patchSoFar: () => Promise<string>): Promise<string | undefined> {
  const missing = missingProgramOf(run);
  if (!missing) return undefined;
  const { name, unusable } = missing;
  const state = unusable ? "cannot be run" : "is missing";
  if (name === undefined) return `it ${run.ending}, which means that a program ${state}`;
  // Outside a repository there is no patch.
  return mentions(await patchSoFar().catch(() => ""), name) ? undefined : `\`${name}\` ${state}`;
}
