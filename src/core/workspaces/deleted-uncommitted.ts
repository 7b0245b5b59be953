import { missingAmong } from "../../../adapters/git/blobs.ts";
import { changesOf, type Edit, isSubmodule } from "../../../adapters/git/changes.ts";
import type { GitPath } from "../../../adapters/git/paths.ts";
import { usersGit } from "./users-branch.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

/** The files that these edits of the user's checkout delete, and whose last version is not in the user's git. */
export async function deletedUncommitted(workspace: OpenWorkspace, made: readonly Edit[]): Promise<GitPath[]> {
  const deleted = new Set(made.flatMap(({ path, after }) => (after ? [] : path)));
  const lost = (workspace.record.repositories[0]?.uncommitted ?? []).filter(
    (edit) => edit.after && !isSubmodule(edit) && deleted.has(edit.path),
  );
  if (lost.length === 0) return [];
  const renamed = new Set((await changesOf(workspace.store, made)).map(({ from }) => from));
  using users = await usersGit(workspace);
  const missing = await missingAmong(
    users,
    lost.map(({ after }) => after!.oid),
  );
  return lost.flatMap(({ path, after }) => (missing.has(after!.oid) && !renamed.has(path) ? path : []));
}
