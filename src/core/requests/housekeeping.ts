import { setImmediate, setTimeout } from "node:timers/promises";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { lockedError } from "../../../adapters/journal/errors.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { UsePosition } from "../../../adapters/journal/removal.ts";
import { JournalBusy } from "../../../adapters/journal/store.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Removed } from "../../api/records.ts";
import type { Checked } from "../../api/requests.ts";
import type { LiveConversation } from "../actors/conversation.ts";
import { isInside } from "../policy/paths.ts";
import type { Supervisor } from "../supervisor.ts";
import { atWork } from "../work/at-work.ts";
import { gitFor } from "../work/git-caller.ts";
import { type Caller, refuseIfHeld } from "./caller.ts";
import { close } from "./control.ts";
import { findConversation } from "./lookup.ts";

/** While another program has the journal locked, a slice is tried this often, and this many times. */
const RETRY = { delay: 50, times: 200 };
/** A page of `gc` is smaller than a slice, since each conversation in it brings those that it started. */
const ROWS_PER_CONVERSATION = 8;

/** A conversation goes together with those that it started, so no tree is left with holes. */
function treeOf({ journal }: Supervisor, id: string): ConversationRow[] {
  const row = journal.conversations.get(id);
  return row ? [row, ...journal.conversations.below(id)] : [];
}

/** Lets other work run first. */
async function yieldToOthers({ changes }: Supervisor): Promise<void> {
  await setImmediate();
  changes.throwIfEnded();
}

/**
 * Repeats `slice` while it returns true. Slices touch only rows that are hidden, so they need no step, and one that
 * fails halts nothing.
 */
