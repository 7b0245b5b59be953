// Earlier releases made linked worktrees, which shared the user's repository, and clones with all their own objects.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { copyContent, type Edit, editsBetween, isSame } from "../../../adapters/git/changes.ts";
import { commitAsBase, refusePushes } from "../../../adapters/git/commit-uncommitted.ts";
import { copyFiles } from "../../../adapters/git/copy-files.ts";
import { asCheckedOut } from "../../../adapters/git/filters.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { moveHead } from "../../../adapters/git/head-move.ts";
import { treeWith } from "../../../adapters/git/history.ts";
import { readIndex } from "../../../adapters/git/index-entries.ts";
import { borrow, trustedIn } from "../../../adapters/git/make-repositories.ts";
import { hasChange } from "../../../adapters/git/merge-file.ts";
import { OwnConfig } from "../../../adapters/git/own-config.ts";
import { type OwnRepository, repositoryIn, writeRepository } from "../../../adapters/git/own-repository.ts";
import { within } from "../../../adapters/git/paths.ts";
import { filesUnder, readPresent } from "../../../adapters/git/present-files.ts";
import { readRefs } from "../../../adapters/git/refs.ts";
import { describeRepository } from "../../../adapters/git/repository.ts";
import type { Difference, Snapshot } from "../../../adapters/git/snapshot.ts";
import { removeFolder, Store } from "../../../adapters/git/store.ts";
import { copyHooks, copyToolData, settingsLike } from "../../../adapters/git/users-setup.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { type Apply, APPLIES } from "./applies.ts";
import type { Checkouts } from "./checkouts.ts";
import { filtersFor } from "./confinement.ts";
import { originOf } from "./find-workspace.ts";
import { amendWorkspace } from "./live-workspaces.ts";
import { followedBy, tipsIn } from "./users-branch.ts";
import { LATEST } from "./work.ts";
import { borrowedBy, NO_HISTORY, RECORD, type WorkspaceRecord } from "./workspace-record.ts";

/** What a linked worktree has to itself, beside HEAD. */
const OF_THE_WORKTREE = /^((shared)?index(\.\w+)?|\w+_(HEAD|MSG)|rebase-.*|sequencer|modules)$/;

interface Site {
  readonly checkouts: Checkouts;
  readonly row: WorkspaceRow;
  readonly store: Store;
}

/** Where the user's repository keeps the worktree's HEAD and index. The worktree's own `.git` is the agent's to write. */
function entryOf(common: string, path: string): string | undefined {
  const entries = join(common, "worktrees");
  const pointerOf = (name: string): string =>
    existsSync(join(entries, name, "gitdir")) ? readFileSync(join(entries, name, "gitdir"), "utf8").trim() : "";
  const name = (existsSync(entries) ? readdirSync(entries) : []).find((one) =>
    pointerOf(one).endsWith(`${basename(path)}/.git`),
  );
  return name && join(entries, name);
}

/** The first release took no snapshot of a new checkout. */
async function firstSnapshot({ store, row }: Site, start: string): Promise<{ first: Snapshot; fromCommit: boolean }> {
  const stored = await store.load<Snapshot & { readonly fromCommit?: boolean }>("base");
  const first = stored ?? { tree: start, ignored: [], skipped: [], takenAt: row.createdAt, fromCommit: true };
  await store.save("base", first);
  return { first, fromCommit: first.fromCommit === true };
}

/** The user's uncommitted work was copied and not committed. What the agent has cleared away of it is no part of the base. */
async function commitCopiedWork(site: Site, own: OwnRepository, first: Snapshot): Promise<OwnRepository> {
  const { checkouts, row } = site;
  const store = new Store(site.store.folder, site.store.caller, [own.mirror]);
  using git = new OwnConfig(store, repositoryIn(row.path, own));
  const isUnusual = within([...(await readIndex(git, "unusual")).keys()]);
  const copied = (await editsBetween(store, own.start, first.tree)).filter(({ path }) => !isUnusual(path));
  const filters = { path: row.path, store, runFilters: filtersFor(checkouts.services, row.id, store.caller.env) };
  const committed = await asCheckedOut(
    filters,
    own,
    copied.map(({ path, before }) => ({ path, after: before })),
  );
  const present = await readPresent(store, row.path, copied);
  const uncommitted = copied.filter(({ path, after }) => !isSame(committed.get(path)!, after));
  const resets: Edit[] = [];
  for (const { path, after } of uncommitted) {
    const [before, now] = [committed.get(path)!, present.get(path)!.version];
    if (await hasChange(store, now, { before: after, after: before }))
      resets.push({ path, before: after, after: before });
  }
  const isReset = within(resets.map(({ path }) => path));
  await copyContent(store, git.repository.gitDir, uncommitted);
  const head = (await git.commitAt("HEAD"))!;
  const isCommitted = within((await editsBetween(git, own.start, head)).map(({ path }) => path));
  const tree = await treeWith(
    git,
    head,
    uncommitted.filter(({ path }) => !isReset(path) && !isCommitted(path)),
  );
  if (uncommitted.length === 0) return own;
  await store.save("base", { ...first, tree: await treeWith(store, first.tree, resets) });
  refusePushes(git.repository);
  const base = await commitAsBase(git, tree, head);
  await moveHead(store, { repository: git.repository, from: head, to: base, detaches: false });
  return { ...own, base: head === own.start ? base : undefined, uncommitted };
}

