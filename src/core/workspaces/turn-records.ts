import { relative } from "node:path";
import { type Change, copyContent } from "../../../adapters/git/changes.ts";
import { gitPathOf, shownPath, within } from "../../../adapters/git/paths.ts";
import { TURN_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Difference, Snapshot } from "../../../adapters/git/snapshot.ts";
import { someOf } from "../../text/some-of.ts";
import { changedFileOf } from "./changed-files.ts";
import { noteCheckFiles, workBetween } from "./check-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { gitFor } from "./git-caller.ts";
import type { JobSite } from "./job-site.ts";
import { ownCheckoutOf } from "./own-checkout.ts";
import type { Recorded } from "./workplaces.ts";

/** Stored under its job's id. */
export interface TurnRecord extends Difference {
  /** A later supervisor closed it, who knows how long after the turn. */
  readonly late?: boolean;
  /** What the last undo did, and whether that left the turn undone. */
  readonly lastUndo?: { readonly changes: readonly Change[]; readonly undone: boolean };
}

/** On the disk, so that a turn which a crash has cut off can be undone too. */
const openingOf = ({ id }: JobSite): string => `${id}-before`;

function contextOf(checkouts: Checkouts, { tree, settings, conversation }: JobSite, signal: AbortSignal | undefined) {
  const row = checkouts.services.journal.conversations.get(conversation.id)!;
  const caller = gitFor(row, tree.env ?? process.env, signal);
  return {
    caller,
    snapshotter: checkouts.snapshotterOf(settings.recordsIn!),
    records: checkouts.recordsOf(row, caller),
  };
}

export async function openRecord(checkouts: Checkouts, job: JobSite, signal: AbortSignal): Promise<void> {
  const { caller, snapshotter, records } = contextOf(checkouts, job, signal);
  const before = await snapshotter.take(caller, TURN_CAPS);
  if (within(before.ignored)(gitPathOf(relative(snapshotter.top, job.conversation.cwd))))
    throw new Error(`git ignores ${job.conversation.cwd}`);
  await records.create((await snapshotter.repository(caller)).format);
  await records.save(openingOf(job), before);
}

/** What the job has changed until now. */
export async function readOpenRecord(checkouts: Checkouts, job: JobSite, signal: AbortSignal | undefined) {
  const { caller, snapshotter, records } = contextOf(checkouts, job, signal);
  const before = await records.load<Snapshot>(openingOf(job));
  if (!before) return undefined;
  const [now, store] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
  return { store, ...(await workBetween(store, before, now)) };
}

export async function closeRecord(
  checkouts: Checkouts,
  job: JobSite,
  signal: AbortSignal,
): Promise<Recorded | undefined> {
  const { caller, snapshotter, records } = contextOf(checkouts, job, signal);
  const before = await records.load<Snapshot>(openingOf(job));
  if (!before) return undefined;
  const [after, store] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
  try {
    const { changes, leftOut } = await workBetween(store, before, after);
    await copyContent(store, records, changes);
    const late = job.isRestored;
    await records.save(job.id, { changes, leftOut, late } satisfies TurnRecord);
    await records.forget(openingOf(job));
    return { files: changes.map(changedFileOf), leftOut: leftOut.map(shownPath) };
  } catch (error) {
    if (!signal.aborted) await snapshotter.reset();
    throw error;
  }
}

/** In a worktree or a clone, notes which files the check makes. If that fails, they only count as the agent's. */
export async function notingCheckFiles<Result>(
  checkouts: Checkouts,
  job: JobSite,
  signal: AbortSignal,
  check: () => Promise<Result>,
): Promise<Result> {
  const { conversations } = checkouts.services.journal;
  const own = ownCheckoutOf(conversations.firstOf(conversations.get(job.conversation.id)!));
  if (own === undefined || job.settings.recordsIn === undefined) return check();
  const { caller, snapshotter } = contextOf(checkouts, job, signal);
  const before = await snapshotter.take(caller, TURN_CAPS).catch(() => undefined);
  const result = await check();
  const note = async (from: Snapshot) =>
    noteCheckFiles(await snapshotter.store(caller), from, await snapshotter.take(caller, TURN_CAPS));
  const made = before ? await note(before).catch(() => []) : [];
  if (made.length > 0) job.notice(`No part of the changes, as the check has made them: ${someOf(made.map(shownPath))}`);
  return result;
}
