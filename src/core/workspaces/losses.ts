// What exists only in a workspace, and would go with it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { missingAmong } from "../../../adapters/git/blobs.ts";
import { differs, type Edit, editsBetween } from "../../../adapters/git/changes.ts";
import { statusOf } from "../../../adapters/git/fill-checkout.ts";
import { asCheckedOut } from "../../../adapters/git/filters.ts";
import { git, type GitCaller } from "../../../adapters/git/git.ts";
import { commitsOf } from "../../../adapters/git/history.ts";
import { readIndex } from "../../../adapters/git/index-entries.ts";
import { hasChange } from "../../../adapters/git/merge-file.ts";
import { MERGES_AT_ONCE } from "../../../adapters/git/merge.ts";
import { fillMirror } from "../../../adapters/git/mirror.ts";
import { type GitPath, inBatches, shownPath, splitRecords, statsOf, within } from "../../../adapters/git/paths.ts";
import { readPresent } from "../../../adapters/git/present-files.ts";
import { someOf } from "../../text/some-of.ts";
import { appliesIn, isPending, standingOf } from "./applies.ts";
import { versionOf } from "./changed-files.ts";
import { deletedUncommitted } from "./deleted-uncommitted.ts";
import { originOf } from "./find-workspace.ts";
import { ignoredWorkIn } from "./ignored-work.ts";
import { ownGit, publish, usersCommitsIn, usersGit } from "./users-branch.ts";
import { type PresentWork, readPresentWork } from "./work.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

/** Of the user's commits since the workspace was made, the first so many are searched for applied work. */
const MOST_COMMITS = 200;

/** Those of the edits that no commit of the user's has had, which is where applied work is once it has been built on. */
async function neverCommitted(workspace: OpenWorkspace, edits: readonly Edit[]): Promise<Edit[]> {
  const { store, record } = workspace;
  const [own, left] = [record.repositories[0]!, new Map(edits.map((edit) => [edit.path, edit]))];
  if (left.size === 0) return [];
  using users = await usersGit(workspace);
  await fillMirror(own.mirror, own.sources, store.caller.signal);
  const commits = await commitsOf(users, ["--no-merges", "--branches"], [own.start!, ...record.tips.slice(0, 1)]);
  for (const { oid, parents } of commits.slice(0, MOST_COMMITS)) {
    const changed =
      left.size === 0 ? [] : (await editsBetween(users, parents[0], oid)).filter(({ path }) => left.has(path));
    for (const [path, version] of await asCheckedOut(workspace, own, changed))
      if (await hasChange(store, version, left.get(path)!)) left.delete(path);
  }
  return [...left.values()];
}

/** The changed files whose change the user's checkout lacks. */
async function notInCheckout(workspace: OpenWorkspace, work: PresentWork): Promise<Edit[]> {
  const { store, row } = workspace;
  const origin = originOf(row);
  if (row.settings.delivered === versionOf(work.changes)) return [];
  const isThere = origin !== undefined && existsSync(origin);
  const files = await standingOf(workspace, work, isThere ? await appliesIn(store) : []);
  const open = files.filter((file) => differs(file) && (file.takenOut || isPending(file)));
  if (!isThere || open.length === 0) return open;
  const present = await readPresent(store, origin, open);
  const lacks = async (file: Edit) => ((await hasChange(store, present.get(file.path)!.version, file)) ? [] : [file]);
  return (await inBatches(open, lacks, store.caller.signal, MERGES_AT_ONCE)).flat();
}

/** The agent's commit whose work a branch or a tag of the user's has, if one has. */
async function safeCommitOf(workspace: OpenWorkspace): Promise<string | undefined> {
  if (!workspace.row.worktree) return undefined;
  await publish(workspace).catch(() => {});
  const { published } = workspace.record;
  try {
    using users = await usersGit(workspace);
    const loose = await users.text(["rev-list", "-1", published!.commit, "--not", "--branches", "--tags", "--remotes"]);
    return loose === "" ? published!.from : undefined;
  } catch {
    return undefined;
  }
}

