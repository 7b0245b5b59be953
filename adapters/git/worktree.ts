import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, realpath } from "node:fs/promises";
import { basename, join } from "node:path";
import { AgentctlError, messageOf } from "../../machines/domain/failure.ts";
import { Semaphore } from "../wire/semaphore.ts";
import { type CopyContext, copyCheckout } from "./copy-checkout.ts";
import { git, type GitCaller, gitText } from "./git.ts";
import { describeRepository } from "./repository.ts";
import { removeFolder } from "./store.ts";
import { gitWithoutFilters } from "./without-filters.ts";

export interface Worktree {
  readonly path: string;
  readonly branch: string;
  /** The directory that it was made from, and the same directory inside it. */
  readonly origin: string;
  readonly cwd: string;
  /** The repository's folder of git, and the worktree's own in that. Older versions stored neither. */
  readonly common?: string;
  readonly entry?: string;
  /** The first of ten that are its own. */
  readonly port?: number;
}

/** Git reads the entries of all worktrees while it adds one, and fails on one that is half written. */
const registry = new Semaphore(1);

/** Throws unless a worktree can be made from here. */
export async function locateCheckout(
  cwd: string,
  caller: GitCaller,
): Promise<{ readonly top: string; readonly prefix: string; readonly head: string }> {
  try {
    const args = ["rev-parse", "--show-toplevel", "--show-prefix", "--verify", "HEAD"];
    const [top, prefix, head] = (await gitText(cwd, caller, args)).split("\n");
    return { top: top!, prefix: prefix!, head: head! };
  } catch (error) {
    caller.signal?.throwIfAborted();
    const way =
      "Run `git init` and make a first commit, or do without: --unattended takes --no-worktree, and side by side, agents that ask need none under --approve reads.";
    throw new AgentctlError(
      "usage.invalid",
      `A worktree needs a git repository with a commit, and ${cwd} is not in one (${messageOf(error)}). ${way}`,
    );
  }
}

/** A branch that is called `agentctl` leaves no room for any under `agentctl/`. */
async function branchFor(top: string, name: string, caller: GitCaller): Promise<string> {
  const taken = await gitText(top, caller, ["rev-parse", "-q", "--verify", "refs/heads/agentctl"], { tolerates: 1 });
  return `agentctl${taken === "" ? "/" : "-"}${name}`;
}

/** A checkout on a new branch, with a copy of the uncommitted changes: staged, unstaged and untracked, but not ignored. */
export async function createWorktree(origin: string, label: string, context: CopyContext): Promise<Worktree> {
  const { top, prefix, head } = await locateCheckout(origin, context);
  const name = `${label.replace(/\W+/g, "-")}-${randomBytes(3).toString("hex")}`;
  const parent = join(context.state, "worktrees");
  await mkdir(parent, { recursive: true, mode: 0o700 });
  const path = join(await realpath(parent), `${basename(top)}-${name}`);
  const [branch, { common }] = await Promise.all([branchFor(top, name, context), describeRepository(top, context)]);
  const worktree = { path, branch, origin, cwd: join(path, prefix, ".").replace(/[\\/]$/, ""), common };
  const { env, signal } = context;
  try {
    const add = ["worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", branch, path, head];
    await registry.pass(() => git(top, { env }, add), signal);
    await copyCheckout(top, path, context);
    // This only saves the next `git status` from reading every file.
    await gitWithoutFilters(path, context, ["update-index", "-q", "--ignore-submodules", "--refresh"]).catch(() => {});
    signal?.throwIfAborted();
    await mkdir(worktree.cwd, { recursive: true });
    return { ...worktree, entry: await entryOf(worktree, context) };
  } catch (error) {
    await removeWorktree(worktree, { env });
    await deleteBranch(worktree, { env }).catch(() => {});
    signal?.throwIfAborted();
    throw new AgentctlError(
      "worktree.failed",
      `Could not make a worktree of ${top}: ${messageOf(error)}. Your own checkout is as it was.`,
    );
  }
}

async function commonFolderOf({ common, origin, path }: Worktree, caller: GitCaller): Promise<string> {
  if (common !== undefined) return common;
  const args = ["rev-parse", "--path-format=absolute", "--git-common-dir"];
  return gitText(existsSync(origin) ? origin : path, caller, args);
}

/** Where the repository keeps the worktree's HEAD and index. The worktree's own `.git` is the agent's to write. */
export async function entryOf(worktree: Worktree, caller: GitCaller): Promise<string | undefined> {
  const entries = join(await commonFolderOf(worktree, caller), "worktrees");
  for (const name of existsSync(entries) ? await readdir(entries) : []) {
    const pointer = await readFile(join(entries, name, "gitdir"), "utf8").catch(() => "");
    if (pointer.trim().endsWith(`${basename(worktree.path)}/.git`)) return join(entries, name);
  }
  return undefined;
}

/** Deletes the checkout, whatever it holds, and keeps the branch. */
export async function removeWorktree(worktree: Worktree, caller: GitCaller): Promise<void> {
  const entry = await entryOf(worktree, caller).catch(() => undefined);
  await removeFolder(worktree.path);
  if (entry !== undefined) await registry.pass(() => removeFolder(entry));
}

/** Runs git on the repository, of which no checkout need be left. */
export async function inRepository(worktree: Worktree, caller: GitCaller, args: readonly string[]): Promise<string> {
  const common = await commonFolderOf(worktree, caller);
  return registry.pass(() => gitText(common, caller, ["--git-dir", common, ...args]));
}

/** `git branch -D` would replace the config, which a sandbox may be protecting. */
export async function deleteBranch(worktree: Worktree, caller: GitCaller): Promise<void> {
  const ref = `refs/heads/${worktree.branch}`;
  const checkout = await inRepository(worktree, caller, ["for-each-ref", "--format=%(worktreepath)", ref]);
  if (checkout !== "") throw new Error(`it is checked out in ${checkout}`);
  await inRepository(worktree, caller, ["update-ref", "-d", ref]);
}
