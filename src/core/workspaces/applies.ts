// What the user's checkout has of a workspace's work.
import { hash } from "node:crypto";
import { differs, type Edit, editsOf, isSame, type Version, versionsIn } from "../../../adapters/git/changes.ts";
import type { HeadMove } from "../../../adapters/git/head-move.ts";
import { hasChange, mergeFile } from "../../../adapters/git/merge-file.ts";
import { MERGES_AT_ONCE } from "../../../adapters/git/merge.ts";
import { type GitPath, inBatches, statsOf } from "../../../adapters/git/paths.ts";
import type { Permissions } from "../../../adapters/git/permissions.ts";
import { readPresent } from "../../../adapters/git/present-files.ts";
import type { Store } from "../../../adapters/git/store.ts";
import type { InCheckout } from "../../../machines/domain/work.ts";
import { originOf } from "./find-workspace.ts";
import { amendWorkspace } from "./live-workspaces.ts";
import type { Work } from "./work.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

export const APPLIES = "applies";

/** One apply that has not been reverted. */
export interface Apply {
  /** Each file that it was for: from the base of that time to the workspace's version. */
  readonly brought: readonly Edit[];
  /** What that did to the checkout. */
  readonly made: readonly Edit[];
  readonly permissions: Permissions;
  readonly heads: readonly HeadMove[];
}

/** One file of the work, or one that an apply has brought. `before` is the base's version, and `after` the workspace's. */
export interface FileStanding extends Edit {
  /** The workspace's version as of the last apply, or else the base's. */
  readonly brought: Version;
  /** The checkout no longer has what was brought, and with `putBack` it is just as before. */
  readonly takenOut: boolean;
  readonly putBack: boolean;
}

export const appliesIn = async (store: Store): Promise<Apply[]> => (await store.load<Apply[]>(APPLIES)) ?? [];

export const isPending = ({ brought, after }: FileStanding): boolean => !isSame(brought, after);

/** What an apply has brought, on top of the present base. If the two conflict, the user has committed something else in its place. */
async function restated(store: Store, { before, after }: Edit, base: Version): Promise<Version> {
  const merged = await mergeFile(store, { base: before, ours: after, theirs: base });
  return merged.conflict === undefined ? merged.version : base;
}

export async function standingOf({ store, row }: OpenWorkspace, work: Work, applies: readonly Apply[]) {
  const last = new Map(applies.flatMap(({ brought }) => brought).map((edit) => [edit.path, edit]));
  const edits = new Map(editsOf(work.changes).map((edit) => [edit.path, edit]));
  const undone = [...last.values()].filter(({ path }) => !edits.has(path));
  const now = work.tree
    ? await versionsIn(
        store,
        work.tree,
        undone.map(({ path }) => path),
      )
    : undefined;
  for (const { path, before } of undone) {
    const version = now ? now.get(path)! : before;
    edits.set(path, { path, before: version, after: version });
  }
  const present = last.size > 0 ? await readPresent(store, originOf(row)!, [...last.values()]) : undefined;
  const replaced = Map.groupBy(
    applies.flatMap(({ made }) => made),
    ({ path }) => path,
  );
  async function standing(edit: Edit): Promise<FileStanding> {
    const { path, before } = edit;
    const brought = last.has(path) ? await restated(store, last.get(path)!, before) : before;
    const file = present?.get(path)?.version ?? null;
    const takenOut = !isSame(before, brought) && !(await hasChange(store, file, { before, after: brought }));
    const earlier = [before, ...(replaced.get(path) ?? []).map((one) => one.before)];
    return { ...edit, brought, takenOut, putBack: takenOut && earlier.some((version) => isSame(version, file)) };
  }
  const files = await inBatches(
    [...edits.values()],
    standing,
    store.caller.signal,
    last.size > 0 ? MERGES_AT_ONCE : undefined,
  );
  return files.filter((file) => differs(file) || isPending(file));
}

export function countsOf(files: readonly FileStanding[]): InCheckout {
  const takenOut = files.filter((file) => file.takenOut && differs(file)).length;
  const pending = files.filter((file) => !file.takenOut && isPending(file)).length;
  return { applied: files.filter((file) => !file.takenOut && !isPending(file)).length, takenOut, pending };
}

/** Changes whenever a file that an apply has brought does. */
export async function stampOf(origin: string, applies: readonly Apply[]): Promise<string> {
  const paths = [...new Set(applies.flatMap(({ brought }) => brought.map(({ path }) => path)))];
  const stampAt = async (path: GitPath) => {
    const stats = await statsOf(origin, path);
    return `${stats?.ino} ${stats?.size} ${stats?.ctimeNs}`;
  };
  return hash("sha256", (await inBatches(paths, stampAt)).join()).slice(0, 16);
}

/** Stores in its row what the checkout has of this work now. */
export async function noteStanding(workspace: OpenWorkspace, work: Work): Promise<void> {
  const { store, row, checkouts } = workspace;
  const applies = await appliesIn(store);
  // The stamp is taken first, so that a later change is never hidden by it.
  const stamp = applies.length > 0 ? await stampOf(originOf(row)!, applies) : undefined;
  const inCheckout =
    stamp === undefined ? undefined : { ...countsOf(await standingOf(workspace, work, applies)), stamp };
  await checkouts.services.interpreter.request((step) => amendWorkspace(step, row.id, { inCheckout }));
}
