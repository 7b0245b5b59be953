// The work that a verdict is about, as snapshots that a copy can be given.
import { join, relative } from "node:path";
import { changedTestsOf } from "../../../../adapters/checks/changed-tests.ts";
import { amendTree } from "../../../../adapters/git/amend-tree.ts";
import { contentsOf } from "../../../../adapters/git/blobs.ts";
import { type Change, changesOf, differs, type Edit, editsOf, versionsIn } from "../../../../adapters/git/changes.ts";
import { foldEdits } from "../../../../adapters/git/merge.ts";
import { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { repositoryIn } from "../../../../adapters/git/own-repository.ts";
import { bytesOf, shownPath } from "../../../../adapters/git/paths.ts";
import { readRefs } from "../../../../adapters/git/refs.ts";
import type { Snapshot } from "../../../../adapters/git/snapshot.ts";
import { Store } from "../../../../adapters/git/store.ts";
import type { AgreedTests } from "../../../../machines/domain/verdict.ts";
import { withSlashes } from "../../policy/paths.ts";
import type { Checkouts } from "../checkouts.ts";
import { ownWorkspaceOf } from "../find-workspace.ts";
import { gitFor } from "../git-caller.ts";
import type { JobSite } from "../job-site.ts";
import { moveTo } from "../move.ts";
import { withWorkspace } from "../open-workspace.ts";
import type { TurnRecord } from "../turn-record.ts";
import { readOpenRecord } from "../turn-records.ts";
import { type PresentWork, readPresentWork } from "../work.ts";
import type { Earlier, Files, JudgedWork } from "../workplaces.ts";
import { BEFORE_SET_UP, type OpenWorkspace } from "../workspace-record.ts";
import { type Copy, copyOfWorkspace, passingCopyIn } from "./copy.ts";

const SHOWN = { files: 10, bytes: 256 * 1024 };

export const sideOf = (edits: readonly Edit[], side: "before" | "after") =>
  edits.map((edit) => [edit.path, edit[side]] as const);

/** `commit` is the user's that the work builds on. `store` has the content of the files. */
export function copyFor(workspace: OpenWorkspace, store: Store, commit?: string): Copy {
  const { checkouts, row, record, path } = workspace;
  const own = record.repositories[0]!;
  const [{ format, mirror, settings, filters }, at] = [own, commit ?? own.start!];
  const branch = row.worktree && `refs/heads/${row.worktree.branch}`;
  const refs = { ...record.given, ...(branch && { [branch]: at }) };
  const contents = { format, mirror, settings, config: [...settings, ...filters], like: repositoryIn(path, own) };
  return {
    path: copyOfWorkspace(row),
    of: path,
    origins: moveTo(checkouts.services.journal, row, {})?.origins.toReversed() ?? [],
    lenders: [store.folder, ...store.lenders],
    repository: { ...contents, refs, head: branch ?? at, commit: at },
  };
}

export async function copyOfCheckout(checkouts: Checkouts, top: string, store: Store): Promise<Copy> {
  const repository = await checkouts.snapshotterOf(top).repository(store.caller);
  const { format, common, settings } = repository;
  using users = new OwnConfig(store, repository);
  const [{ refs }, branch, commit] = await Promise.all([readRefs(users), users.branch(), users.commitAt("HEAD")]);
  const contents = { format, mirror: common, settings, config: settings, like: repository };
  return {
    path: passingCopyIn(checkouts.state, top),
    of: top,
    origins: [],
    lenders: [store.folder, ...store.lenders],
    repository: { ...contents, refs, head: branch ?? commit!, commit },
  };
}

/** All that an apply would bring, on the files that the user's checkout had. */
export const filesOfWorkspace = async (workspace: OpenWorkspace): Promise<Files> =>
  filesOfWork(workspace, await readPresentWork(workspace));

export async function filesOfWork(workspace: OpenWorkspace, work: PresentWork): Promise<Files> {
  const { store } = workspace;
  const { first, now, shift, changes, positions } = work;
  const [start, edits] = [(await store.load<Snapshot>(BEFORE_SET_UP)) ?? first, editsOf(changes)];
  const [before, after] = await Promise.all([
    amendTree(store, start.tree, shift),
    work.isAllThatDiffers && start.tree === first.tree
      ? now.tree
      : amendTree(store, start.tree, [...shift, ...sideOf(edits, "after")]),
  ]);
  const copy = copyFor(workspace, store, positions[0]!.upstream);
  return { copy, checkedIn: "copy", snapshot: now.tree, before, after, changes };
}

/** The job's changes, and those of the turns before it that no verdict has accepted. */
async function filesOfTurns(checkouts: Checkouts, job: JobSite, turns: Earlier["turns"], signal: AbortSignal) {
  // A job that has handed over at a limit keeps its record open, which so has its successor's changes too.
  const first = job.lineage.find(({ settings }, index) => {
    const above = job.lineage[index + 1];
    return !above?.hasOpenRecord || settings.takesOver !== above.conversation.id;
  })!;
  const open = await readOpenRecord(checkouts, first, signal);
  if (!open) return undefined;
  const [{ caller }, top] = [open.store, job.settings.recordsIn!];
  const records = turns.map(({ conversation }) => checkouts.recordsOf(conversation, caller));
  const lenders = [...open.store.lenders, ...new Set(records.map(({ folder }) => folder))];
  const store = new Store(open.store.folder, caller, lenders);
  const stored = await Promise.all(turns.map(({ id }, index) => records[index]!.load<TurnRecord>(id)));
  const earlier = stored.flatMap((record) => (record && !record.lastUndo?.undone ? [record.changes] : []));
  const changes = earlier.length > 0 ? await asNow(store, open.tree, [...earlier, open.changes]) : open.changes;
  const before = await amendTree(store, open.tree, sideOf(editsOf(changes), "before"));
  const files = { snapshot: open.tree, before, after: open.tree, changes };
  const workspace = checkouts.workspaceWithTop(top);
  return workspace
    ? ({
        ...files,
        checkedIn: "copy",
        copy: await withWorkspace(checkouts, workspace, caller, async (one) => copyFor(one, store)),
      } as const)
    : ({ ...files, checkedIn: "here", copy: await copyOfCheckout(checkouts, top, store) } as const);
}

/** The user may have changed a file since the last turn that did. */
async function asNow(store: Store, tree: string, turns: readonly (readonly Change[])[]): Promise<Change[]> {
  const edits = await foldEdits(store, turns);
  const now = await versionsIn(
    store,
    tree,
    edits.map(({ path }) => path),
  );
  return changesOf(store, edits.map((edit) => ({ ...edit, after: now.get(edit.path)! })).filter(differs));
}

export const storeWith = ({ lenders: [folder, ...lenders] }: Copy, caller: Store["caller"]): Store =>
  new Store(folder!, caller, lenders);

async function diffsOf(store: Store, top: string, edits: readonly Edit[]): Promise<unknown[]> {
  const diffs = edits.slice(0, SHOWN.files).map(async ({ path, before, after }) => {
    const texts = await contentsOf(store, [before, after]);
    if (texts.some((text) => text.length > SHOWN.bytes || text.includes("\0"))) return [];
    const [oldText, newText] = texts.map((text) => bytesOf(text).toString());
    return [{ type: "diff", path: join(top, shownPath(path)), oldText: before && oldText, newText }];
  });
  return (await Promise.all(diffs)).flat();
}

export async function withChangedTests(
  job: JobSite,
  files: Files,
  agreed: AgreedTests,
  caller: Store["caller"],
): Promise<JudgedWork> {
  const { check } = job.settings;
  if (!check) return { ...files, changedTests: {}, showChanges: async () => [] };
  const [store, folder] = [storeWith(files.copy, caller), withSlashes(relative(files.copy.of, job.conversation.cwd))];
  const { versions, restoring, removing } = await changedTestsOf(store, files.changes, {
    ...check,
    before: files.before,
    folder,
    agreed,
  });
  const withOldTests = restoring.length > 0 ? await amendTree(store, files.after, restoring) : undefined;
  const hasOnlyNew = restoring.length === 0 && removing.length > 0;
  const withoutNewTests = hasOnlyNew ? await amendTree(store, files.after, removing) : undefined;
  const shown = editsOf(files.changes).filter(({ path }) => restoring.length === 0 || Object.hasOwn(versions, path));
  return {
    ...files,
    changedTests: versions,
    withOldTests,
    withoutNewTests,
    showChanges: () => diffsOf(storeWith(files.copy, { env: caller.env }), files.copy.of, shown),
  };
}

export async function readJudgedWork(
  checkouts: Checkouts,
  job: JobSite,
  { turns, agreed }: Earlier,
  signal: AbortSignal,
): Promise<JudgedWork | undefined> {
  const { journal } = checkouts.services;
  const row = journal.conversations.get(job.conversation.id)!;
  const [own, caller] = [ownWorkspaceOf(journal, row), gitFor(row, job.tree.env ?? process.env, signal)];
  const files = own
    ? await withWorkspace(checkouts, own, caller, filesOfWorkspace)
    : job.hasOpenRecord
      ? await filesOfTurns(checkouts, job, turns, signal)
      : undefined;
  return files && withChangedTests(job, files, agreed, caller);
}
