import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { removeLargeFolder } from "../../../adapters/files/remove-folder.ts";
import { allFinished } from "../../../adapters/git/all-finished.ts";
import { foldersAbove, type GitPath, onDisk, shownPath, within } from "../../../adapters/git/paths.ts";
import { shellWords } from "../../../adapters/process/shell-words.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { someOf } from "../../text/some-of.ts";
import { changedFileOf } from "./changed-files.ts";
import { remainsOf } from "./find-workspace.ts";
import { ignoredWorkIn } from "./ignored-work.ts";
import { hasOtherCommits, repositoriesWithOwnCommits } from "./losses.ts";
import { tearDown } from "./teardown.ts";
import { branchRefOf, deleteBranch, publish, usersGit } from "./users-branch.ts";
import { LATEST, readPresentWork } from "./work.ts";
import type { Discarded, DiscardOrder } from "./workplaces.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

async function moveAside({ row, path: top }: OpenWorkspace, paths: readonly GitPath[]): Promise<string[]> {
  const [folder, isMoved] = [join(remainsOf(row), "files"), within(paths)];
  for (const path of new Set(paths)) {
    const parent = foldersAbove(path).at(-1);
    if (parent !== undefined && isMoved(parent)) continue;
    await mkdir(onDisk(folder, parent ?? ""), { recursive: true });
    await rename(onDisk(top, path), onDisk(folder, path));
  }
  return paths.length > 0 ? [`What no diff holds is in ${folder}: ${someOf(paths.map(shownPath))}`] : [];
}

async function bundleBranch(workspace: OpenWorkspace): Promise<string[]> {
  const { branch } = workspace.row.worktree!;
  const onlyHere = [branchRefOf(workspace), "--not", `--exclude=${branch}`, "--branches", "--tags", "--remotes"];
  using users = await usersGit(workspace);
  if ((await users.text(["rev-list", "-1", "--ignore-missing", ...onlyHere])) === "") return [];
  const bundle = join(remainsOf(workspace.row), "commits.bundle");
  await mkdir(dirname(bundle), { recursive: true });
  await users.read(["bundle", "create", "--quiet", bundle, ...onlyHere]);
  return [`For its commits: git fetch ${shellWords([bundle])} ${branch}:${branch}`];
}

/** What a diff of it does not hold. */
async function holdingsOf(workspace: OpenWorkspace) {
  const work = await readPresentWork(workspace);
  if (workspace.row.worktree) await publish(workspace).catch(() => {});
  const [ignored, inner, hasOthers] = await allFinished([
    ignoredWorkIn(workspace, work),
    repositoriesWithOwnCommits(workspace),
    hasOtherCommits(workspace, [workspace.record.published?.from]),
  ]);
  const unrecorded = [
    ...ignored,
    ...work.leftOut,
    ...inner.map((folder) => `${folder}/.git`),
    ...(hasOthers ? [".git"] : []),
  ];
  return { files: work.changes.map(changedFileOf), unrecorded };
}

export async function discard(workspace: OpenWorkspace, { env, onDiscarded }: DiscardOrder): Promise<Discarded> {
  const { row, path, store, checkouts } = workspace;
  if (!existsSync(path)) await store.forget(LATEST);
  const { files, unrecorded } = existsSync(path) ? await holdingsOf(workspace) : { files: [], unrecorded: [] };
  const notes = await tearDown(checkouts.services, row, env);
  notes.push(
    ...(await moveAside(
      workspace,
      unrecorded.filter((left) => existsSync(onDisk(path, left))),
    )),
  );
  await onDiscarded();
  await removeLargeFolder(path);
  try {
    const bundled = row.worktree ? await bundleBranch(workspace) : [];
    if (row.worktree) await deleteBranch(workspace);
    return { files, notes: [...bundled, ...notes] };
  } catch (error) {
    return { files, keptBranch: true, notes: [...notes, `Its branch stays, as ${messageOf(error)}.`] };
  }
}
