// The variables in an MCP server's entry: `${NAME}` and `${NAME:-default}` are Claude Code's, the others Cursor's and VS Code's.
import { homedir } from "node:os";
import { basename, sep } from "node:path";
import type { Place } from "../../../adapters/agents/presets/needs.ts";

const REFERENCE = /\$\{(?:(env|input):([^}]+)|([a-z_]\w*|\/)(?::-([^}]*))?)\}/gi;

export interface Expansion extends Place {
  /** Whether a plain `${NAME}` stays as it is, for a shell or the server itself to fill in. */
  readonly leaves: (name: string) => boolean;
  readonly onValue?: (name: string, value: string) => void;
}

function predefined(name: string, { cwd, env }: Place): string | undefined {
  if (name === "workspaceFolder") return cwd;
  if (name === "workspaceFolderBasename") return basename(cwd);
  if (name === "userHome") return env.HOME ?? homedir();
  return name === "pathSeparator" || name === "/" ? sep : undefined;
}

/** Nobody is there to type in an input, so `${input:api-key}` is the variable `API_KEY`. */
const variableOfInput = (id: string): string => id.replace(/\W/g, "_").toUpperCase();

export function expand(text: string, expansion: Expansion): string {
  return text.replace(REFERENCE, (whole, kind?: string, id?: string, plain?: string, fallback?: string) => {
    const known = plain && predefined(plain, expansion);
    if (known) return known;
    const name = plain ?? (kind === "input" ? variableOfInput(id!) : id!);
    if (plain && expansion.leaves(name) && fallback === undefined) return whole;
    const value = Object.hasOwn(expansion.env, name) ? expansion.env[name] : undefined;
    if (value) expansion.onValue?.(name, value);
    const result = value || (fallback ?? value);
    if (result === undefined) throw new Error(`the variable ${name} is not set`);
    return result;
  });
}
