// A project's own files can lead into the user's checkout: its links, and dependencies that git does not ignore.
import { changesOf, compareTrees, type Edit, editsOf, isSame } from "../../../adapters/git/changes.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import { copyInstructionFiles } from "../../../adapters/git/instruction-files.ts";
import { overlook } from "../../../adapters/git/overlook.ts";
import { onDisk } from "../../../adapters/git/paths.ts";
import { NO_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Difference } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";
import type { Move } from "../../../adapters/relocation/move.ts";
import { entriesUnder, planRelocation, relocate } from "../../../adapters/relocation/relocate.ts";
import type { Checkouts } from "./checkouts.ts";

const RELOCATED = "relocated";

/** For a checkout that has just been made. It also gets the agents' instructions that git ignores. */
export async function leadOwnFiles(checkouts: Checkouts, move: Move, caller: GitCaller): Promise<void> {
  const { origins, to } = move;
  await copyInstructionFiles(origins[0]!, to, caller);
  const relocations = await planRelocation(move, await entriesUnder(to, "", caller.signal), (path) => onDisk(to, path));
  if (relocations.length === 0) return;
  const snapshotter = checkouts.snapshotterOf(to);
  const before = await snapshotter.take(caller, NO_CAPS);
  await relocate(to, relocations);
  await overlook(
    to,
    relocations.map(({ path }) => path),
    caller,
  );
  const [after, store] = [await snapshotter.take(caller, NO_CAPS), await snapshotter.store(caller)];
  await store.save(RELOCATED, editsOf(await compareTrees(store, before.tree, after.tree)));
}

/** An agent's change to a relocated file starts from what the origin has there, or `apply` would find a conflict. */
export async function asInOrigin(store: Store, difference: Difference): Promise<Difference> {
  const relocated = new Map((await store.load<Edit[]>(RELOCATED))?.map((edit) => [edit.path, edit]));
  const edits = editsOf(difference.changes);
  if (!edits.some(({ path }) => relocated.has(path))) return difference;
  const restated = edits.map((edit) => {
    const earlier = relocated.get(edit.path);
    return earlier && isSame(earlier.after, edit.before) ? { ...edit, before: earlier.before } : edit;
  });
  return { ...difference, changes: await changesOf(store, restated) };
}
