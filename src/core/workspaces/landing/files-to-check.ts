import { amendTree } from "../../../../adapters/git/amend-tree.ts";
import { editsOf, isSubmodule, SUBMODULE, versionsIn } from "../../../../adapters/git/changes.ts";
import { type OwnRepository, prefixOf } from "../../../../adapters/git/own-repository.ts";
import { within } from "../../../../adapters/git/paths.ts";
import { asOnDisk, usersEdits } from "../base.ts";
import { copyFor, filesOfWork, sideOf } from "../copies/read-work.ts";
import { ownGit } from "../users-branch.ts";
import type { PresentWork } from "../work.ts";
import type { Files } from "../workplaces.ts";
import type { OpenWorkspace } from "../workspace-record.ts";

/** The files of a tree that is to be committed on `tip`, as a checkout has them. */
export async function filesToCheck(
  workspace: OpenWorkspace,
  work: PresentWork,
  tip: string,
  tree: string,
): Promise<Files> {
  const [{ store, record }, files] = [workspace, await filesOfWork(workspace, work)];
  const [own, ...inner] = record.repositories as [OwnRepository, ...OwnRepository[]];
  using git = ownGit(workspace);
  const isInner = within(inner.map(({ folder }) => folder));
  // These may be in the worktree as no commit has them.
  const unsure = [...own.uncommitted.map(({ path }) => path), ...work.shift.keys()].filter((path) => !isInner(path));
  const wanted = new Map([
    ...(await versionsIn(git, tree, unsure)),
    ...sideOf(await usersEdits(git, own.start, tree), "after"),
  ]);
  const known = [work.shift, new Map(sideOf(editsOf(work.changes), "after"))];
  const versions = [
    ...(await asOnDisk(
      workspace,
      own,
      [...wanted].filter(([, one]) => one?.mode !== SUBMODULE),
      known,
    )),
  ];
  for (const other of inner.filter(({ uncommitted }) => uncommitted.length > 0)) {
    const committed = sideOf(
      other.uncommitted.filter((edit) => !isSubmodule(edit)),
      "before",
    );
    for (const [path, version] of await asOnDisk(workspace, other, committed, []))
      versions.push([prefixOf(other) + path, version]);
  }
  return { ...files, copy: copyFor(workspace, store, tip), after: await amendTree(store, files.before, versions) };
}
