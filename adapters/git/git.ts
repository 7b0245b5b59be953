import { spawn } from "node:child_process";
import type { Environment } from "../process/which.ts";

/** These would point git at the caller's own index or checkout, as they do inside a hook. */
const REDIRECTS = /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR)$/;

/** No hooks: they are the project's code, and nobody has approved running it. */
const NO_CODE = ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"];

export interface GitOptions {
  readonly input?: Buffer;
  readonly signal?: AbortSignal;
}

/** Resolves with its output, or rejects with what it said on stderr. */
export function git(
  cwd: string,
  env: Environment,
  args: readonly string[],
  { input, signal }: GitOptions = {},
): Promise<Buffer> {
  const clean = Object.fromEntries(Object.entries(env).filter(([name]) => !REDIRECTS.test(name)));
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    // In a session of its own, ssh has no terminal to ask at, and one signal reaches git's helpers too.
    const detached = signal !== undefined && process.platform !== "win32";
    const child = spawn("git", [...NO_CODE, ...args], { cwd, env: clean, detached });
    const stop = (): void => {
      try {
        process.kill(detached ? -child.pid! : child.pid!, "SIGKILL");
      } catch {
        // It has just ended.
      }
    };
    signal?.addEventListener("abort", stop);
    const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    child.stdin.on("error", () => {}).end(input);
    child.on("error", reject).on("close", (code) => {
      signal?.removeEventListener("abort", stop);
      if (code === 0) resolve(Buffer.concat(stdout));
      else if (signal?.aborted) reject(signal.reason as Error);
      else reject(new Error(Buffer.concat(stderr).toString().trim() || `git ${args[0]} failed`));
    });
  });
}
