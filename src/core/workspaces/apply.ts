import { type Change, changesOf, differs, type Edit, editsOf } from "../../../adapters/git/changes.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import { type Conflict, type MergeOptions, type MergePlan, planMerge } from "../../../adapters/git/merge.ts";
import { type GitPath, shownPath } from "../../../adapters/git/paths.ts";
import { withGrownRenames } from "../../../adapters/git/renames.ts";
import { unfinishedIn } from "../../../adapters/git/repository.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Applied } from "../../../machines/domain/work.ts";
import { someOf } from "../../text/some-of.ts";
import { invalid } from "../policy/invalid.ts";
import type { Step } from "../runtime/step.ts";
import { type Apply, APPLIES, appliesIn, type FileStanding, isPending, noteStanding, standingOf } from "./applies.ts";
import { changedFileOf, versionOf } from "./changed-files.ts";
import { deletedUncommitted } from "./deleted-uncommitted.ts";
import { notesOnWork } from "./find-changes.ts";
import { originOf } from "./find-workspace.ts";
import { ignoredWorkIn } from "./ignored-work.ts";
import { chosenAmong } from "./named-paths.ts";
import { submoduleMoves } from "./submodule-moves.ts";
import { conflictError, permissionsBefore, permissionsOfRenamed, transact } from "./transaction.ts";
import { withMarkersAmong } from "./unresolved.ts";
import { usersGit } from "./users-branch.ts";
import { readWork } from "./work.ts";
import type { ApplyOrder } from "./workplaces.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

const naming = (what: string, paths: readonly GitPath[]): string[] =>
  paths.length > 0 ? [`${what}: ${someOf(paths.map(shownPath))}`] : [];

const settlingOf = ({ markers, conflicts }: ApplyOrder) => ({
  markers,
  favour: conflicts && ({ mine: "ours", theirs: "theirs" } as const)[conflicts],
});

const hasOpenConflict = ({ conflicts }: MergePlan, { markers }: ApplyOrder): boolean =>
  conflicts.some(({ marked }) => !(marked && markers));

function checkoutFor({ row, handle }: OpenWorkspace): string {
  const top = originOf(row);
  if (top !== undefined && findCheckout(top) === top) return top;
  const why = row.worktree
    ? `${top}, which the worktree came from, is no checkout any more`
    : `${handle} works in a clone of no checkout here`;
  throw invalid(`${why}. \`agentctl diff ${handle} | git apply\` takes its changes anywhere.`);
}

async function refuseIfMoved(workspace: OpenWorkspace, top: string): Promise<void> {
  const { handle, record, row } = workspace;
  using users = await usersGit(workspace);
  const [unfinished, branch] = [unfinishedIn(users.repository), await users.branch()];
  const shown = (ref: string | undefined): string => ref?.replace("refs/heads/", "") ?? "no branch";
  const moved = (cause: string, way: string): AgentctlError =>
    new AgentctlError(
      "changes.moved",
      `${cause}, so nothing was applied. ${way}, or apply it all the same with --force.`,
    );
  if (unfinished)
    throw moved(`${top} is in the middle of ${unfinished}, whose --abort would lose the work`, "Finish that");
  if (row.worktree && record.beganOn !== undefined && branch !== record.beganOn)
    throw moved(
      `${handle} began on ${shown(record.beganOn)}, and ${top} is on ${shown(branch)}`,
      `Switch to ${shown(record.beganOn)}`,
    );
}

function wayOut({ handle, row }: OpenWorkspace, conflicts: readonly Conflict[]): string {
  const sides = "--mine keeps your side of each conflict, and --theirs takes the agent's.";
  const update =
    row.worktree && !row.discarded
      ? ` If your side is committed, \`agentctl update ${handle}\` has the agent resolve it.`
      : "";
  return conflicts.every(({ marked }) => marked)
    ? `\`agentctl apply ${handle} --markers\` applies it with both sides between conflict markers, for you to resolve. ${sides}${update}`
    : `With \`agentctl apply ${handle}\`, ${sides} \`agentctl diff ${handle}\` shows that.${update}`;
}