async function repositoriesIn(top: string, caller: GitCaller): Promise<GitPath[]> {
  const list = async (...args: string[]) => splitRecords(await git(top, caller, ["ls-files", "-z", ...args]));
  const [tracked, others] = await Promise.all([list("--stage"), list("--others", "--exclude-standard")]);
  const submodules = tracked.filter((entry) => entry.startsWith("160000")).map((entry) => entry.split("\t")[1]!);
  const untracked = others.filter((path) => path.endsWith("/")).map((path) => path.slice(0, -1));
  const direct = [...submodules, ...untracked].filter((path) => existsSync(join(top, shownPath(path), ".git")));
  const inner = await Promise.all(direct.map((path) => repositoriesIn(join(top, shownPath(path)), caller)));
  return direct.flatMap((path, index) => [path, ...inner[index]!.map((one) => `${path}/${one}`)]);
}

/** The repositories inside a workspace that have a commit which neither their remote nor their like in the origin has. */
export async function repositoriesWithOwnCommits(workspace: OpenWorkspace): Promise<GitPath[]> {
  const { path: top, store, record } = workspace;
  const found: GitPath[] = [];
  for (const folder of await repositoriesIn(top, store.caller)) {
    const own = record.repositories.find((one) => one.folder === folder);
    const listed = await git(join(top, shownPath(folder)), store.caller, ["rev-list", "--all", "--not", "--remotes"]);
    const commits = listed
      .toString()
      .split("\n")
      .filter((oid) => oid !== "" && oid !== own?.base);
    using users = own && commits.length > 0 ? await usersGit(workspace, own).catch(() => undefined) : undefined;
    if (users ? (await missingAmong(users, commits)).size > 0 : commits.length > 0) found.push(folder);
  }
  return found;
}

/** Whether a branch, a stash or HEAD has a commit that is not the user's, not pushed, and not reached from one of `safe`. */
export async function hasOtherCommits(
  workspace: OpenWorkspace,
  safe: readonly (string | undefined)[],
): Promise<boolean> {
  const { record } = workspace;
  using own = ownGit(workspace);
  const known = [...usersCommitsIn(record), record.repositories[0]!.base, ...safe].filter((oid) => oid !== undefined);
  return (await commitsOf(own, ["--all", "--not", "--remotes", "--not"], known)).length > 0;
}

/** Only `apply --revert` can bring these back. */
async function deletedByApplies(workspace: OpenWorkspace): Promise<GitPath[]> {
  const [origin, gone] = [originOf(workspace.row), [] as GitPath[]];
  for (const { made } of origin !== undefined && existsSync(origin) ? await appliesIn(workspace.store) : [])
    for (const path of await deletedUncommitted(workspace, made)) if (!(await statsOf(origin!, path))) gone.push(path);
  return gone;
}

/** In words. Work is safe once the user's checkout or one of their branches has it. */
export async function lossesOf(workspace: OpenWorkspace): Promise<string[]> {
  const work = await readPresentWork(workspace);
  const { head } = work.positions[0]!;
  const [lacking, safe] = [await notInCheckout(workspace, work), await safeCommitOf(workspace)];
  using own = ownGit(workspace);
  const [status, unusual] = await Promise.all([statusOf(own), readIndex(own, "unusual")]);
  // `status` is silent on files that git was told to overlook, and a commit holds nothing of a submodule's content.
  const isUncommitted = within([...status.map((entry) => entry.slice(3)), ...unusual.keys()]);
  const unsaved = lacking.filter(({ path }) => isUncommitted(path) || head !== safe);
  const files = [
    ...(await neverCommitted(workspace, unsaved).catch(() => unsaved)).map(({ path }) => path),
    ...work.leftOut,
  ];
  const isApplied = workspace.row.settings.inCheckout !== undefined && lacking.length === 0;
  const named = (what: string, paths: readonly GitPath[]) =>
    paths.length > 0 && `${what} (${someOf(paths.map(shownPath))})`;
  const staged = status.filter((entry) => /^[AMT][MDT]/.test(entry)).map((entry) => entry.slice(3));
  return [
    named("changes that are neither applied nor committed to a branch of yours", files),
    named("the last copy of files of yours that an apply has deleted", await deletedByApplies(workspace)),
    named("versions that are only staged", staged),
    named("ignored files that were written there", await ignoredWorkIn(workspace, work)),
    named("repositories with commits of their own", await repositoriesWithOwnCommits(workspace)),
    (await hasOtherCommits(workspace, [safe, isApplied ? head : undefined])) &&
      "a stash or commits on no branch of yours",
    workspace.record.locked === true && "a lock from `git worktree lock`",
  ].filter((loss) => loss !== false);
}
