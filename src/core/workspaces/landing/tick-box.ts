import { contentsOf, storeContent } from "../../../../adapters/git/blobs.ts";
import type { Edit } from "../../../../adapters/git/changes.ts";
import type { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { gitPathOf, shownPath } from "../../../../adapters/git/paths.ts";
import type { PlanOfCommit } from "./contract.ts";

const withoutTicks = (text: string): string => text.replace(/\[[^\]\n]\]/g, "[ ]");

/** Boxes that an agent has ticked would conflict with its neighbours', and may claim more than it has done. */
export async function withoutTickedBoxes(git: OwnConfig, edits: readonly Edit[], file: string | undefined) {
  const edit = edits.find(({ path }) => shownPath(path) === file);
  if (!edit?.before || !edit.after) return edits;
  const [before, after] = (await contentsOf(git, [edit.before, edit.after])).map(withoutTicks);
  return before === after ? edits.filter((other) => other !== edit) : edits;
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
