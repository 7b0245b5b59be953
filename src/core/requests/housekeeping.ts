import { setImmediate, setTimeout } from "node:timers/promises";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { lockedError } from "../../../adapters/journal/errors.ts";
import type { PlanRow } from "../../../adapters/journal/plans.ts";
import type { UsePosition } from "../../../adapters/journal/removal.ts";
import { JournalBusy } from "../../../adapters/journal/store.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { AgentctlError, errorOf, messageOf } from "../../../machines/domain/failure.ts";
import { atWork } from "../../../machines/workspace.ts";
import type { Removed } from "../../api/records.ts";
import type { Validated } from "../../api/requests.ts";
import { type Caller, isUser, refuseIfHeld } from "../jobs/caller.ts";
import type { LiveConversation } from "../jobs/live/live-conversation.ts";
import type { Registry } from "../jobs/live/registry.ts";
import { findConversation, keptWorkspace } from "../jobs/lookup.ts";
import { isInside } from "../policy/paths.ts";
import type { Services } from "../services.ts";
import { close } from "./control.ts";
import { forgetPlans } from "./plans-of-jobs.ts";

/** While another program has the journal locked, a slice is tried this often, and this many times. */
const RETRY = { delay: 50, times: 200 };
/** A page of `gc` is smaller than a slice, since each conversation in it brings those that it started. */
const ROWS_PER_CONVERSATION = 8;

const workspaceRemoval = () => import("../workspaces/removal.ts");

type Needs = Pick<Services, "journal" | "changes" | "interpreter">;

/** A conversation goes together with those that it started, so no tree is left with holes. */
function treeOf({ journal }: Needs, id: string): ConversationRow[] {
  const row = journal.conversations.get(id);
  return row ? [row, ...journal.conversations.below(id)] : [];
}

/** Lets other work run first. */
async function yieldToOthers({ changes }: Needs): Promise<void> {
  await setImmediate();
  changes.throwIfEnded();
}

/**
 * Repeats `slice` while it returns true. Slices touch only rows that are hidden, so they need no step, and one that
 * fails halts nothing.
 */
async function inSlices(services: Needs, slice: (size: number) => boolean | Promise<boolean>): Promise<void> {
  const { space, file } = services.journal;
  for (let waits = 0; waits < RETRY.times;) {
    await yieldToOthers(services);
    try {
      if (!space.makeRoom()) throw new JournalBusy();
      if (!(await slice(space.sliceSize))) return;
      waits = 0;
    } catch (error) {
      if (!(error instanceof JournalBusy)) throw error;
      waits++;
      await setTimeout(RETRY.delay);
    }
  }
  throw lockedError(file, "Close that program. The next `agentctl gc` erases the rest, and gives back its room.");
}

/** Hides the conversations that `choose` returns. Choosing in the same step leaves no gap in which one is prompted. */
function markForRemoval(services: Needs, choose: () => ConversationRow[]): Promise<ConversationRow[]> {
  return services.interpreter.request(({ journal }) => {
    const rows = choose();
    const ids = rows.map(({ id }) => id);
    journal.removal.mark(ids);
    services.changes.touch(ids);
    return rows;
  });
}

/** A conversation outside these that is at work in one of their checkouts. */
function guestIn(
  { conversations, journal }: Needs & Pick<Registry, "conversations">,
  rows: readonly ConversationRow[],
): LiveConversation | undefined {
  const checkouts = rows.flatMap(({ id }) => journal.workspaces.of(id)?.path ?? []);
  return conversations
    .values()
    .find(({ id, cwd, working }) => working && isInside(checkouts, cwd) && !rows.some((row) => row.id === id));
}

type Remarks = Pick<Removed, "kept" | "keptBecause" | "notes">;

function remarksOf(keptBecause: Readonly<Record<string, string>>, notes: readonly string[]): Remarks {
  const kept = Object.keys(keptBecause);
  return { kept, ...(kept.length > 0 && { keptBecause }), ...(notes.length > 0 && { notes }) };
}