async function inSlices(supervisor: Supervisor, slice: (size: number) => boolean): Promise<void> {
  const { space, file } = supervisor.journal;
  for (let waits = 0; waits < RETRY.times;) {
    await yieldToOthers(supervisor);
    try {
      if (!space.makeRoom()) throw new JournalBusy();
      if (!slice(space.sliceSize)) return;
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
function markForRemoval(supervisor: Supervisor, choose: () => ConversationRow[]): Promise<ConversationRow[]> {
  return supervisor.interpreter.request(() => {
    const rows = choose();
    const ids = rows.map(({ id }) => id);
    supervisor.journal.removal.mark(ids);
    supervisor.changes.touch(ids);
    return rows;
  });
}

/** A conversation outside these that is at work in one of their checkouts. */
function guestIn({ conversations }: Supervisor, rows: readonly ConversationRow[]): LiveConversation | undefined {
  const checkouts = rows.flatMap(({ settings }) => (settings.worktree ?? settings.clone)?.path ?? []);
  return conversations
    .values()
    .find(({ id, cwd, working }) => working && isInside(checkouts, cwd) && !rows.some((row) => row.id === id));
}

type Remarks = Pick<Removed, "kept" | "keptBecause" | "notes">;

function remarksOf(keptBecause: Readonly<Record<string, string>>, notes: readonly string[]): Remarks {
  const kept = Object.keys(keptBecause);
  return { kept, ...(kept.length > 0 && { keptBecause }), ...(notes.length > 0 && { notes }) };
}

async function removeFolders(
  { supervisor, env }: Caller,
  rows: readonly ConversationRow[],
  dryRun = false,
): Promise<Remarks> {
  const [checkouts, { reasonToKeep, removeFiles }, { tearDown }] = await Promise.all([
    supervisor.checkouts(),
    import("../work/removal.ts"),
    import("../work/teardown.ts"),
  ]);
  const keptBecause: Record<string, string> = {};
  const notes: string[] = [];
  // Deepest first, since one worktree may have been made from another.
  for (const row of rows.toReversed()) {
    const last = async () => notes.push(...(await tearDown(supervisor, row, env)));
    const reason = await (dryRun ? reasonToKeep : removeFiles)(checkouts, row, gitFor(row, env), last);
    const { worktree, clone } = row.settings;
    if (reason !== undefined)
      keptBecause[(worktree ?? clone)?.path ?? checkouts.recordsOf(row, { env }).folder] = reason;
  }
  return remarksOf(keptBecause, notes);
}

function countsOf({ journal }: Supervisor, rows: readonly ConversationRow[]): Pick<Removed, "conversations" | "jobs"> {
  const conversations = rows.map(({ id }) => id);
  return { conversations, jobs: conversations.reduce((sum, id) => sum + journal.removal.countJobs(id), 0) };
}

/** Folders go before the rows that name them, so that the next `gc` finds whatever a crash leaves. */
async function deleteMarked(caller: Caller, rows: readonly ConversationRow[]): Promise<Removed> {
  const { supervisor } = caller;
  const removed = { ...countsOf(supervisor, rows), ...(await removeFolders(caller, rows)) };
  let left = removed.conversations;
  if (left.length > 0)
    await inSlices(supervisor, (size) => (left = supervisor.journal.removal.deleteSlice(left, size)).length > 0);
  return removed;
}

const NOT_ERASED =
  "The disk is too full to rewrite the journal, so parts of the text may still be in its file. Make room, and run `agentctl gc` again.";

async function shrinkJournal(supervisor: Supervisor, removed: Removed): Promise<Removed> {
  const { space, removal, file } = supervisor.journal;
  await inSlices(supervisor, (size) => {
    if (space.shrink(size)) return true;
    space.emptyLog();
    space.keepReserve();
    return false;
  });
  const isErased = !removal.owesErasure || file === IN_MEMORY || removed.conversations.length === 0;
  return isErased ? removed : { ...removed, notes: [...(removed.notes ?? []), NOT_ERASED] };
}

export async function remove(caller: Caller, { id }: Checked<"remove">): Promise<Removed> {
  const { supervisor } = caller;
  const { journal, conversations } = supervisor;
  const idleTree = (): ConversationRow[] => {
    const first = journal.conversations.firstOf(findConversation(caller, id));
    if (first.id !== id)
      throw new AgentctlError(
        "usage.invalid",
        `${id} has taken over from ${first.id}, whose result it is. Remove ${first.id}, which takes both.`,
      );
    const rows = treeOf(supervisor, id);
    for (const row of rows) refuseIfHeld(caller, row.id);
    const guest = guestIn(supervisor, rows);
    if (guest) throw atWork(guest.id, guest.cwd);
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
  const removed = await deleteMarked(caller, await markForRemoval(supervisor, idleTree));
  return shrinkJournal(supervisor, removed);
}

/** The roots that were last used at `cutoff` or before, a page at a time. */
async function* rootsUnusedSince(supervisor: Supervisor, cutoff: number): AsyncGenerator<string[]> {
  const { removal, space } = supervisor.journal;
  for (let after: UsePosition | undefined; ;) {
    await yieldToOthers(supervisor);
    const page = removal.unusedSince(cutoff, after, Math.ceil(space.sliceSize / ROWS_PER_CONVERSATION));
    if (page.length === 0) return;
    after = page.at(-1);
    yield page.flatMap(({ id, parent }) => (parent === null ? [id] : []));
  }
}

export async function gc(caller: Caller, { olderThan, dryRun }: Checked<"gc">): Promise<Removed> {
  const { supervisor } = caller;
  const { journal, interpreter, conversations } = supervisor;
  const cutoff = interpreter.now() - olderThan;
  const forecast = async (rows: readonly ConversationRow[]): Promise<Removed> => ({
    ...countsOf(supervisor, rows),
    ...(await removeFolders(caller, rows, true)),
  });

  const unfinished = [...journal.removal.marked].flatMap((id) => journal.conversations.getEvenIfHidden(id) ?? []);
  if (!dryRun) journal.space.makeRoom();
  const parts = [dryRun ? await forecast(unfinished) : await deleteMarked(caller, unfinished)];
  for await (const roots of rootsUnusedSince(supervisor, cutoff)) {
    const staleTrees = (): ConversationRow[] => {
      const needed = journal.removal.inUnsettledTrees();
      const isStale = ({ id, updatedAt }: ConversationRow): boolean =>
        updatedAt <= cutoff && !conversations.has(id) && !needed.has(id);
      return roots
        .map((id) => treeOf(supervisor, id))
        .flatMap((tree) => (tree.every(isStale) && !guestIn(supervisor, tree) ? tree : []));
    };
    parts.push(
      dryRun ? await forecast(staleTrees()) : await deleteMarked(caller, await markForRemoval(supervisor, staleTrees)),
    );
  }
  const removed = {
    conversations: parts.flatMap((part) => part.conversations),
    jobs: parts.reduce((sum, part) => sum + part.jobs, 0),
    ...remarksOf(
      Object.fromEntries(parts.flatMap((part) => Object.entries(part.keptBecause ?? {}))),
      parts.flatMap((part) => part.notes ?? []),
    ),
  };
  if (dryRun) return removed;
  await (await supervisor.checkouts()).removeCaches();
  return shrinkJournal(supervisor, removed);
}
