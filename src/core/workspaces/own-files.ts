// A project's own files can lead into the user's checkout: its links, and dependencies that git does not ignore.
import { compareTrees, type Edit, editsOf, isSame } from "../../../adapters/git/changes.ts";
import { filesAndLinksIn } from "../../../adapters/git/index-entries.ts";
import { overlook } from "../../../adapters/git/overlook.ts";
import { onDisk } from "../../../adapters/git/paths.ts";
import { NO_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Snapshot } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { entriesUnder, planRelocation, relocate, type Relocation } from "../../../adapters/relocation/relocate.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

const RELOCATED = "relocated";

/** `listing` is that of an index which has all its files. */
export async function planOwnFiles(
  move: Move,
  listing: Buffer | undefined,
  signal: AbortSignal | undefined,
): Promise<Relocation[]> {
  const entries = listing ? filesAndLinksIn(listing) : await entriesUnder(move.to, "", signal);
  return planRelocation(move, entries, (path) => onDisk(move.to, path));
}

/** For a workspace that has just been made, and whose files are as in `before`. Returns them as they are then. */
export async function leadOwnFiles(
  { checkouts, store, record, path: to }: OpenWorkspace,
  relocations: readonly Relocation[],
  before: Snapshot,
): Promise<Snapshot> {
  if (relocations.length === 0) return before;
  await relocate(to, relocations);
  const paths = relocations.map(({ path }) => path);
  for (const own of record.repositories) await overlook(store, to, own, paths);
  const after = await checkouts.snapshotterOf(to).take(store.caller, NO_CAPS);
  await store.save(RELOCATED, editsOf(await compareTrees(store, before.tree, after.tree)));
  return after;
}

/** An agent's change to a relocated file starts from what the origin has there, or `apply` would find a conflict. */
export async function asInOrigin(store: Store, edits: readonly Edit[]): Promise<Edit[]> {
  const relocated = new Map((await store.load<Edit[]>(RELOCATED))?.map((edit) => [edit.path, edit]));
  return edits.map((edit) => {
    const earlier = relocated.get(edit.path);
    return earlier && isSame(earlier.after, edit.before) ? { ...edit, before: earlier.before } : edit;
  });
}
