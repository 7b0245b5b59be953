// What has changed in a workspace, beside its base.
import { existsSync } from "node:fs";
import { contentsOf, storeContent } from "../../../adapters/git/blobs.ts";
import {
  changesOf,
  differs,
  type Edit,
  editsOf,
  isPlainFile,
  isSame,
  type Version,
  versionsIn,
} from "../../../adapters/git/changes.ts";
import { withAttribute } from "../../../adapters/git/index-entries.ts";
import { usualLineEndOf, withLineEndsOf } from "../../../adapters/git/line-ends.ts";
import { mergeFavouring } from "../../../adapters/git/merge-file.ts";
import { prefixOf, repositoryIn } from "../../../adapters/git/own-repository.ts";
import { type GitPath, inBatches, within } from "../../../adapters/git/paths.ts";
import { type Permissions, permissionsOf } from "../../../adapters/git/permissions.ts";
import { convertsLineEnds } from "../../../adapters/git/repository.ts";
import { NO_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Difference, Snapshot } from "../../../adapters/git/snapshot.ts";
import { invalid } from "../policy/invalid.ts";
import { type Position, positionsOf, type Shift, shiftAt } from "./base.ts";
import { asInOrigin } from "./own-files.ts";
import { type Between, workBetween } from "./set-up-files.ts";
import { ownGit } from "./users-branch.ts";
import { firstSnapshotOf, type OpenWorkspace } from "./workspace-record.ts";

/** The name under which a store has the work as it was last read. That is all there is of a discarded workspace. */
export const LATEST = "latest";

export interface Work extends Difference {
  /** The snapshot that it was read from. */
  readonly tree?: string;
  readonly permissions?: Permissions;
}

export interface PresentWork extends Work {
  readonly first: Snapshot;
  readonly now: Snapshot;
  readonly positions: readonly Position[];
  readonly shift: Shift;
  /** The two snapshots differ by its changes, and by nothing else. */
  readonly isAllThatDiffers: boolean;
}

export const turnsOnRecord = (id: string): string =>
  `\`agentctl diff JOB\` still has what each turn of ${id} changed, and \`agentctl ps --all\` lists the jobs`;

export const snapshotOf = ({ checkouts, path, store }: OpenWorkspace): Promise<Snapshot> =>
  checkouts.snapshotterOf(path).take(store.caller, NO_CAPS);

export async function takeBase(workspace: OpenWorkspace): Promise<void> {
  await workspace.store.save("base", await snapshotOf(workspace));
}

/** Git writes a file anew, as for a reset, with the line ends that it is told to give it. That is not the agent's doing. */
async function withOwnLineEnds(workspace: OpenWorkspace, edits: readonly Edit[]): Promise<Edit[]> {
  const { store, record } = workspace;
  const converted = new Set<GitPath>();
  const modified = edits.filter(({ before, after }) => isPlainFile(before) && isPlainFile(after));
  for (const own of modified.length > 0 ? record.repositories.filter(({ converts }) => converts) : []) {
    const prefix = prefixOf(own);
    const paths = modified.flatMap(({ path }) => (path.startsWith(prefix) ? path.slice(prefix.length) : []));
    using git = ownGit(workspace, own);
    const found = convertsLineEnds(own) ? paths : await withAttribute(git, paths, "text", "eol").catch(() => []);
    for (const path of found) converted.add(prefix + path);
  }
  async function restate(edit: Edit): Promise<Edit> {
    if (!converted.has(edit.path)) return edit;
    const [before, after] = (await contentsOf(store, [edit.before, edit.after])) as [string, string];
    const isMixed = before.includes("\r\n") && /(?<!\r)\n/.test(before);
    if ((before + after).includes("\0") || (usualLineEndOf(before) === usualLineEndOf(after) && !isMixed)) return edit;
    return { ...edit, after: { ...edit.after!, oid: await storeContent(store, withLineEndsOf(before, after)) } };
  }
  return inBatches(edits, restate, store.caller.signal, converted.size > 0 ? 8 : undefined);
}

/** What has changed between two snapshots, less what the base has moved by meanwhile. */
export async function ownWorkBetween(
  workspace: OpenWorkspace,
  [from, to]: readonly [Snapshot, Snapshot],
  [shiftThen, shiftNow]: readonly [Shift, Shift],
): Promise<Between> {
  const { store } = workspace;
  const difference = await workBetween(store, from, to);
  const all = editsOf(difference.changes);
  const edits = new Map(all.map((edit) => [edit.path, edit]));
  const shifted = [...new Set([...shiftThen.keys(), ...shiftNow.keys()])];
  const trees = [(await firstSnapshotOf(workspace)).tree, from.tree, to.tree];
  const [first, before, after] = await Promise.all(trees.map((tree) => versionsIn(store, tree, shifted)));
  for (const path of shifted) {
    const at = (shift: Shift): Version => (shift.has(path) ? shift : first!).get(path)!;
    if (isSame(at(shiftThen), at(shiftNow))) continue;
    const sides = { base: at(shiftThen), ours: before!.get(path)!, theirs: at(shiftNow) };
    edits.set(path, { path, before: await mergeFavouring(store, sides, "theirs"), after: after!.get(path)! });
  }
  const own = (await withOwnLineEnds(workspace, [...edits.values()].filter(differs))).filter(differs);
  const isAsRead = own.length === all.length && own.every((edit, index) => edit === all[index]);
  return isAsRead ? difference : { ...difference, changes: await changesOf(store, own), isAll: false };
}

/** `git clean -ffd` removes a repository that lay untracked in the user's checkout. */
function withoutCleaned({ record, path }: OpenWorkspace, edits: readonly Edit[]): Edit[] {
  const gone = record.repositories.filter(
    (own) => own.folder && !own.isSubmodule && !existsSync(repositoryIn(path, own).top),
  );
  const isGone = within(gone.map(({ folder }) => folder));
  return edits.filter((edit) => !isGone(edit.path));
}

export async function readPresentWork(workspace: OpenWorkspace): Promise<PresentWork> {
  const { store, path, handle } = workspace;
  if (!existsSync(path)) throw new Error(`${path} is gone. ${turnsOnRecord(handle)}`);
  const [first, now, positions] = await Promise.all([
    firstSnapshotOf(workspace),
    snapshotOf(workspace),
    positionsOf(workspace),
  ]);
  const shift = await shiftAt(workspace, positions, { first: first.tree, now: now.tree });
  const difference = await ownWorkBetween(workspace, [first, now], [new Map(), shift]);
  const all = editsOf(difference.changes);
  const edits = withoutCleaned(workspace, await asInOrigin(store, all));
  const isAsRead = edits.length === all.length && edits.every((edit, index) => edit === all[index]);
  const permissions = await permissionsOf(
    path,
    edits.flatMap((edit) => (edit.after ? edit.path : [])),
  );
  const changes = isAsRead ? difference.changes : await changesOf(store, edits);
  const work: Work = { changes, leftOut: difference.leftOut, tree: now.tree, permissions };
  await store.save(LATEST, work);
  const isAllThatDiffers = isAsRead && shift.size === 0 && difference.isAll === true;
  return { ...work, first, now, positions, shift, isAllThatDiffers };
}

export async function readWork(workspace: OpenWorkspace): Promise<Work | PresentWork> {
  const { row, store, handle } = workspace;
  if (!row.discarded) return readPresentWork(workspace);
  const kept = await store.load<Work>(LATEST);
  if (!kept) throw invalid(`The worktree of ${handle} was gone before it was discarded. ${turnsOnRecord(handle)}.`);
  return kept;
}
