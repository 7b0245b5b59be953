import { contentsOf, storeContent } from "../../../../adapters/git/blobs.ts";
import { type Edit, editsOf } from "../../../../adapters/git/changes.ts";
import { planMerge } from "../../../../adapters/git/merge.ts";
import type { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { gitPathOf, shownPath } from "../../../../adapters/git/paths.ts";
import type { Store } from "../../../../adapters/git/store.ts";
import { transact } from "../transaction.ts";
import { readPresentWork } from "../work.ts";
import type { OpenWorkspace } from "../workspace-record.ts";
import type { PlanOfCommit } from "./contract.ts";

const withoutTicks = (text: string): string => text.replace(/\[[^\]\n]\]/g, "[ ]");

/** Boxes that an agent has ticked would conflict with its neighbours', and may claim more than it has done. */
export async function withoutTickedBoxes(git: Store, edits: readonly Edit[], file: string | undefined) {
  const edit = edits.find(({ path }) => shownPath(path) === file);
  if (!edit?.before || !edit.after) return edits;
  const [before, after] = (await contentsOf(git, [edit.before, edit.after])).map(withoutTicks);
  return before === after ? edits.filter((other) => other !== edit) : edits;
}

/** The same for the worktree's own file, before an update would put markers there. */
export async function untickBoxes(workspace: OpenWorkspace, file: string): Promise<void> {
  const [{ store, path: top, handle, checkouts }, edits] = [
    workspace,
    editsOf((await readPresentWork(workspace)).changes),
  ];
  const kept = await withoutTickedBoxes(store, edits, file);
  const back = edits
    .filter((edit) => !kept.includes(edit))
    .map(({ path, before, after }) => ({ path, before: after, after: before }));
  if (back.length > 0)
    await transact(checkouts.services, {
      store,
      top,
      plan: await planMerge(store, top, back),
      refusal: `${handle} cannot be updated`,
    });
}

/** The edit that ticks the task's box in this tree, if that has the plan's file. */
export async function tickIn(git: OwnConfig, tree: string, id: string, { file, title }: PlanOfCommit) {
  if (file === undefined) return undefined;
  const path = gitPathOf(file);
  const [, mode, oid] =
    /^(100\d+) blob (\w+)/.exec(await git.text(["--literal-pathspecs", "ls-tree", tree, "--", file])) ?? [];
  if (!mode || !oid) return undefined;
  const { tickTask } = await import("../../../../adapters/plan-file/tick-task.ts");
  const ticked = tickTask(await git.read(["cat-file", "blob", oid]), { id, title });
  return ticked && { path, after: { mode, oid: await storeContent(git, Buffer.from(ticked).toString("latin1")) } };
}
