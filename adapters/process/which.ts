import { accessSync, constants, statSync } from "node:fs";
import { delimiter, isAbsolute, join, resolve } from "node:path";

export type Environment = Readonly<Record<string, string | undefined>>;

/** Windows spells it `Path`. */
export function pathVariable(env: Environment): string {
  return (process.platform === "win32" && Object.keys(env).find((name) => name.toUpperCase() === "PATH")) || "PATH";
}

function isExecutable(file: string): boolean {
  try {
    // Most candidates are missing, and this way that costs no exception.
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
    accessSync(file, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

/** Where `command` is for a process with this environment, which need not be our own. */
export function which(command: string, env: Environment, cwd: string): string | undefined {
  const endings = process.platform === "win32" ? [".exe", ".cmd", ".bat", ""] : [""];
  // A relative entry in PATH would let the project under review supply the agent.
  const folders = (env[pathVariable(env)] ?? "/usr/bin:/bin").split(delimiter).filter((folder) => isAbsolute(folder));
  const stems = /[\\/]/.test(command) ? [resolve(cwd, command)] : folders.map((folder) => join(folder, command));
  return stems.flatMap((stem) => endings.map((ending) => stem + ending)).find(isExecutable);
}
