// An agent's calls of its client, as requests that can be ruled on.
import { isAbsolute, resolve } from "node:path";
import { z } from "zod";
import type { Program } from "../../../process/launch.ts";
import { shellWords } from "../../../process/shell-words.ts";
import type { PermissionRequest } from "../../adapter.ts";
import type { FileWrite, TerminalOrder } from "./contract.ts";

const sessionId = z.string().nullish();
const word = z.string().refine((text) => !text.includes("\0"), "must hold no NUL");
const path = word.refine(isAbsolute, "must be an absolute path");
const count = z.int().min(0).nullish();

export const TerminalAsked = z.object({
  sessionId,
  command: word.min(1),
  args: z.array(word).nullish(),
  env: z.array(z.object({ name: word.regex(/^[^=]+$/), value: word })).nullish(),
  cwd: word.nullish(),
  outputByteLimit: z.number().min(0).nullish(),
});
export const TerminalNamed = z.object({ terminalId: z.string() });
export const ReadAsked = z.object({ sessionId, path, line: count, limit: count });
export const WriteAsked = z.object({ sessionId, path, content: z.string() });

export function orderOf(asked: z.output<typeof TerminalAsked>, program: Program, terminalId: string): TerminalOrder {
  const changed = (asked.env ?? []).filter(({ name, value }) => program.env[name] !== value);
  return {
    terminalId,
    command: asked.command,
    args: asked.args ?? [],
    cwd: resolve(program.cwd, asked.cwd ?? "."),
    variables: Object.fromEntries(changed.map(({ name, value }) => [name, value])),
    outputByteLimit: asked.outputByteLimit ?? undefined,
  };
}

const SHELL = /^(\/(usr\/(local\/)?|opt\/homebrew\/)?bin\/)?(ba|z)?sh$/;
/** These only say that nobody is at the terminal. Any other variable could make a harmless command run something else. */
const HARMLESS_VARIABLE =
  /^((\w+_)?PAGER=(cat)?|GIT_EDITOR=(true|:)|(NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|CI|TERM|COLUMNS|LINES|GIT_TERMINAL_PROMPT)=[\w-]*)$/;

/** Rules are written for the script, and not for the shell that is given it. */
function lineOf({ command, args, cwd }: TerminalOrder): string {
  if (args.length === 0) return command;
  const runsScript = SHELL.test(command) && args.length === 2 && /^-l?c$/.test(args[0]!);
  if (!runsScript) return shellWords([command, ...args]);
  // Changing to the directory that the script is already in does nothing, and some agents always begin so.
  const [script, needless] = [args[1]!, `cd '${cwd.replaceAll("'", String.raw`'\''`)}' && `];
  return script.startsWith(needless) ? script.slice(needless.length) : script;
}

export function commandRequest(order: TerminalOrder): PermissionRequest {
  const [command, { cwd, variables }] = [lineOf(order), order];
  const besides = Object.entries(variables).flatMap(([name, value]) =>
    HARMLESS_VARIABLE.test(`${name}=${value}`) || (name === "SHELL" && SHELL.test(value)) ? [] : `setting ${name}`,
  );
  const input = { command, cwd, ...(besides.length > 0 && { env: variables }) };
  return { kind: "execute", title: command, command, paths: [], input, content: [], ...(besides[0] && { besides }) };
}

export function readRequest(file: string): PermissionRequest {
  return { kind: "read", title: `Read ${file}`, command: null, paths: [file], input: { path: file }, content: [] };
}

export function writeRequest({ path: file, content: newText }: FileWrite, oldText: string | null): PermissionRequest {
  const content = [{ type: "diff", path: file, oldText, newText }];
  return { kind: "edit", title: `Write ${file}`, command: null, paths: [file], input: { path: file }, content };
}
