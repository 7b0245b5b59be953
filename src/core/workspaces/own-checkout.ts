// What has changed in a worktree or a clone since it was made and set up, whoever changed it.
import { existsSync } from "node:fs";
import { compareTrees, type Edit, editsOf, isSame } from "../../../adapters/git/changes.ts";
import { type GitCaller, gitText } from "../../../adapters/git/git.ts";
import { foldersAbove, type GitPath, splitRecords, within } from "../../../adapters/git/paths.ts";
import { NO_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Difference, Snapshot } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";
import { inRepository } from "../../../adapters/git/worktree.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { workBetween } from "./check-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { asInOrigin } from "./own-files.ts";

export interface OwnCheckout {
  readonly store: Store;
  readonly base: Snapshot;
  readonly now: Snapshot;
  readonly difference: Difference;
  /** The base is only a commit, so the user's uncommitted changes count as the agent's. */
  readonly fromCommit: boolean;
}

export const ownCheckoutOf = ({ settings }: ConversationRow): string | undefined =>
  (settings.worktree ?? settings.clone)?.path;

export const turnsOnRecord = (id: string): string =>
  `\`agentctl diff JOB\` still has what each turn of ${id} changed, and \`agentctl ps --all\` lists the jobs`;

export async function takeBase(checkouts: Checkouts, top: string, caller: GitCaller): Promise<void> {
  const snapshotter = checkouts.snapshotterOf(top);
  const base = await snapshotter.take(caller, NO_CAPS);
  await (await snapshotter.store(caller)).save("base", base);
}

async function firstCommit({ settings: { worktree, clone } }: ConversationRow, caller: GitCaller): Promise<string> {
  if (!worktree) return clone!.base;
  const tips = await inRepository(worktree, caller, ["rev-list", "--walk-reflogs", worktree.branch, "--"]).catch(
    () => "",
  );
  return tips.split("\n").at(-1) || gitText(worktree.path, caller, ["rev-parse", "HEAD"]);
}

export async function readOwnCheckout(
  checkouts: Checkouts,
  row: ConversationRow,
  caller: GitCaller,
): Promise<OwnCheckout> {
  const top = ownCheckoutOf(row)!;
  if (!existsSync(top)) throw new Error(`${top} is gone. ${turnsOnRecord(row.id)}`);
  const snapshotter = checkouts.snapshotterOf(top);
  const [now, store] = [await snapshotter.take(caller, NO_CAPS), await snapshotter.store(caller)];
  const stored = await store.load<Snapshot>("base");
  // Older versions took no snapshot of a new checkout.
  const base = stored ?? { tree: await firstCommit(row, caller), ignored: [], skipped: [], takenAt: row.createdAt };
  const difference = await asInOrigin(store, await workBetween(store, base, now));
  return { store, base, now, difference, fromCommit: !stored };
}

/** The files whose only change is that the user's uncommitted work is gone, as after `git stash` or `git clean`. */
export async function findResets(
  row: ConversationRow,
  { store, base, difference }: OwnCheckout,
  caller: GitCaller,
): Promise<GitPath[]> {
  const commit = await firstCommit(row, caller);
  const uncommitted = editsOf(await compareTrees(store, commit, base.tree));
  const committed = new Map(uncommitted.map(({ path, before }) => [path, before]));
  const folders = splitRecords(await store.read(["ls-tree", "-r", "-d", "-z", commit]));
  const inSubmodule = within(folders.flatMap((entry) => /^160000 .*?\t(.*)/s.exec(entry)?.[1] ?? []));
  const isReset = ({ path, after }: Edit): boolean =>
    committed.has(path) && isSame(committed.get(path)!, after) && !inSubmodule(path);
  const { resets = [], work = [] } = Object.groupBy(difference.changes, (change) =>
    editsOf([change]).every(isReset) ? "resets" : "work",
  );
  // A file that makes way for a folder of the agent's, or the other way round, has to go.
  const written = editsOf(work).flatMap(({ path, after }) => (after ? path : []));
  const [isUnderWritten, folderNeeded] = [within(written), new Set(written.flatMap(foldersAbove))];
  const makesWay = ({ path }: Edit): boolean => isUnderWritten(path) || folderNeeded.has(path);
  return resets.filter((change) => !editsOf([change]).some(makesWay)).map(({ path }) => path);
}
