import {
  changesOf,
  differs,
  type Edit,
  editsBetween,
  isSame,
  type Version,
  versionsIn,
} from "../../../adapters/git/changes.ts";
import { isAncestor } from "../../../adapters/git/history.ts";
import { planMerge } from "../../../adapters/git/merge.ts";
import { type GitPath, shownPath } from "../../../adapters/git/paths.ts";
import { withGrownRenames } from "../../../adapters/git/renames.ts";
import { rebase } from "../../../adapters/git/replay.ts";
import { unfinishedIn } from "../../../adapters/git/repository.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { invalid } from "../policy/invalid.ts";
import { acrossRenames } from "./across-renames.ts";
import { noteStanding } from "./applies.ts";
import { type Shift, shiftAt } from "./base.ts";
import { changedFileOf } from "./changed-files.ts";
import { makeEmptySubmodule, planSubmoduleUpdates } from "./submodule-updates.ts";
import { permissionsOfRenamed, transact } from "./transaction.ts";
import { ownGit, publish, takeUsersRefs, tipsIn, usersGit } from "./users-branch.ts";
import { readPresentWork } from "./work.ts";
import type { Updated } from "./workplaces.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

/** The agent's commits go on top of the user's branch. What conflicts is left uncommitted in the files, between markers. */
export async function update(workspace: OpenWorkspace): Promise<Updated> {
  const { store, path, handle, checkouts } = workspace;
  const [followed] = workspace.record.follows;
  if (followed === undefined) throw invalid(`${handle} began on no branch, so there is none to bring it up to.`);
  const branch = shownPath(followed).replace(/^refs\/\w+\//, "");
  using users = await usersGit(workspace);
  const tip = await users.commitAt(shownPath(followed));
  if (tip === undefined) throw invalid(`The branch ${branch}, which ${handle} began on, is gone.`);
  await takeUsersRefs(workspace);
  using git = ownGit(workspace);
  const unfinished = unfinishedIn(git.repository);
  if (unfinished)
    throw invalid(`The worktree of ${handle} is in the middle of ${unfinished}. Have its agent finish that first.`);
  const { first, now, positions, shift, changes: work } = await readPresentWork(workspace);
  const [{ own, head, upstream, behind }, result] = [positions[0]!, { conversation: handle, branch, commit: tip }];
  if (head === undefined) throw invalid(`The worktree of ${handle} is on a branch with no commit.`);
  const { given, follows, marked = [], cutFromCommits = [] } = workspace.record;
  // The user may have dropped the commit that it builds on.
  const isStillUsers = await Promise.all(
    tipsIn(given, follows).map((one) => isAncestor(git, behind ?? upstream!, one)),
  );
  if (isStillUsers.includes(true) && (await isAncestor(git, tip, head)))
    return { ...result, files: [], conflicts: [], notes: [] };

  const trees = { first: first.tree, now: now.tree };
  const submodules = await planSubmoduleUpdates(workspace, positions, tip);
  const wanted = await shiftAt(workspace, submodules.wanted, trees);
  const atFirst = await versionsIn(store, first.tree, new Set([...shift.keys(), ...wanted.keys()]));
  const at = (base: Shift, file: GitPath): Version => (base.has(file) ? base : atFirst).get(file)!;
  const edits = [...atFirst.keys()].map((file) => ({ path: file, before: at(shift, file), after: at(wanted, file) }));
  const { changes, conflicts: ofNames } = acrossRenames(
    await withGrownRenames(store, await changesOf(store, edits.filter(differs))),
    await withGrownRenames(store, work),
  );
  const plan = await planMerge(store, path, changes, { labels: [handle, branch] });
  const to = await rebase(git, behind ?? own.start!, head, workspace.record.tips, tip);
  const conflicts = [...plan.conflicts, ...ofNames];
  const inConflict = conflicts.map((conflict) => conflict.path);
  const isUsers = (edit: Edit): boolean =>
    own.uncommitted.some((one) => one.path === edit.path && isSame(one.after, edit.after));
  const committed = (await editsBetween(git, upstream, head)).flatMap((edit) => (isUsers(edit) ? [] : edit.path));
  await workspace.amend({
    marked: [...new Set([...marked, ...inConflict])],
    cutFromCommits: [...new Set([...cutFromCommits, ...inConflict.filter((file) => committed.includes(file))])],
  });
  const notes = await transact(checkouts.services, {
    store,
    top: path,
    plan,
    permissions: permissionsOfRenamed(changes, plan),
    heads: [{ repository: git.repository, from: head, to, detaches: false }, ...submodules.heads],
    refusal: `${handle} cannot be updated`,
  });
  for (const folder of submodules.added) await makeEmptySubmodule(path, folder);
  notes.push(...submodules.notes);
  await publish(workspace).catch((error: unknown) =>
    notes.push(`Its branch stays where it was, as ${messageOf(error)}.`),
  );
  await noteStanding(workspace, await readPresentWork(workspace));
  return {
    ...result,
    files: (await changesOf(store, plan.edits)).map(changedFileOf),
    conflicts: conflicts.map((conflict) => ({ ...conflict, path: shownPath(conflict.path) })),
    notes,
  };
}