/** What was brought before is not brought again, unless the user has taken it out and now names it. */
async function planFor(
  { store, handle }: OpenWorkspace,
  top: string,
  files: readonly FileStanding[],
  isNamed: boolean,
  order: ApplyOrder,
) {
  const editFor = ({ path, before, brought, after, takenOut }: FileStanding): Edit => ({
    path,
    before: isNamed && takenOut ? before : brought,
    after,
  });
  const planOf = (changes: readonly Change[], options: MergeOptions) =>
    planMerge(store, top, changes, { ...options, labels: ["yours", handle], renamesNeedTheirFile: !isNamed });
  const wanted = files.filter((file) => differs(editFor(file)));
  const all = await withGrownRenames(store, await changesOf(store, wanted.map(editFor)));
  // The two names of a renamed file come or stay out together.
  const touching = (paths: ReadonlySet<GitPath>) => all.filter(({ from, path }) => paths.has(path) || paths.has(from!));
  const rejected = touching(new Set(wanted.flatMap(({ path, putBack }) => (putBack && !isNamed ? path : []))));
  const conflicts = rejected.length > 0 ? (await planOf(rejected, {})).conflicts : [];
  const staysOut = new Set(editsOf(touching(new Set(conflicts.map(({ path }) => path)))).map(({ path }) => path));
  const changes = all.filter(({ path }) => !staysOut.has(path));
  const brought = wanted.filter(({ path }) => !staysOut.has(path));
  return { brought, staysOut, changes, plan: await planOf(changes, settlingOf(order)) };
}

async function resultOf(
  { store, handle }: OpenWorkspace,
  top: string,
  plan: MergePlan,
  notes: readonly string[],
): Promise<Applied> {
  const files = (await changesOf(store, plan.edits)).map(changedFileOf);
  return {
    conversation: handle,
    directory: top,
    files,
    marked: plan.conflicts.map(({ path }) => shownPath(path)),
    notes,
  };
}

async function revert(workspace: OpenWorkspace, top: string, order: ApplyOrder): Promise<Applied> {
  const { store, handle, checkouts } = workspace;
  const applies = await appliesIn(store);
  const last = applies.pop();
  if (!last) throw invalid(`No apply of ${handle} is left to take out.`);
  const changes = await changesOf(
    store,
    last.made.map(({ path, before, after }) => ({ path, before: after, after: before })),
  );
  await order.approve(top, editsOf(changes));
  const refusal = `The last apply of ${handle} cannot be taken out`;
  const plan = await planMerge(store, top, changes, { ...settlingOf(order), labels: ["yours", `before ${handle}`] });
  if (hasOpenConflict(plan, order))
    throw conflictError(
      top,
      refusal,
      plan.conflicts,
      "Add --markers for both sides, --mine to leave those as they are, or --theirs.",
    );
  const heads = last.heads.map((move) => ({ ...move, from: move.to, to: move.from }));
  const records = { [APPLIES]: applies };
  const [{ permissions }, result] = [last, await resultOf(workspace, top, plan, [])];
  const onMade = (step: Step): void => order.onMade?.(step, result);
  const notes = await transact(checkouts.services, { store, top, plan, permissions, heads, records, refusal, onMade });
  await readWork(workspace)
    .then((work) => noteStanding(workspace, work))
    .catch(() => {});
  return { ...result, notes };
}

async function chooseFiles(workspace: OpenWorkspace, top: string, order: ApplyOrder) {
  const { store, handle, path } = workspace;
  if (!order.force) await refuseIfMoved(workspace, top);
  const [work, applies] = [await readWork(workspace), await appliesIn(store)];
  if (order.version !== undefined && order.version !== versionOf(work.changes))
    throw new AgentctlError(
      "changes.conflict",
      `The changes of ${handle} are no longer those that you read, so nothing was applied. Read them again.`,
    );
  const all = await standingOf(workspace, work, applies);
  const moved = "positions" in work ? work.positions.filter(({ own }) => own.isSubmodule) : [];
  const folders = moved.map(({ own }) => ({ path: own.folder, before: null, after: null }));
  const chosen = chosenAmong([...work.changes, ...all, ...folders], order, [top, path], handle);
  return { work, applies, moved, chosen, files: all.filter((file) => chosen?.has(file.path) ?? true) };
}

