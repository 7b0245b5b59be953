import { changesOf, type Edit, editsOf, reversed } from "../../../adapters/git/changes.ts";
import { type MergePlan, planMerge } from "../../../adapters/git/merge.ts";
import { type GitPath, shownPath } from "../../../adapters/git/paths.ts";
import type { Permissions } from "../../../adapters/git/permissions.ts";
import type { Store } from "../../../adapters/git/store.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { ChangedFile } from "../../../machines/domain/work.ts";
import { shownName } from "../../text/changes.ts";
import { someOf } from "../../text/some-of.ts";
import type { Step } from "../runtime/step.ts";
import { changedFileOf } from "./changed-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { LATE, noteOnLeftOut } from "./find-changes.ts";
import { chosenAmong, type NamedPaths } from "./named-paths.ts";
import { splitByTools, toolEditsOf } from "./tool-edits.ts";
import { conflictError, permissionsBefore, permissionsOfRenamed, transact } from "./transaction.ts";
import type { TurnRecord, Undo } from "./turn-record.ts";

const LISTED = 50;

export interface UndoOrder extends NamedPaths {
  readonly job: JobRow;
  /** Has the records of its conversation. */
  readonly store: Store;
  readonly top: string;
  /** How the turn is to stand. Default: the other way than now. */
  readonly undone?: boolean;
  /** What to do with changes that are not known to be the agent's. Default: refuse. */
  readonly others?: "undo" | "keep";
  readonly onMade: (step: Step, undone: boolean) => void;
}

export interface Undone {
  readonly files: readonly ChangedFile[];
  readonly undone: boolean;
  readonly notes: readonly string[];
}

function unsureError({ id }: JobRow, top: string, unsure: readonly Edit[]): AgentctlError {
  const fateOf = ({ before, after }: Edit): string =>
    before ? (after ? "" : " (would come back)") : " (would be deleted)";
  const listed = unsure.slice(0, LISTED).map((edit) => `  ${shownName(shownPath(edit.path))}${fateOf(edit)}`);
  const rest = unsure.length > LISTED ? [`  and ${unsure.length - LISTED} more`] : [];
  const lines = [
    `These changed in ${top} during the turn, but not by the agent's own tools. A command of its may have done that, or you, or another agent:`,
    ...listed,
    ...rest,
    `Nothing was changed. \`agentctl undo ${id} --yes\` takes them back too, and \`agentctl undo ${id} -- PATH…\` only the files that you name.`,
  ];
  return new AgentctlError("changes.unsure", lines.join("\n"));
}

/** All of them in a workspace, and those that the user has named or agreed to. */
async function toTakeBack(checkouts: Checkouts, order: UndoOrder, edits: readonly Edit[], isNamed: boolean) {
  const { job, store, top, others } = order;
  if (isNamed || others === "undo" || checkouts.workspaceWithTop(top)) return { own: edits, unsure: [] as GitPath[] };
  const split = await splitByTools(store, edits, toolEditsOf(checkouts.services.journal, job, top));
  const unsure = new Set(split.unsure);
  if (unsure.size > 0 && others !== "keep")
    throw unsureError(
      job,
      top,
      edits.filter(({ path }) => unsure.has(path)),
    );
  return split;
}

async function planReversal(
  { store, top, job }: UndoOrder,
  edits: readonly Edit[],
  refusal: string,
  known: Permissions,
) {
  const changes = (await changesOf(store, edits)).map(reversed);
  const plan = await planMerge(store, top, changes);
  const wayOut = `If a later turn has changed those, undo that first. Or take back by hand what \`agentctl diff ${job.id}\` shows.`;
  if (plan.conflicts.length > 0) throw conflictError(top, refusal, plan.conflicts, wayOut);
  return { store, top, plan, refusal, permissions: [...permissionsOfRenamed(changes, plan), ...known] };
}

const filesOf = async (store: Store, { edits }: MergePlan): Promise<ChangedFile[]> =>
  (await changesOf(store, edits)).map(changedFileOf);

/** Takes back a turn, or what an earlier undo has taken back. */
export async function undo(checkouts: Checkouts, order: UndoOrder): Promise<Undone> {
  const { job, store, top } = order;
  const record = (await store.load<TurnRecord>(job.id))!;
  const all = [
    ...record.changes,
    ...(record.ignored ?? []).filter(({ path }) => !record.changes.some((one) => one.path === path)),
  ];
  const earlier: Undo =
    record.lastUndo?.undone || record.lastUndo?.paths ? record.lastUndo : { changes: [], undone: false };
  const taken = earlier.paths && new Set(earlier.paths);
  const isUndone = (path: GitPath): boolean => taken?.has(path) ?? earlier.undone;
  const chosen = chosenAmong(all, order, [top], job.id);
  const isChosen = ({ path }: Edit): boolean => chosen?.has(path) ?? true;
  const paths = editsOf(all).map(({ path }) => path);
  const takesTheRest = order.others === "undo" && order.undone !== false && !paths.every(isUndone);
  const wasUndone = chosen ? [...chosen].every(isUndone) : earlier.undone && !takesTheRest;
  const nothing = { files: [], undone: earlier.undone };
  if (order.undone === wasUndone) return { ...nothing, notes: ["That has been done already."] };

  const stay = editsOf(earlier.changes);
  const open = editsOf(all).filter((edit) => isChosen(edit) && !isUndone(edit.path));
  const { own, unsure } = wasUndone
    ? { own: stay.filter(isChosen), unsure: [] as GitPath[] }
    : await toTakeBack(checkouts, order, open, !!chosen);
  const refusal = `${wasUndone ? "The undo of " : ""}${job.id} cannot be taken back`;
  const write = await planReversal(order, own, refusal, (wasUndone ? earlier : record).permissions ?? []);
  const notes = [
    ...(unsure.length > 0
      ? [`Left in place, as they may not be the agent's: the other changes to ${someOf(unsure.map(shownPath))}`]
      : []),
    ...(record.lost?.length && !wasUndone
      ? [`Not brought back, as git ignores them and they are large or generated: ${someOf(record.lost.map(shownPath))}`]
      : []),
    ...(record.late && !wasUndone && order.others === "undo" ? [LATE] : []),
    ...noteOnLeftOut(record),
  ];
  const { edits } = write.plan;
  if (edits.length === 0)
    return { ...nothing, notes: [...(own.length > 0 ? ["The files were that way already."] : []), ...notes] };

  const isTaken = (path: GitPath): boolean =>
    (chosen?.has(path) ?? true) ? !wasUndone && !unsure.includes(path) : isUndone(path);
  const undone = !wasUndone && (!chosen || earlier.undone || paths.every(isTaken));
  const changes = await changesOf(store, wasUndone ? stay.filter((edit) => !isChosen(edit)) : joined(stay, edits));
  const permissions = [...(earlier.permissions ?? []), ...permissionsBefore(write.plan)];
  const lastUndo: Undo = { changes, permissions, undone, paths: paths.filter(isTaken) };
  const onMade = (step: Step): void => order.onMade(step, undone);
  await transact(checkouts.services, { ...write, records: { [job.id]: { ...record, lastUndo } }, onMade });
  return { files: await filesOf(store, write.plan), undone, notes };
}

function joined(first: readonly Edit[], then: readonly Edit[]): Edit[] {
  const edits = new Map(first.map((edit) => [edit.path, edit]));
  for (const edit of then) edits.set(edit.path, { ...edit, before: (edits.get(edit.path) ?? edit).before });
  return [...edits.values()];
}
