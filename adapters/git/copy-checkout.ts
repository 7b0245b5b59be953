import { constants, existsSync } from "node:fs";
import { copyFile, mkdir, readdir, readlink, realpath, symlink, utimes } from "node:fs/promises";
import { join, sep } from "node:path";
import { git, type GitCaller } from "./git.ts";
import {
  foldersAbove,
  type GitPath,
  inBatches,
  isStorable,
  joinRecords,
  onDisk,
  shownPath,
  splitRecords,
  statsOf,
} from "./paths.ts";
import { describeRepository } from "./repository.ts";

/** What git keeps in its folder by itself. The rest belongs to tools, such as the keys of git-crypt. */
const GITS_OWN =
  /^([A-Z_]+|(shared)?index.*|config.*|.*\.(lock|pid|log)|objects|refs|reftable|packed-refs|logs|hooks|info|branches|remotes|description|shallow|worktrees|modules|commondir|gitdir|locked|rr-cache|rebase-.*|sequencer|fsmonitor.*|\.agentctl-sandbox)$/;

export interface CopyContext extends GitCaller {
  /** A folder that is never copied, since the copy lies in it. */
  readonly state: string;
}

/** The folder of a repository inside a checkout ends in a slash, unless it is a submodule. */
export async function listFiles(top: string, caller: GitCaller): Promise<GitPath[]> {
  const args = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
  return [...new Set(splitRecords(await git(top, caller, args)))];
}

/**
 * Copies files and links with their times, and leaves alone what is there already. It follows no link on either side.
 * Returns the paths that are folders.
 */
export async function copyFiles(
  from: string,
  to: string,
  paths: readonly GitPath[],
  signal: AbortSignal | undefined,
  onCopied?: (path: GitPath) => void,
): Promise<GitPath[]> {
  const entered = new Map<GitPath, Promise<boolean>>();
  async function enter(folder: GitPath): Promise<boolean> {
    if (!(await statsOf(from, folder))?.isDirectory()) return false;
    return (await statsOf(to, folder))?.isDirectory() ?? mkdir(onDisk(to, folder)).then(() => true);
  }
  async function copy(path: GitPath): Promise<GitPath[]> {
    for (const folder of foldersAbove(path)) {
      if (!entered.has(folder)) entered.set(folder, enter(folder));
      if (!(await entered.get(folder))) return [];
    }
    const stats = await statsOf(from, path);
    if (!stats || !isStorable(stats)) return stats?.isDirectory() ? [path.replace(/\/$/, "")] : [];
    const [source, target] = [onDisk(from, path), onDisk(to, path)];
    try {
      if (stats.isSymbolicLink()) await symlink(await readlink(source, "buffer"), target);
      else await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      if (stats.isFile()) await utimes(target, stats.atime, stats.mtime);
      onCopied?.(path);
    } catch (error) {
      // The user may be at work in the checkout, and have just deleted the file.
      if (!["EEXIST", "ENOENT"].includes((error as NodeJS.ErrnoException).code!)) throw error;
    }
    return [];
  }
  return (await inBatches(paths, copy, signal)).flat();
}

async function linkToolData(from: string, to: string): Promise<void> {
  for (const name of await readdir(from))
    if (!GITS_OWN.test(name) && !existsSync(join(to, name))) await symlink(join(from, name), join(to, name));
}

/** The index is that of HEAD, so the uncommitted changes show as such. What a sparse checkout lacks is not deleted. */
async function makeIndex(from: string, to: string, context: CopyContext): Promise<void> {
  const hasCommit = (await git(to, context, ["rev-parse", "-q", "--verify", "HEAD"], { tolerates: 1 })).length > 0;
  if (!hasCommit) return;
  await git(to, context, ["read-tree", "HEAD"]);
  const tagged = splitRecords(await git(from, context, ["ls-files", "-z", "-t"]));
  const sparse = new Set(tagged.filter((entry) => entry.startsWith("S ")).map((entry) => entry.slice(2)));
  if (sparse.size > 0) {
    const input = joinRecords(
      splitRecords(await git(to, context, ["ls-files", "-z"])).filter((one) => sparse.has(one)),
    );
    await git(to, context, ["update-index", "--skip-worktree", "-z", "--stdin"], { input });
  }
}

async function allLieIn(folders: readonly string[], paths: readonly string[]): Promise<boolean> {
  const [around, inside] = await Promise.all(
    [folders, paths].map((all) => Promise.all(all.map((one) => realpath(one)))),
  );
  return inside!.every((path) => around!.some((folder) => (path + sep).startsWith(folder + sep)));
}

/** A clone and not a worktree, so that nothing is written to the user's own. `outer` is the git folder of the checkout around it. */
async function copyRepository(from: string, to: string, outer: string, context: CopyContext): Promise<void> {
  const [source, gitDir] = [await describeRepository(from, context), join(to, ".git")];
  const { common } = source;
  // An agent may have pointed this `.git` at a repository that it cannot read.
  if (!(await allLieIn([from, outer], [source.gitDir, common, join(common, "config")]))) return;
  await git(to, context, ["clone", "--quiet", "--mirror", "--template=", "--", from, gitDir], {
    env: { GIT_ALLOW_PROTOCOL: "file" },
  });
  await copyFile(join(common, "config"), join(gitDir, "config"));
  const configure = (...args: string[]) =>
    git(from, context, ["config", "--file", join(gitDir, "config"), ...args], { tolerates: 5 });
  await configure("--unset", "core.worktree");
  await configure("core.bare", "false");
  await copyCheckout(from, to, context);
}

/**
 * Fills an empty checkout with the files of another as they are on the disk, but for the ignored ones. No filter has to
 * make them, so this needs neither the network nor a key.
 */
export async function copyCheckout(from: string, to: string, context: CopyContext): Promise<void> {
  const [source, target] = await Promise.all([describeRepository(from, context), describeRepository(to, context)]);
  await linkToolData(source.gitDir, target.gitDir);
  const isState = (path: GitPath): boolean => `${join(from, shownPath(path))}/`.startsWith(`${context.state}/`);
  const holdsState = context.state.startsWith(`${from}/`);
  const paths = (await listFiles(from, context)).filter((path) => !holdsState || !isState(path));
  for (const folder of await copyFiles(from, to, paths, context.signal)) {
    await mkdir(onDisk(to, folder), { recursive: true });
    const [inner, copy] = [join(from, shownPath(folder)), join(to, shownPath(folder))];
    if (existsSync(join(inner, ".git"))) await copyRepository(inner, copy, source.common, context);
  }
  await makeIndex(from, to, context);
}
