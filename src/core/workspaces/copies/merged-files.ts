import { amendTree } from "../../../../adapters/git/amend-tree.ts";
import { changesOf, editsOf } from "../../../../adapters/git/changes.ts";
import { TURN_CAPS } from "../../../../adapters/git/size-caps.ts";
import { Store } from "../../../../adapters/git/store.ts";
import { planApply } from "../apply.ts";
import { versionOf } from "../changed-files.ts";
import type { Work } from "../work.ts";
import type { ApplyOrder, Files, Merged } from "../workplaces.ts";
import type { OpenWorkspace } from "../workspace-record.ts";
import { copyFor, filesOfWorkspace, sideOf } from "./read-work.ts";

async function filesAlone(workspace: OpenWorkspace, { tree, changes }: Work): Promise<Files> {
  if (!workspace.row.discarded) return filesOfWorkspace(workspace);
  const before = await amendTree(workspace.store, tree!, sideOf(editsOf(changes), "before"));
  return {
    copy: copyFor(workspace, workspace.store),
    checkedIn: "copy",
    snapshot: tree!,
    before,
    after: tree!,
    changes,
  };
}

/** The user's checkout as this apply would leave it. Throws as the apply would. */
export async function mergedFilesOf(workspace: OpenWorkspace, order: ApplyOrder): Promise<Merged> {
  const { top, work, plan } = await planApply(workspace, order);
  const [{ caller, folder, lenders }, snapshotter] = [workspace.store, workspace.checkouts.snapshotterOf(top)];
  const merged = { snapshot: work.tree, version: versionOf(work.changes) };
  if (plan.edits.length === 0) return merged;
  // No check passes with conflict markers, so the work is checked as its agent has left it.
  if (plan.conflicts.length > 0) return { ...merged, hasMarkers: true, files: await filesAlone(workspace, work) };
  const [{ tree: before }, users] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
  const store = new Store(folder, caller, [...lenders, users.folder, ...users.lenders]);
  const [after, changes] = await Promise.all([
    amendTree(store, before, sideOf(plan.edits, "after")),
    changesOf(store, plan.edits),
  ]);
  const copy = copyFor(workspace, store, "positions" in work ? work.positions[0]!.upstream : undefined);
  return { ...merged, files: { copy, checkedIn: "copy", snapshot: after, before, after, changes } };
}