async function planWithoutConflict(
  workspace: OpenWorkspace,
  top: string,
  { files, chosen }: Awaited<ReturnType<typeof chooseFiles>>,
  order: ApplyOrder,
) {
  const { handle } = workspace;
  const planned = await planFor(workspace, top, files, chosen !== undefined, order);
  const [{ brought, plan }, refusal] = [planned, `${handle} cannot be applied`];
  const unresolved = order.markers ? [] : await withMarkersAmong(workspace, brought);
  if (unresolved.length > 0)
    throw conflictError(
      top,
      refusal,
      unresolved.map((file) => ({ path: file, why: "its agent has left conflict markers there", marked: true })),
      `Have it resolve them with \`agentctl send ${handle}\`, or take them as they are with --markers.`,
    );
  if (hasOpenConflict(plan, order))
    throw conflictError(top, refusal, plan.conflicts, wayOut(workspace, plan.conflicts));
  return { ...planned, refusal };
}

/** What an apply would do now. */
export async function planApply(workspace: OpenWorkspace, order: ApplyOrder) {
  const top = checkoutFor(workspace);
  order.refuseWhileAtWork(top);
  const choice = await chooseFiles(workspace, top, order);
  return { top, work: choice.work, plan: (await planWithoutConflict(workspace, top, choice, order)).plan };
}

export async function apply(workspace: OpenWorkspace, order: ApplyOrder): Promise<Applied> {
  const { store, handle, checkouts } = workspace;
  const top = checkoutFor(workspace);
  order.refuseWhileAtWork(top);
  const exclusively = (work: () => Promise<Applied>) =>
    checkouts.snapshotterOf(top).exclusively(work, store.caller.signal);
  if (order.revert) return exclusively(() => revert(workspace, top, order));
  const choice = await chooseFiles(workspace, top, order);
  const { work, applies, moved, chosen, files } = choice;
  await order.approve(
    top,
    files.filter((file) => isPending(file) || (chosen && file.takenOut)),
  );

  return exclusively(async () => {
    order.refuseWhileAtWork(top);
    const { brought, staysOut, changes, plan, refusal } = await planWithoutConflict(workspace, top, choice, order);
    const { heads, notes: ofSubmodules } = await submoduleMoves(
      workspace,
      moved,
      applies,
      (folder) => chosen?.has(folder) ?? true,
    );
    const edits = brought.map(({ path: file, before, after }) => ({ path: file, before, after }));
    const entry: Apply = { brought: edits, made: plan.edits, permissions: permissionsBefore(plan), heads };
    const leftOut = chosen
      ? []
      : files.filter((file) => (file.takenOut || staysOut.has(file.path)) && differs(file)).map((file) => file.path);
    const notes = [
      ...naming(
        `Left out, as you have declined it or taken it out again. \`agentctl apply ${handle} -- PATH\` brings it back`,
        leftOut,
      ),
      ...naming(
        `Deleted with your uncommitted work in it, which \`agentctl apply ${handle} --revert\` brings back`,
        await deletedUncommitted(workspace, plan.edits),
      ),
      ...heads.map(({ repository, to }) => `${repository.top} is now at ${to.slice(0, 12)}.`),
      ...ofSubmodules,
      ...notesOnWork(workspace, work),
      ...naming("Left in the worktree, as git ignores them", "now" in work ? await ignoredWorkIn(workspace, work) : []),
    ];
    const result = await resultOf(workspace, top, plan, notes);
    const permissions = [...(work.permissions ?? []), ...permissionsOfRenamed(changes, plan)];
    const records = edits.length + heads.length > 0 ? { [APPLIES]: [...applies, entry] } : undefined;
    const onMade = (step: Step): void => order.onMade?.(step, result);
    const more = await transact(checkouts.services, { store, top, plan, permissions, heads, records, refusal, onMade });
    await noteStanding(workspace, work).catch(() => {});
    return { ...result, notes: [...notes, ...more] };
  });
}
