import { execFile } from "node:child_process";
import { Readable } from "node:stream";
import type { Program } from "../process/supervised.ts";
import type { Environment } from "../process/which.ts";

/** These would point git at the caller's own index or checkout, as they do inside a hook. */
const REDIRECTS = /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|\w+_PATHSPECS)$/;

/** A repository can have git fetch an object that it lacks, by a command that its config names. */
const NO_FETCH = { GIT_ALLOW_PROTOCOL: "none", GIT_NO_LAZY_FETCH: "1" };

/** On whose behalf git runs. The signal ends it. */
export interface GitCaller {
  readonly env: Environment;
  readonly signal?: AbortSignal;
}

export interface GitOptions {
  readonly input?: Buffer | Readable;
  /** Variables that the caller's own could not set. */
  readonly env?: Environment;
  /** More output than this is an `OutputTooLarge`. */
  readonly maxBytes?: number;
  /** The highest exit code that is no failure. */
  readonly tolerates?: number;
}

/** Runs a program that may hang, such as a fetch, under supervision. It resolves with the output. */
export type Execute = (program: Program, input?: Buffer) => Promise<string>;

export class OutputTooLarge extends Error {}

export function gitProgram(cwd: string, env: Environment, args: readonly string[]): Program {
  return {
    command: "git",
    // No hooks: they are the project's code, and nobody has approved running it.
    args: ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", ...args],
    cwd,
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !REDIRECTS.test(name))),
  };
}

/** For a command that works on local files alone. Rejects with what it said on stderr, once it has exited. */
export function runGit(
  cwd: string,
  { env, signal }: GitCaller,
  words: readonly string[],
  { input, env: own, maxBytes = Infinity, tolerates = 0 }: GitOptions = {},
): Promise<Buffer> {
  const { command, args, env: inherited } = gitProgram(cwd, env, words);
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const options = {
      cwd,
      env: { ...inherited, ...NO_FETCH, ...own },
      encoding: "buffer",
      maxBuffer: maxBytes,
      windowsHide: true,
    } as const;
    const child = execFile(command, args, options, (error, stdout, stderr) => {
      signal?.removeEventListener("abort", kill);
      if (!error || (typeof error.code === "number" && error.code <= tolerates)) resolve(stdout);
      else if (signal?.aborted) reject(signal.reason as Error);
      else if (error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") reject(new OutputTooLarge());
      else if (error.code === "ENOENT") reject(new Error(`git is not on the PATH, or ${cwd} is gone`));
      else reject(new Error(stderr.toString().trim() || error.message));
    });
    const kill = (): void => void child.kill();
    signal?.addEventListener("abort", kill);
    const stdin = child.stdin?.on("error", () => {});
    if (input instanceof Readable && stdin) input.on("error", kill).pipe(stdin);
    else stdin?.end(input);
  });
}

/** These write nothing, so no hook, filter or driver runs for them. Any other command needs a `Store` or an `OwnConfig`. */
type ReadingCommand = "config" | "rev-parse" | "ls-files" | "diff-index" | "for-each-ref" | "rev-list" | "cat-file";

/** Reads a repository under its own config, which an agent may have written. */
export const git: (
  cwd: string,
  caller: GitCaller,
  words: readonly [ReadingCommand, ...string[]],
  options?: GitOptions,
) => Promise<Buffer> = runGit;

/** The output without its last line break. */
export async function gitText(...args: Parameters<typeof git>): Promise<string> {
  return (await git(...args)).toString().replace(/\n$/, "");
}
