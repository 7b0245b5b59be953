import { existsSync } from "node:fs";
import { join } from "node:path";
import { editsOf } from "../../../adapters/git/changes.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { type GitPath, shownPath } from "../../../adapters/git/paths.ts";
import { removeFolder } from "../../../adapters/git/store.ts";
import * as holdings from "../../../adapters/git/worktree-holdings.ts";
import { entryOf, removeWorktree, type Worktree } from "../../../adapters/git/worktree.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { removeLayers } from "../../../adapters/sandbox/cache-layers.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { someOf } from "../../text/some-of.ts";
import type { Checkouts } from "./checkouts.ts";
import { originOf, remainsOf } from "./origin.ts";
import { ownCheckoutOf, readOwnCheckout } from "./own-checkout.ts";
import { findPending } from "./pending.ts";
import { layersOfConversation } from "./sandbox/layer-folders.ts";

/** What would be lost with the worktree, in words. Work is safe once it is applied, or committed to a branch. */
async function lossesOf(
  checkouts: Checkouts,
  row: ConversationRow,
  worktree: Worktree,
  git: GitCaller,
): Promise<string[]> {
  const { path } = worktree;
  const { store, base, now, difference } = await readOwnCheckout(checkouts, row, git);
  const { changes } = await findPending(store, originOf(worktree), difference.changes);
  const unapplied = [...editsOf(changes).map((edit) => edit.path), ...difference.leftOut];
  const { files, staged } = await holdings.findUncommitted(path, unapplied, git);
  const entry = await entryOf(worktree, git);
  const named = (what: string, paths: readonly GitPath[]) =>
    paths.length > 0 && `${what} (${someOf(paths.map(shownPath))})`;
  return [
    named("changes that are neither applied nor committed", files),
    named("versions that are only staged", staged),
    named("ignored files that were written there", await holdings.ignoredWrittenSince(path, now, base.takenAt)),
    named(
      "repositories with commits of their own",
      await holdings.repositoriesWithOwnCommits(path, originOf(worktree), git),
    ),
    (await holdings.hasDetachedCommits(path, git)) && "commits on no branch",
    entry !== undefined && existsSync(join(entry, "locked")) && "a lock from `git worktree lock`",
  ].filter((loss) => loss !== false);
}

/** Why the conversation's worktree must stay, if it must. */
export async function reasonToKeep(
  checkouts: Checkouts,
  row: ConversationRow,
  git: GitCaller,
): Promise<string | undefined> {
  const { worktree, discarded } = row.settings;
  if (!worktree || discarded || !existsSync(worktree.path)) return undefined;
  try {
    const losses = await lossesOf(checkouts, row, worktree, git);
    return losses.length > 0 ? `it has ${losses.join(", and ")}` : undefined;
  } catch (error) {
    return `what it holds is not known (${messageOf(error)})`;
  }
}

/** Deletes all that the conversation has on the disk. Returns why its own checkout had to stay, if it had to. */
export async function removeFiles(
  checkouts: Checkouts,
  row: ConversationRow,
  git: GitCaller,
  beforeCheckoutGoes: () => Promise<unknown>,
): Promise<string | undefined> {
  const [{ worktree }, own] = [row.settings, ownCheckoutOf(row)];
  const reason = await reasonToKeep(checkouts, row, git);
  try {
    if (reason === undefined) await beforeCheckoutGoes();
    await removeLayers(layersOfConversation(checkouts.state, row));
    await removeFolder(checkouts.recordsOf(row, git).folder);
    if (own === undefined) return undefined;
    await checkouts.forget(own);
    if (reason !== undefined) return reason;
    if (worktree) await removeFolder(remainsOf(worktree));
    await (worktree ? removeWorktree(worktree, git) : removeFolder(own));
    return undefined;
  } catch (error) {
    return `it could not be removed (${messageOf(error)})`;
  }
}