/** One that holds work stays, and its handle still leads to it. */
async function removeWorkspaces(
  { services, env }: Caller,
  rows: readonly WorkspaceRow[],
  dryRun: boolean,
): Promise<Remarks> {
  const [checkouts, { reasonToKeep, removeWorkspace }] = await Promise.all([services.checkouts(), workspaceRemoval()]);
  const [keptBecause, notes] = [{} as Record<string, string>, [] as string[]];
  async function removeUnlessNeeded(row: WorkspaceRow): Promise<string | undefined> {
    const reason = await reasonToKeep(checkouts, row, env);
    if (reason !== undefined) return reason;
    notes.push(...(await removeWorkspace(checkouts, row, env)));
    await services.interpreter.request((step) => services.workspaces.send(step, row.id, { type: "removed" }));
    return undefined;
  }
  for (const row of rows) {
    const reason = await (dryRun
      ? reasonToKeep(checkouts, row, env)
      : services.workspaces
          .during(row, "discard", [], () => removeUnlessNeeded(row))
          .catch((error: unknown) => `it could not be removed (${messageOf(error)})`));
    if (reason !== undefined) keptBecause[row.path] = reason;
    if (reason !== undefined) notes.push(waysFor(row));
  }
  return remarksOf(keptBecause, notes);
}

const waysFor = ({ conversation: handle }: WorkspaceRow): string =>
  `The work of ${handle} can still be had with \`agentctl diff ${handle}\` and \`agentctl apply ${handle}\`. \`agentctl discard ${handle}\` gives it up.`;

async function removeFolders(caller: Caller, rows: readonly ConversationRow[], dryRun = false): Promise<Remarks> {
  const { services } = caller;
  const [checkouts, { removeRecords }] = await Promise.all([services.checkouts(), workspaceRemoval()]);
  // Deepest first, since one worktree may have been made from another.
  const workspaces = rows.flatMap(({ id }) => services.journal.workspaces.of(id) ?? []).reverse();
  const { keptBecause = {}, notes = [] } = await removeWorkspaces(caller, workspaces, dryRun);
  const stayed = { ...keptBecause };
  for (const row of dryRun ? [] : rows)
    await removeRecords(checkouts, row).catch((error: unknown) => {
      stayed[checkouts.recordsOf(row, caller).folder] = `it could not be removed (${messageOf(error)})`;
    });
  return remarksOf(stayed, notes);
}

function countsOf({ journal }: Needs, rows: readonly ConversationRow[]): Pick<Removed, "conversations" | "jobs"> {
  const conversations = rows.map(({ id }) => id);
  return { conversations, jobs: conversations.reduce((sum, id) => sum + journal.removal.countJobs(id), 0) };
}

/** Folders go before the rows that name them, so that the next `gc` finds whatever a crash leaves. */
async function deleteMarked(caller: Caller, rows: readonly ConversationRow[]): Promise<Removed> {
  const { services } = caller;
  const removed = { ...countsOf(services, rows), ...(await removeFolders(caller, rows)) };
  let left = removed.conversations;
  if (left.length > 0)
    await inSlices(services, (size) => (left = services.journal.removal.deleteSlice(left, size)).length > 0);
  return removed;
}

const NOT_ERASED =
  "The disk is too full to rewrite the journal, so parts of the text may still be in its file. Make room, and run `agentctl gc` again.";

async function shrinkJournal(services: Needs, removed: Removed): Promise<Removed> {
  const { space } = services.journal;
  await inSlices(services, (size) => space.shrink(size));
  const isErased = await space.erase((slice) => inSlices(services, slice));
  await inSlices(services, () => {
    space.emptyLog();
    space.keepReserve();
    return false;
  });
  return isErased || removed.conversations.length === 0
    ? removed
    : { ...removed, notes: [...(removed.notes ?? []), NOT_ERASED] };
}

function together(parts: readonly Removed[]): Removed {
  return {
    conversations: parts.flatMap((part) => part.conversations),
    jobs: parts.reduce((sum, part) => sum + part.jobs, 0),
    ...remarksOf(
      Object.fromEntries(parts.flatMap((part) => Object.entries(part.keptBecause ?? {}))),
      parts.flatMap((part) => part.notes ?? []),
    ),
  };
}

/** A plan goes with its conversations. Its branch stays. */
async function removePlan(caller: Caller, plan: PlanRow): Promise<Removed> {
  const { services } = caller;
  const handles = await forgetPlans(services, [plan]);
  if (services.journal.plans.get(plan.id))
    throw new AgentctlError(
      "conversation.busy",
      `${plan.id} is under way, so nothing was removed. Wait for it, or cancel it first.`,
    );
  const parts: Removed[] = [];
  for (const id of handles)
    if (services.journal.conversations.get(id)) parts.push(await removeConversation(caller, id));
  return together(parts);
}

