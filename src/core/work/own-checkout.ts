// What has changed in a worktree or a clone since it was made and set up, whoever changed it.
import { existsSync } from "node:fs";
import { type GitCaller, gitText } from "../../../adapters/git/git.ts";
import { NO_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Snapshot } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";
import { inRepository } from "../../../adapters/git/worktree.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Checkouts } from "./checkouts.ts";

export interface OwnCheckout {
  readonly store: Store;
  readonly base: Snapshot;
  /** As it was when it was last applied. */
  readonly applied: Snapshot | undefined;
  readonly now: Snapshot;
  /** The base is only a commit, so the user's uncommitted changes count as the agent's. */
  readonly fromCommit: boolean;
}

export const ownCheckoutOf = ({ settings }: ConversationRow): string | undefined =>
  (settings.worktree ?? settings.clone)?.path;

export async function takeBase(checkouts: Checkouts, top: string, caller: GitCaller): Promise<void> {
  const snapshotter = checkouts.snapshotterOf(top);
  const base = await snapshotter.take(caller, NO_CAPS);
  await (await snapshotter.store(caller)).save("base", base);
}

/** Older versions took no snapshot of a new checkout. */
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
  if (!existsSync(top)) throw new Error(`${top} is gone`);
  const snapshotter = checkouts.snapshotterOf(top);
  const [now, store] = [await snapshotter.take(caller, NO_CAPS), await snapshotter.store(caller)];
  const [base, applied] = await Promise.all([store.load<Snapshot>("base"), store.load<Snapshot>("applied")]);
  if (base) return { store, base, applied, now, fromCommit: false };
  const commit = { tree: await firstCommit(row, caller), ignored: [], skipped: [], takenAt: row.createdAt };
  return { store, base: commit, applied, now, fromCommit: true };
}
