import { execFile } from "node:child_process";
import type { Program } from "../process/supervised.ts";
import type { Environment } from "../process/which.ts";

/** These would point git at the caller's own index or checkout, as they do inside a hook. */
const REDIRECTS = /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR)$/;

export function gitProgram(cwd: string, env: Environment, args: readonly string[]): Program {
  return {
    command: "git",
    // No hooks: they are the project's code, and nobody has approved running it.
    args: ["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false", ...args],
    cwd,
    env: Object.fromEntries(Object.entries(env).filter(([name]) => !REDIRECTS.test(name))),
  };
}

/** For a command that works on local files alone. Rejects with what it said on stderr. */
export function git(cwd: string, env: Environment, words: readonly string[], input?: Buffer): Promise<Buffer> {
  const { command, args, ...place } = gitProgram(cwd, env, words);
  return new Promise((resolve, reject) => {
    const child = execFile(
      command,
      args,
      { ...place, encoding: "buffer", maxBuffer: Infinity },
      (error, stdout, stderr) =>
        error ? reject(new Error(stderr.toString().trim() || error.message)) : resolve(stdout),
    );
    child.stdin!.on("error", () => {}).end(input);
  });
}
