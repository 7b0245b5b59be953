import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../process/which.ts";
import { type Execute, gitProgram } from "./git.ts";

export interface Source {
  /** A URL, or an absolute path. */
  readonly repo: string;
  readonly ref: string;
}

/**
 * A transport such as `ext::` would run a command. The user's `insteadOf` may turn any URL into a local path,
 * but a repository from elsewhere may name no local one as a submodule.
 */
function fetching(repo: string, command: string | undefined): Environment {
  const local = command === "submodule" && isUrl(repo) ? "" : "file:";
  return { GIT_ALLOW_PROTOCOL: `${local}git:http:https:ssh`, GIT_TERMINAL_PROMPT: "0" };
}

/** As git tells them apart: a colon before any slash makes a URL, be it `https://…` or `host:path`. */
export const isUrl = (repo: string): boolean => /^[^/\\]{2,}:/.test(repo);

/** For a repository that we have just made, whose config nobody else has written. */
const runnerIn =
  (cwd: string, repo: string, env: Environment, execute: Execute) =>
  (...args: string[]): Promise<string> =>
    execute(gitProgram(cwd, { ...env, ...fetching(repo, args[0]), LC_ALL: "C" }, args));

/** Makes a bare repository with the commit. Returns the name that the commit has there. */
export async function fetchInto(folder: string, { repo, ref }: Source, env: Environment, execute: Execute) {
  const run = runnerIn(folder, repo, env, execute);
  async function fetchAs(format: string): Promise<string> {
    rmSync(folder, { recursive: true, force: true });
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    await run("init", "--quiet", "--bare", "--template=", `--object-format=${format}`);
    return run("fetch", "--quiet", "--depth", "1", "--", repo, ref).then(
      () => "FETCH_HEAD",
      // A server knows no short hash or `main~2`. Those need the history.
      () => run("fetch", "--quiet", "--tags", "--", repo, "+refs/heads/*:refs/heads/*").then(() => ref),
    );
  }
  return fetchAs("sha1").catch((error: unknown) =>
    /mismatched algorithms|object format/.test(String(error)) ? fetchAs("sha256") : Promise.reject(error as Error),
  );
}

export async function fetchSubmodules(top: string, repo: string, env: Environment, execute: Execute): Promise<void> {
  if (existsSync(join(top, ".gitmodules")))
    await runnerIn(top, repo, env, execute)("submodule", "--quiet", "update", "--init", "--recursive");
}
