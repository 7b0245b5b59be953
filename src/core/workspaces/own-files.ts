// A project's own files can lead into the user's checkout: its links, and dependencies that git does not ignore.
import { compareTrees, type Edit, editsOf, isSame } from "../../../adapters/git/changes.ts";
import { copyInstructionFiles } from "../../../adapters/git/instruction-files.ts";
import { overlook } from "../../../adapters/git/overlook.ts";
import { onDisk } from "../../../adapters/git/paths.ts";
import { NO_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Store } from "../../../adapters/git/store.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { entriesUnder, planRelocation, relocate } from "../../../adapters/relocation/relocate.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

const RELOCATED = "relocated";

/** For a workspace that has just been made. It also gets the agents' instructions that git ignores. */
export async function leadOwnFiles({ checkouts, store, record }: OpenWorkspace, move: Move): Promise<void> {
  const [{ origins, to }, { caller }] = [move, store];
  const [entries] = await Promise.all([
    entriesUnder(to, "", caller.signal),
    copyInstructionFiles(origins[0]!, to, caller),
  ]);
  const relocations = await planRelocation(move, entries, (path) => onDisk(to, path));
  if (relocations.length === 0) return;
  const snapshotter = checkouts.snapshotterOf(to);
  const before = await snapshotter.take(caller, NO_CAPS);
  await relocate(to, relocations);
  const paths = relocations.map(({ path }) => path);
  for (const own of record.repositories) await overlook(store, to, own, paths);
  const after = await snapshotter.take(caller, NO_CAPS);
  await store.save(RELOCATED, editsOf(await compareTrees(store, before.tree, after.tree)));
}

/** An agent's change to a relocated file starts from what the origin has there, or `apply` would find a conflict. */
export async function asInOrigin(store: Store, edits: readonly Edit[]): Promise<Edit[]> {
  const relocated = new Map((await store.load<Edit[]>(RELOCATED))?.map((edit) => [edit.path, edit]));
  return edits.map((edit) => {
    const earlier = relocated.get(edit.path);
    return earlier && isSame(earlier.after, edit.before) ? { ...edit, before: earlier.before } : edit;
  });
}
