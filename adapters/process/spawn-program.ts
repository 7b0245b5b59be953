import type { ChildProcess, SpawnOptions } from "node:child_process";
import { dirname, join } from "node:path";
import { spawn } from "cross-spawn";
import readCmdShim from "read-cmd-shim";
import { SHELL_OF_WINDOWS } from "./shell-words.ts";

/** Through npm's `.cmd` an argument can hold no line break, and all of them only 8,191 characters. Its target has no such limits. */
function behindShim(command: string): [string, ...string[]] {
  try {
    const target = join(dirname(command), readCmdShim.sync(command));
    return /\.[cm]?js$/i.test(target) ? [process.execPath, target] : [/\.exe$/i.test(target) ? target : command];
  } catch {
    // Any other batch file runs as it is.
    return [command];
  }
}

/** Node's `spawn`, for which a program's arguments arrive as given on Windows too. */
export function spawnProgram(command: string, args: readonly string[], options: SpawnOptions): ChildProcess {
  if (process.platform !== "win32") return spawn(command, args, options);
  const [program, ...leading] = /\.cmd$/i.test(command) ? behindShim(command) : [command];
  const isShellLine = SHELL_OF_WINDOWS.every((word, index) => word === [command, ...args][index]);
  return spawn(program, [...leading, ...args], { ...options, windowsVerbatimArguments: isShellLine });
}
