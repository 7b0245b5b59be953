// What a worktree holds that would go with it. Its branch and the stash belong to the repository, and stay.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { git, type GitCaller, gitText } from "./git.ts";
import { type GitPath, inBatches, shownPath, splitRecords, statsOf, within } from "./paths.ts";
import { filesUnder } from "./present-files.ts";
import type { Snapshot } from "./snapshot.ts";
import { gitWithoutFilters } from "./without-filters.ts";

/** In a submodule, git would go by a config that the agent can write. */
const STATUS = ["status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all"];

export interface Uncommitted {
  /** Those of the given files that are not as in HEAD. */
  readonly files: readonly GitPath[];
  /** Files with a version that only the index has. */
  readonly staged: readonly GitPath[];
}

export async function findUncommitted(top: string, paths: readonly GitPath[], caller: GitCaller): Promise<Uncommitted> {
  const [status, tagged] = await Promise.all([
    gitWithoutFilters(top, caller, ["--no-optional-locks", ...STATUS]).then(splitRecords),
    git(top, caller, ["ls-files", "-z", "-v", "--stage"]).then(splitRecords),
  ]);
  // `status` is silent on files that git was told to overlook, and a commit holds nothing of a submodule's content.
  const unseen = tagged
    .filter((entry) => !/^H 1[02]0/.test(entry))
    .map((entry) => entry.slice(entry.indexOf("\t") + 1));
  return {
    files: paths.filter(within([...status.map((entry) => entry.slice(3)), ...unseen])),
    staged: status.filter((entry) => /^[AMT][MDT]/.test(entry)).map((entry) => entry.slice(3)),
  };
}

export async function hasDetachedCommits(top: string, caller: GitCaller): Promise<boolean> {
  const args = ["rev-list", "-1", "--ignore-missing", "HEAD", "--not", "--branches", "--tags", "--remotes", "--"];
  return (await gitText(top, caller, args)) !== "";
}

/** The ignored files and folders in which something has been written since that time. */
export async function ignoredWrittenSince(top: string, { ignored }: Snapshot, since: number): Promise<GitPath[]> {
  const isNew = async (path: GitPath): Promise<boolean> => ((await statsOf(top, path))?.ctimeMs ?? 0) >= since;
  const written: GitPath[] = [];
  for (const path of ignored) {
    const files = path.endsWith("/") ? await filesUnder(top, path.slice(0, -1)) : [path];
    if ((await inBatches(files, isNew)).includes(true)) written.push(path);
  }
  return written;
}

async function repositoriesIn(top: string, caller: GitCaller): Promise<GitPath[]> {
  const list = async (...args: string[]) => splitRecords(await git(top, caller, ["ls-files", "-z", ...args]));
  const [tracked, others] = await Promise.all([list("--stage"), list("--others", "--exclude-standard")]);
  const submodules = tracked.filter((entry) => entry.startsWith("160000")).map((entry) => entry.split("\t")[1]!);
  const untracked = others.filter((path) => path.endsWith("/")).map((path) => path.slice(0, -1));
  return [...submodules, ...untracked].filter((path) => existsSync(join(top, shownPath(path), ".git")));
}

/** The repositories inside a checkout that have a commit which their like in `origin` lacks. */
export async function repositoriesWithOwnCommits(top: string, origin: string, caller: GitCaller): Promise<GitPath[]> {
  const found: GitPath[] = [];
  for (const path of await repositoriesIn(top, caller)) {
    const [copy, original] = [join(top, shownPath(path)), join(origin, shownPath(path))];
    const input = await git(copy, caller, ["rev-list", "--no-walk", "--all"]);
    const known =
      existsSync(join(original, ".git")) &&
      !(await git(original, caller, ["cat-file", "--batch-check"], { input })).includes(" missing");
    if (input.length > 0 && !known) found.push(path);
    for (const inner of await repositoriesWithOwnCommits(copy, original, caller)) found.push(`${path}/${inner}`);
  }
  return found;
}
