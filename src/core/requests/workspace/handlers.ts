import { piecesOfPatch } from "../../../../adapters/git/patch.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { appliesIn, noteStanding, stampOf } from "../../workspaces/applies.ts";
import { versionOf } from "../../workspaces/changed-files.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { changesOfWorkspace } from "../../workspaces/find-changes.ts";
import { originOf } from "../../workspaces/find-workspace.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";
import { withWorkspace } from "../../workspaces/open-workspace.ts";
import { LATEST, readWork, type Work } from "../../workspaces/work.ts";

export { diff } from "./diff.ts";
export { undo } from "./undo.ts";
export { updateWorktree } from "./update.ts";

export async function* patchOfClone(checkouts: Checkouts, row: WorkspaceRow, env: Environment): AsyncGenerator<string> {
  const { store, changes } = await changesOfWorkspace(checkouts, row, { env });
  yield* piecesOfPatch(store, changes);
  await checkouts.services.interpreter.request((step) =>
    amendWorkspace(step, row.id, { delivered: versionOf(changes) }),
  );
}

/** This starts no process unless a file that was applied has changed. If the checkout cannot be read, nothing is said of it. */
export async function lookAtCheckout(checkouts: Checkouts, row: WorkspaceRow, env: Environment): Promise<void> {
  try {
    await withWorkspace(checkouts, row, { env }, async (workspace) => {
      const { store } = workspace;
      if (workspace.row.settings.inCheckout?.stamp === (await stampOf(originOf(row)!, await appliesIn(store)))) return;
      await noteStanding(workspace, (await store.load<Work>(LATEST)) ?? (await readWork(workspace)));
    });
  } catch {
    checkouts.services.interpreter.step((step) => amendWorkspace(step, row.id, { inCheckout: undefined }));
  }
}
