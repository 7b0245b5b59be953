import type { ChildProcess, StdioOptions } from "node:child_process";
import { PassThrough, type Readable, type Writable } from "node:stream";
import { messageOf } from "../../machines/domain/failure.ts";
import { codeOf, requireDescriptors, shortageIn } from "./shortage.ts";
import { spawnProgram } from "./spawn-program.ts";
import type { Environment } from "./which.ts";

/** Both ends of three pipes, and of the one on which a failed start is reported. With six or seven, Node would leak three. */
const DESCRIPTORS_TO_SPAWN = 8;
/** A helper can keep the pipes open for ever. What the process itself wrote has arrived by then. */
const DRAIN_TIME = 100;
const TOO_LARGE = "its arguments and environment are larger than the system allows; shorten them";

export interface Program {
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly env: Environment;
  /** Open files that it inherits, from `FIRST_INHERITED` on. */
  readonly descriptors?: readonly number[];
  /** In a sandbox, it runs beside the latest process and does not take its place. */
  readonly beside?: boolean;
}

export const FIRST_INHERITED = 3;

export interface Launched {
  /** Unset if the system refused at once. */
  readonly child: ChildProcess | undefined;
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  readonly exited: Promise<string>;
}

function notStarted(error: unknown): string {
  const reason = codeOf(error) === "E2BIG" ? TOO_LARGE : shortageIn(error);
  return `could not be started (${reason ? `${codeOf(error)}: ${reason}` : messageOf(error)})`;
}

function endingOf(child: ChildProcess): Promise<string> {
  return new Promise((resolve) => {
    child.on("error", (error) => resolve(notStarted(error)));
    child.on("exit", (code, killer) => {
      const ending = killer ? `was killed by ${killer}` : `exited with code ${code}`;
      const draining = setTimeout(() => setImmediate(resolve, ending), DRAIN_TIME);
      child.on("close", () => {
        clearTimeout(draining);
        resolve(ending);
      });
    });
  });
}

function withoutProcess(exited: Promise<string>): Launched {
  const [stdin, stdout, stderr] = [new PassThrough().resume(), new PassThrough().end(), new PassThrough().end()];
  return { child: undefined, stdin, stdout, stderr, exited };
}

/**
 * Starts a program in a session of its own. Node reports the system's refusals in three ways: by a throw, by an event,
 * and by an event on a child without pipes. Here each is a process that ends at once and says why.
 */
export function launch({ command, args, cwd, env, descriptors = [] }: Program): Launched {
  try {
    requireDescriptors(DESCRIPTORS_TO_SPAWN);
    const stdio: StdioOptions = ["pipe", "pipe", "pipe", ...descriptors];
    const options = { cwd, env, stdio, detached: process.platform !== "win32", windowsHide: true };
    const child = spawnProgram(command, args, options);
    const { stdin, stdout, stderr } = child;
    const exited = endingOf(child);
    return stdin && stdout && stderr ? { child, stdin, stdout, stderr, exited } : withoutProcess(exited);
  } catch (error) {
    // On Windows, a batch file cannot be given every argument.
    if (!(error instanceof Error && "syscall" in error) && process.platform !== "win32") throw error;
    return withoutProcess(Promise.resolve(notStarted(error)));
  }
}