async function ofWorktree(site: Site): Promise<WorkspaceRecord> {
  const { row, store } = site;
  const [{ path }, { caller }, ref] = [row, store, `refs/heads/${row.worktree!.branch}`];
  const from = await describeRepository(originOf(row)!, caller);
  await store.create(from.format);
  const entry = entryOf(from.common, path);
  if (entry === undefined) throw new Error(`the repository in ${from.common} no longer knows ${path}`);
  using users = new OwnConfig(store, from);
  using linked = new OwnConfig(store, { ...from, top: path, gitDir: entry });
  const [{ refs, symbolic }, branch, head] = await Promise.all([
    readRefs(users),
    linked.branch(),
    linked.commitAt("HEAD"),
  ]);
  const start = (await users.lines(["rev-list", "--walk-reflogs", ref, "--"]).catch(() => [])).at(-1) ?? head!;
  const trusted = trustedIn(from, undefined, true);
  const mirror = await borrow(dirname(dirname(path)), path, store, trusted);
  const [gitDir, { format, settings }, { filters, sources, lfs }] = [join(path, ".git"), from, trusted];
  await removeFolder(gitDir);
  const config = settingsLike(from, path, caller);
  const like = { gitDir: entry, common: from.common };
  writeRepository(gitDir, {
    format,
    mirror,
    config,
    withKeys: !row.settings.sandboxed,
    head: branch ?? head!,
    refs,
    symbolic,
    like,
  });
  const names = readdirSync(entry).filter((name) => OF_THE_WORKTREE.test(name));
  for (const folder of await copyFiles(entry, gitDir, names, undefined))
    await copyFiles(entry, gitDir, await filesUnder(entry, folder), undefined);
  await Promise.all([copyToolData(from, gitDir, caller), copyHooks(from, path, true, caller)]);
  const { first, fromCommit } = await firstSnapshot(site, start);
  const bare = {
    folder: "",
    isSubmodule: false,
    format,
    settings,
    filters,
    converts: true,
    mirror,
    sources,
    lfs,
    start,
  };
  const own = await commitCopiedWork(site, { ...bare, uncommitted: [] }, first);
  const { [ref]: at, ...given } = refs;
  // The branch that it began on was not stored, so it follows the one that is checked out, and an apply is meant for any.
  const follows = followedBy(from, await users.branch());
  const published = at === undefined ? undefined : { commit: at, from: at };
  const history = { follows, given, tips: tipsIn(given, follows), published, fromCommit };
  return { ...NO_HISTORY, ...history, repositories: [own], locked: existsSync(join(entry, "locked")) };
}

async function ofClone(site: Site): Promise<WorkspaceRecord> {
  const { row, store } = site;
  const from = await describeRepository(row.path, store.caller);
  if (from.common !== join(row.path, ".git")) throw new Error(`${row.path} has no repository of its own any more`);
  await store.create(from.format);
  const trusted = trustedIn(from, undefined, false);
  const mirror = await borrow(dirname(dirname(row.path)), row.path, store, trusted);
  const [start, { filters, sources, lfs }] = [row.clone!.base, trusted];
  const { fromCommit } = await firstSnapshot(site, start);
  const own = { folder: "", isSubmodule: false, format: from.format, settings: [], converts: true, uncommitted: [] };
  return { ...NO_HISTORY, fromCommit, repositories: [{ ...own, filters, mirror, sources, lfs, start }] };
}

/** Its changes were kept with the records of its turns. `resets` were the files that an apply left alone. */
async function ofDiscarded({ checkouts, row, store }: Site): Promise<WorkspaceRecord> {
  const records = checkouts.recordsOf({ id: row.conversation!, createdAt: row.createdAt }, store.caller);
  const kept = await records.load<Difference & { readonly resets: readonly string[] }>("discarded");
  const [{ before, after } = { before: null, after: null }] = kept?.changes ?? [];
  await store.create((before ?? after)?.oid.length === 64 ? "sha256" : "sha1");
  if (kept) {
    const isReset = within(kept.resets);
    await copyContent(records, store.folder, kept.changes);
    await store.save(LATEST, { changes: kept.changes.filter(({ path }) => !isReset(path)), leftOut: kept.leftOut });
  }
  return { ...NO_HISTORY, repositories: [] };
}

/** Each file of each apply had an entry, with what it replaced. */
async function migrateApplies(store: Store): Promise<void> {
  const old = await store.load<(Edit & { readonly replaced?: Edit["before"] })[]>("applied");
  if (!old) return;
  const histories = [...Map.groupBy(old, ({ path }) => path).values()];
  const brought = histories.map((all) => ({ path: all[0]!.path, before: all[0]!.before, after: all.at(-1)!.after }));
  await store.save(APPLIES, [{ brought, made: brought, permissions: [], heads: [] } satisfies Apply]);
}

/** It can be repeated after a crash, since the user's repository forgets the worktree only at the end. */
export async function migrate(checkouts: Checkouts, row: WorkspaceRow, { env }: GitCaller): Promise<void> {
  const store = new Store(checkouts.snapshotterOf(row.path).folder, { env });
  const site = { checkouts, row, store };
  const convert = row.discarded || !existsSync(row.path) ? ofDiscarded : row.worktree ? ofWorktree : ofClone;
  const record = (await store.load<WorkspaceRecord>(RECORD)) ?? (await convert(site));
  await migrateApplies(store);
  await store.save(RECORD, record);
  const [own] = record.repositories;
  const entry = row.worktree && own && entryOf(dirname(own.sources[0]!), row.path);
  if (entry) await removeFolder(entry);
  const hasUncommitted = (own?.uncommitted.length ?? 0) > 0;
  await checkouts.services.interpreter.request((step) =>
    amendWorkspace(step, row.id, { ...borrowedBy(record), hasUncommitted }),
  );
}
