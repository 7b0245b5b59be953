import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { removeFolder, removeLargeFolder } from "../../../adapters/files/remove-folder.ts";
import { removeUnusedMirrors } from "../../../adapters/git/mirror.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { removeLayers } from "../../../adapters/sandbox/cache-layers.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { Checkouts } from "./checkouts.ts";
import { originOf, remainsOf } from "./find-workspace.ts";
import { lossesOf } from "./losses.ts";
import { opened, withWorkspace } from "./open-workspace.ts";
import { layersOfConversation } from "./sandbox/layer-folders.ts";
import { tearDown } from "./teardown.ts";
import { deleteBranch } from "./users-branch.ts";

/** Why the workspace must stay, if it must. */
export async function reasonToKeep(
  checkouts: Checkouts,
  row: WorkspaceRow,
  env: Environment,
): Promise<string | undefined> {
  if (row.discarded || row.settings.expendable || !existsSync(row.path)) return undefined;
  try {
    const losses = await withWorkspace(checkouts, row, { env }, lossesOf);
    return losses.length > 0 ? `it has ${losses.join(", and ")}` : undefined;
  } catch (error) {
    return `what it holds is not known (${messageOf(error)})`;
  }
}

async function removeFiles(checkouts: Checkouts, row: WorkspaceRow): Promise<void> {
  const { id, conversation, path, createdAt } = row;
  // The checkout goes first. Without its store, nobody could tell what is left of it.
  for (const folder of [path, remainsOf(row)]) await removeLargeFolder(folder);
  for (const name of [id, conversation ?? id])
    await removeLayers(layersOfConversation(checkouts.state, { id: name, createdAt }));
  await checkouts.forget(path);
  await removeUnusedMirrors(dirname(dirname(path)));
}

const deleteOwnBranch = (checkouts: Checkouts, { id }: WorkspaceRow, env: Environment): Promise<void> =>
  opened(checkouts, id, { env })
    .then(deleteBranch)
    .catch(() => {});

/** For one that no agent has worked in. */
export async function unmake(checkouts: Checkouts, row: WorkspaceRow, env: Environment): Promise<void> {
  if (row.worktree && row.settings.mirrors) await deleteOwnBranch(checkouts, row, env);
  await removeFiles(checkouts, row);
}

/** Returns notes. The branch stays, but for a child's that a lead has applied: that would keep the lead's own worktree for good. */
export async function removeWorkspace(checkouts: Checkouts, row: WorkspaceRow, env: Environment): Promise<string[]> {
  const notes = await tearDown(checkouts.services, row, env);
  const { pending, takenOut } = row.settings.inCheckout ?? {};
  if (row.worktree && pending === 0 && takenOut === 0 && checkouts.workspaceWithTop(originOf(row)!))
    await deleteOwnBranch(checkouts, row, env);
  await removeFiles(checkouts, row);
  return notes;
}

/** The records of its turns, and its sandboxes' caches. */
export async function removeRecords(checkouts: Checkouts, row: ConversationRow): Promise<void> {
  await removeLayers(layersOfConversation(checkouts.state, row));
  await removeFolder(checkouts.recordsOf(row, { env: {} }).folder);
}
