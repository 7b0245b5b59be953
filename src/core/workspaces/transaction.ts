// Changes the files of a checkout: all of them or none, also if the supervisor dies meanwhile.
import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Change, type Edit } from "../../../adapters/git/changes.ts";
import { type HeadMove, moveHead } from "../../../adapters/git/head-move.ts";
import { type Conflict, type MergePlan, planMerge } from "../../../adapters/git/merge.ts";
import { shownPath } from "../../../adapters/git/paths.ts";
import type { Permissions } from "../../../adapters/git/permissions.ts";
import { removeFolder, Store } from "../../../adapters/git/store.ts";
import { ChangedMeanwhile, removeEmptiedFolders, writeMerge } from "../../../adapters/git/write-merge.ts";
import type { WriteRow } from "../../../adapters/journal/writes.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import { shownName } from "../../text/changes.ts";
import type { Step } from "../runtime/step.ts";
import type { Services } from "../services.ts";

const NAMED_CONFLICTS = 50;
/** After a crash, a file that the user has changed meanwhile gets its old version beside it under this ending. */
const OLD_VERSION = ".before-agentctl";

type Needs = Pick<Services, "interpreter" | "journal" | "options">;

/** What the store has of a write, under the write's id. */
interface Intent {
  readonly edits: readonly Edit[];
  /** Of the files as they were. */
  readonly permissions: Permissions;
  readonly lenders: readonly string[];
  readonly heads: readonly HeadMove[];
  /** What the store is to have once the files are written, by name. */
  readonly records: Readonly<Record<string, object>>;
}

export interface Transaction extends Partial<Pick<Intent, "heads" | "records">> {
  readonly store: Store;
  readonly top: string;
  readonly plan: MergePlan;
  /** For the files that are not there yet. */
  readonly permissions?: Permissions;
  /** What cannot be done, for a message. */
  readonly refusal: string;
  /** Runs in the step that makes the write final. */
  readonly onMade?: (step: Step) => void;
}

export function conflictError(top: string, refusal: string, conflicts: readonly Conflict[], wayOut: string) {
  const named = conflicts
    .slice(0, NAMED_CONFLICTS)
    .map(({ path, why }) => `  ${shownName(shownPath(path))}: ${shownName(why)}`);
  const rest = conflicts.length > named.length ? [`  and ${conflicts.length - named.length} more`] : [];
  const lines = [`${refusal}, and nothing in ${top} was changed. In conflict:`, ...named, ...rest, wayOut];
  return new AgentctlError("changes.conflict", lines.join("\n"));
}

/** Of the files that a plan replaces or deletes. */
export function permissionsBefore({ edits, present }: MergePlan): Permissions {
  return edits.flatMap(({ path }) => {
    const stats = present.get(path)!.stats;
    return stats?.isFile() ? [[path, Number(stats.mode) & 0o777] as const] : [];
  });
}

/** A renamed file keeps those that it has in the checkout. */
export function permissionsOfRenamed(changes: readonly Change[], plan: MergePlan): Permissions {
  const before = new Map(permissionsBefore(plan));
  return changes.flatMap(({ path, from }) => (before.has(from!) ? [[path, before.get(from!)!] as const] : []));
}

/** It can be repeated. Returns a sentence for each repository that stays at its commit. */
async function finish(store: Store, { heads, records }: Intent): Promise<string[]> {
  for (const [name, value] of Object.entries(records)) await store.save(name, value);
  const notes: string[] = [];
  for (const head of heads)
    await moveHead(store, head).catch((error: unknown) =>
      notes.push(
        `${head.repository.top} has the files of ${head.to}, but could not be moved there: ${messageOf(error)}`,
      ),
    );
  return notes;
}

/** By content, since the user may have worked on since the crash. It can be repeated. */
async function takeBack(store: Store, { id, top }: WriteRow, { edits, permissions }: Intent): Promise<void> {
  const staging = join(top, `.${id}`);
  await removeFolder(staging);
  const reversed = edits.map(({ path, before, after }) => ({ path, before: after, after: before }));
  const { edits: clean, conflicts, present } = await planMerge(store, top, reversed);
  const inConflict = new Set(conflicts.map(({ path }) => path));
  const rescued = reversed.flatMap(({ path, after }) =>
    after && inConflict.has(path)
      ? { path: present.get(path)!.stats ? path + OLD_VERSION : path, before: null, after }
      : [],
  );
  const wanted = [...clean.filter(({ path }) => !inConflict.has(path)), ...rescued];
  const ofOld = permissions.map(([path, bits]) => [path + OLD_VERSION, bits] as const);
  const plan = await planMerge(store, top, wanted, { favour: "ours" });
  await writeMerge(store, { top, staging, permissions: [...permissions, ...ofOld] }, plan);
  for (const { path, before } of edits) if (!before) removeEmptiedFolders(top, path);
}

async function forget({ interpreter }: Needs, store: Store, id: string): Promise<void> {
  await interpreter.request(({ journal }) => journal.writes.delete(id));
  await store.forget(id);
}

/** Nothing stops it once it has begun. Returns notes. */
export async function transact(needs: Needs, transaction: Transaction): Promise<string[]> {
  const { top, plan, permissions = [], heads = [], records = {}, refusal, onMade } = transaction;
  const { folder, caller, lenders } = transaction.store;
  caller.signal?.throwIfAborted();
  const [store, id] = [new Store(folder, { env: caller.env }, lenders), `agentctl-${randomBytes(6).toString("hex")}`];
  const intent: Intent = { edits: plan.edits, permissions: permissionsBefore(plan), lenders, heads, records };
  await store.save(id, intent);
  await needs.interpreter.request(
    ({ journal }) => journal.writes.insert({ id, top, store: folder, made: false }),
    true,
  );
  try {
    await writeMerge(store, { top, staging: join(top, `.${id}`), permissions }, plan);
  } catch (error) {
    // If the folder is still there, not all could be put back, and the next start tries again.
    if (!existsSync(join(top, `.${id}`))) await forget(needs, store, id);
    if (!(error instanceof ChangedMeanwhile)) throw error;
    throw conflictError(top, refusal, [{ path: error.path, why: "changed just now", marked: false }], "Try again.");
  }
  await needs.interpreter.request((step) => {
    step.journal.writes.update(id, { made: true });
    onMade?.(step);
  }, true);
  const notes = await finish(store, intent);
  await forget(needs, store, id);
  return notes;
}

/** Finishes or takes back what the last supervisor was writing. One that fails is tried again at the next start. */
export async function recoverWrites(needs: Needs, env: Environment): Promise<void> {
  for (const row of needs.journal.writes.all()) {
    try {
      const intent = await new Store(row.store, { env }).load<Intent>(row.id);
      const store = new Store(row.store, { env }, intent?.lenders);
      if (intent && row.made) await finish(store, intent);
      else if (intent && existsSync(row.top)) await takeBack(store, row, intent);
      await forget(needs, store, row.id);
    } catch (error) {
      needs.options.log(`Could not take back a change to ${row.top} that was cut off`, { cause: messageOf(error) });
    }
  }
}
