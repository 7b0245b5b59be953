import { randomBytes } from "node:crypto";
import { basename, join } from "node:path";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import type { Environment } from "../process/which.ts";
import { git } from "./git.ts";

export interface Worktree {
  readonly path: string;
  readonly branch: string;
  /** The directory that it was made from, and the same directory inside it. */
  readonly origin: string;
  readonly cwd: string;
}

/** Throws unless a worktree can be made from here. */
export async function locateCheckout(
  cwd: string,
  env: Environment,
): Promise<{ readonly top: string; readonly prefix: string }> {
  try {
    const [top, prefix] = (await git(cwd, env, ["rev-parse", "--show-toplevel", "--show-prefix", "--verify", "HEAD"]))
      .toString()
      .split("\n");
    return { top: top!, prefix: prefix! };
  } catch (error) {
    const way = "Work in one, or do without: agents that run side by side need none under --approve reads.";
    throw new AgentctlError(
      "usage.invalid",
      `A worktree needs a git repository with a commit, and ${cwd} is not in one (${messageOf(error)}). ${way}`,
    );
  }
}

/** A checkout on a new branch, with a copy of the uncommitted changes: staged, unstaged and untracked, but not ignored. */
export async function createWorktree(
  origin: string,
  env: Environment,
  parent: string,
  label: string,
): Promise<Worktree> {
  const { top, prefix } = await locateCheckout(origin, env);
  const name = `${label.replace(/\W+/g, "-")}-${randomBytes(3).toString("hex")}`;
  // Loaded here, since it would add to every start of the daemon.
  const { cp, mkdir, realpath } = await import("node:fs/promises");
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const path = join(await realpath(parent), `${basename(top)}-${name}`);
  const worktree = { path, branch: `agentctl/${name}`, origin, cwd: join(path, prefix, ".").replace(/[\\/]$/, "") };
  try {
    // Plumbing, because the user's settings can change what `git diff` prints.
    const patch = await git(top, env, ["diff-index", "--patch", "--binary", "--ignore-submodules", "HEAD"]);
    const untracked = (await git(top, env, ["ls-files", "-z", "--others", "--exclude-standard"]))
      .toString()
      .split("\0");
    await git(top, env, ["worktree", "add", "--quiet", "-b", worktree.branch, path, "HEAD"]);
    if (patch.length > 0) await git(path, env, ["apply", "--whitespace=nowarn"], patch);
    for (const file of untracked.filter(Boolean))
      await cp(join(top, file), join(path, file), { recursive: true, verbatimSymlinks: true });
    await mkdir(worktree.cwd, { recursive: true });
    return worktree;
  } catch (error) {
    await discardWorktree(worktree, env);
    throw new AgentctlError(
      "worktree.failed",
      `Could not make a worktree of ${top}: ${messageOf(error)}. Your own checkout is as it was.`,
    );
  }
}

/** Only for one that no agent has worked in, which holds nothing but copies. */
export async function discardWorktree({ origin, path, branch }: Worktree, env: Environment): Promise<void> {
  await git(origin, env, ["worktree", "remove", "--force", path]).catch(() => {});
  await git(origin, env, ["branch", "-D", branch]).catch(() => {});
}

/** Removes the checkout if all of its work is committed, and keeps the branch. Returns whether it went. */
export function removeIfClean({ origin, path }: Worktree, env: Environment): Promise<boolean> {
  return git(origin, env, ["-c", "status.showUntrackedFiles=normal", "worktree", "remove", path]).then(
    () => true,
    () => false,
  );
}
