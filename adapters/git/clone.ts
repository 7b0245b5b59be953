import { existsSync, mkdirSync, mkdtempSync, realpathSync } from "node:fs";
import { basename, join } from "node:path";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import type { Environment } from "../process/which.ts";
import { type Execute, gitProgram } from "./git.ts";

export interface Source {
  /** A URL, or an absolute path. */
  readonly repo: string;
  readonly ref: string;
}

/** A copy of a repository that belongs to one conversation. */
export interface Clone extends Source {
  readonly path: string;
  /** The commit that `ref` named. */
  readonly base: string;
  /** The first of ten that are its own. */
  readonly port?: number;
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

export async function removeClone({ path }: Pick<Clone, "path">): Promise<void> {
  // Loaded here, since it would add to every start of the daemon.
  const { rm } = await import("node:fs/promises");
  await rm(path, { recursive: true, force: true, maxRetries: 3 });
}

export async function createClone(
  source: Source,
  env: Environment,
  parent: string,
  execute: Execute,
  onSubmoduleFailure: (error: unknown) => void,
): Promise<Clone> {
  const { repo, ref } = source;
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const name = basename(repo, ".git").replace(/\W+/g, "-").slice(-40);
  const path = realpathSync.native(mkdtempSync(join(parent, `${name}-`)));
  const run = async (...args: string[]): Promise<string> =>
    (await execute(gitProgram(path, { ...env, ...fetching(repo, args[0]) }, args))).trim();
  try {
    await run("init", "--quiet");
    await run("remote", "add", "origin", "--", repo);
    const fetched = await run("fetch", "--quiet", "--depth", "1", "--", "origin", ref).then(
      () => "FETCH_HEAD",
      // A server knows no short hash or `main~2`. Those need the history.
      () =>
        run("fetch", "--quiet", "--tags", "--update-head-ok", "origin", "+refs/heads/*:refs/heads/*").then(() => ref),
    );
    const base = await run("rev-parse", "--verify", "--end-of-options", `${fetched}^{commit}`).catch(() =>
      Promise.reject(new Error("it has no such branch, tag or commit")),
    );
    await run("checkout", "--quiet", "--force", "--detach", base);
    if (existsSync(join(path, ".gitmodules")))
      await run("submodule", "--quiet", "update", "--init", "--recursive").catch(onSubmoduleFailure);
    return { repo, ref, path, base };
  } catch (error) {
    await removeClone({ path });
    throw new AgentctlError("repo.failed", `Could not clone ${ref} of ${repo}: ${messageOf(error)}`);
  }
}
