// What a worktree has that the checkout which it came from lacks.
import { existsSync } from "node:fs";
import { type Change, changesOf, type Edit, editsOf, isSame, type Version } from "../../../adapters/git/changes.ts";
import type { GitPath } from "../../../adapters/git/paths.ts";
import { readPresent } from "../../../adapters/git/present-files.ts";
import type { Difference } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";

const APPLIED = "applied";

/** One file in one apply. `replaced` is what the checkout had there, if the apply changed that. */
interface AppliedEdit extends Edit {
  readonly replaced?: Version;
}

export interface Pending extends Pick<Difference, "changes"> {
  readonly appliedBefore: boolean;
}

const appliedIn = async (store: Store): Promise<AppliedEdit[]> => (await store.load<AppliedEdit[]>(APPLIED)) ?? [];

/** The worktree's version that the checkout has now. An apply stands until the user puts back what it replaced. */
function standingVersion(history: readonly AppliedEdit[], present: Version): Version {
  if (isSame(present, history[0]!.before)) return present;
  const takenBack = history.find(({ replaced }) => replaced !== undefined && isSame(replaced, present));
  return takenBack ? takenBack.before : history.at(-1)!.after;
}

/** `all` are the worktree's changes since it was made. What the user has made of an earlier apply stays. */
export async function findPending(store: Store, origin: string, all: readonly Change[]): Promise<Pending> {
  const applied = existsSync(origin) ? await appliedIn(store) : [];
  if (applied.length === 0) return { changes: all, appliedBefore: false };
  const histories = Map.groupBy(applied, ({ path }) => path);
  const present = await readPresent(
    store,
    origin,
    [...histories.values()].map(([first]) => first!),
  );
  const edits = new Map<GitPath, Edit>(editsOf(all).map((edit) => [edit.path, edit]));
  for (const [path, history] of histories) {
    const after = edits.has(path) ? edits.get(path)!.after : history[0]!.before;
    edits.set(path, { path, before: standingVersion(history, present.get(path)!.version), after });
  }
  const differing = [...edits.values()].filter(({ before, after }) => !isSame(before, after));
  return { changes: await changesOf(store, differing), appliedBefore: true };
}

/** `made` is what merging these changes did to the checkout. */
export async function noteApplied(store: Store, changes: readonly Change[], made: readonly Change[]): Promise<void> {
  const replaced = new Map(editsOf(made).map(({ path, before }) => [path, before]));
  const added = editsOf(changes).map((edit) => ({ ...edit, replaced: replaced.get(edit.path) }));
  await store.save(APPLIED, [...(await appliedIn(store)), ...added]);
}

export const wasApplied = (store: Store): boolean => existsSync(store.path(`${APPLIED}.json`));
