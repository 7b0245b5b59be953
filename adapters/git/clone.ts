import { isUtf8 } from "node:buffer";
import { mkdirSync, mkdtempSync, realpathSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import type { Program } from "../process/supervised.ts";
import type { Environment } from "../process/which.ts";
import { git, gitProgram } from "./git.ts";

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
}

/** A transport such as `ext::` would run a command. */
const FETCHING = { GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh", GIT_TERMINAL_PROMPT: "0" };

/** As git tells them apart: a colon before any slash makes a URL, be it `https://…` or `host:path`. */
export const isUrl = (repo: string): boolean => /^[^/\\]{2,}:/.test(repo);

export async function removeClone({ path }: Pick<Clone, "path">): Promise<void> {
  // Loaded here, since it would add to every start of the daemon.
  const { rm } = await import("node:fs/promises");
  await rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** A fetch can hang, so `execute` is to keep its process under supervision. It resolves with the output. */
export async function createClone(
  source: Source,
  env: Environment,
  parent: string,
  execute: (program: Program) => Promise<string>,
): Promise<Clone> {
  const { repo, ref } = source;
  mkdirSync(parent, { recursive: true, mode: 0o700 });
  const name = basename(repo, ".git").replace(/\W+/g, "-").slice(-40);
  const path = realpathSync.native(mkdtempSync(join(parent, `${name}-`)));
  const run = async (...args: string[]): Promise<string> =>
    (await execute(gitProgram(path, { ...env, ...FETCHING }, args))).trim();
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
    return { repo, ref, path, base };
  } catch (error) {
    await removeClone({ path });
    throw new AgentctlError("repo.failed", `Could not clone ${ref} of ${repo}: ${messageOf(error)}`);
  }
}

/** All that differs from its base, committed or not, but for ignored files. `git apply` takes it. */
export async function patchOf({ path, base }: Clone, env: Environment): Promise<string> {
  // The agent can write the clone's own `.git`, whose config may name programs to run. Only its objects are borrowed.
  const own = mkdtempSync(`${path}.patch-`);
  const borrowing = { ...env, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(join(path, ".git", "objects")) };
  const run = (...args: string[]): Promise<Buffer> =>
    git(path, borrowing, ["--git-dir", own, "--work-tree", path, ...args]);
  const diff = (): Promise<Buffer> => run("diff-index", "--cached", "--patch", "--binary", base);
  try {
    await git(own, env, ["init", "--quiet", "--bare", "--template="]);
    await run("read-tree", base);
    await run("add", "--all");
    const patch = await diff();
    if (isUtf8(patch)) return patch.toString();
    // JSON cannot carry another encoding's bytes. A binary patch is ASCII.
    mkdirSync(join(own, "info"));
    writeFileSync(join(own, "info", "attributes"), "* -diff\n");
    return (await diff()).toString();
  } catch (error) {
    throw new AgentctlError("repo.failed", `Could not make a patch of ${path}: ${messageOf(error)}`);
  } finally {
    await removeClone({ path: own });
  }
}
