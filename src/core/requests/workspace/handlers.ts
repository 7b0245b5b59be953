import { piecesOfPatch } from "../../../../adapters/git/patch.ts";
import type { WorkspaceRow } from "../../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import { versionOf } from "../../workspaces/changed-files.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { changesOfWorkspace } from "../../workspaces/find-changes.ts";
import { amendWorkspace } from "../../workspaces/live-workspaces.ts";

export { diff } from "./diff.ts";
export { lookAtCheckout } from "./look-at-checkout.ts";
export { undo } from "./undo.ts";
export { updateWorktree } from "./update.ts";

export async function* patchOfClone(checkouts: Checkouts, row: WorkspaceRow, env: Environment): AsyncGenerator<string> {
  const { store, changes } = await changesOfWorkspace(checkouts, row, { env });
  yield* piecesOfPatch(store, changes);
  await checkouts.services.interpreter.request((step) =>
    amendWorkspace(step, row.id, { delivered: versionOf(changes) }),
  );
}