export async function remove(caller: Caller, { id }: Validated<"remove">): Promise<Removed> {
  const { services } = caller;
  const plan = isUser(caller) ? services.journal.plans.get(id) : undefined;
  const kept = keptWorkspace(caller, id);
  if (kept) {
    const remarks = await removeWorkspaces(caller, [kept], false);
    return { conversations: remarks.kept.length > 0 ? [] : [id], jobs: 0, ...remarks };
  }
  return shrinkJournal(services, await (plan ? removePlan(caller, plan) : removeConversation(caller, id)));
}

async function removeConversation(caller: Caller, id: string): Promise<Removed> {
  const { services } = caller;
  const { journal, conversations } = services;
  const idleTree = (): ConversationRow[] => {
    const first = journal.conversations.firstOf(findConversation(caller, id));
    if (first.id !== id)
      throw new AgentctlError(
        "usage.invalid",
        `${id} has taken over from ${first.id}, whose result it is. Remove ${first.id}, which takes both.`,
      );
    const rows = treeOf(services, id);
    for (const row of rows) refuseIfHeld(caller, row.id);
    const guest = guestIn(services, rows);
    if (guest) throw errorOf(atWork(guest.id, guest.cwd));
    // Even ended jobs count while their tree runs on: a report or a budget may need them.
    const needed = journal.removal.inUnsettledTrees();
    if (!rows.some((row) => needed.has(row.id) || conversations.get(row.id)?.working)) return rows;
    throw new AgentctlError(
      "conversation.busy",
      `${id} is part of work under way, so nothing was removed. Wait for that, or cancel it first.`,
    );
  };
  idleTree();
  journal.space.makeRoom();
  await close(caller, { id });
  return deleteMarked(caller, await markForRemoval(services, idleTree));
}

/** The roots that were last used at `cutoff` or before, a page at a time. */
async function* rootsUnusedSince(services: Needs, cutoff: number): AsyncGenerator<string[]> {
  const { removal, space } = services.journal;
  for (let after: UsePosition | undefined; ;) {
    await yieldToOthers(services);
    const page = removal.unusedSince(cutoff, after, Math.ceil(space.sliceSize / ROWS_PER_CONVERSATION));
    if (page.length === 0) return;
    after = page.at(-1);
    yield page.flatMap(({ id, parent }) => (parent === null ? [id] : []));
  }
}

export async function gc(caller: Caller, { olderThan, dryRun }: Validated<"gc">): Promise<Removed> {
  const { services } = caller;
  const { journal, interpreter, conversations } = services;
  const cutoff = interpreter.now() - olderThan;
  const forecast = async (rows: readonly ConversationRow[]): Promise<Removed> => ({
    ...countsOf(services, rows),
    ...(await removeFolders(caller, rows, true)),
  });

  const unfinished = [...journal.removal.marked].flatMap((id) => journal.conversations.getEvenIfHidden(id) ?? []);
  if (!dryRun) journal.space.makeRoom();
  const keptBefore = journal.workspaces.kept().filter(({ createdAt }) => createdAt <= cutoff);
  const parts: Removed[] = [
    { conversations: [], jobs: 0, ...(await removeWorkspaces(caller, keptBefore, dryRun === true)) },
    dryRun ? await forecast(unfinished) : await deleteMarked(caller, unfinished),
  ];
  for await (const roots of rootsUnusedSince(services, cutoff)) {
    const staleTrees = (): ConversationRow[] => {
      const needed = journal.removal.inUnsettledTrees();
      const isStale = ({ id, updatedAt }: ConversationRow): boolean =>
        updatedAt <= cutoff && !conversations.has(id) && !needed.has(id);
      return roots
        .map((id) => treeOf(services, id))
        .flatMap((tree) => (tree.every(isStale) && !guestIn(services, tree) ? tree : []));
    };
    parts.push(
      dryRun ? await forecast(staleTrees()) : await deleteMarked(caller, await markForRemoval(services, staleTrees)),
    );
  }
  const removed = together(parts);
  if (dryRun) return removed;
  await forgetPlans(services, journal.plans.usedBetween(0, cutoff));
  await (await services.checkouts()).removeCaches();
  return shrinkJournal(services, removed);
}
