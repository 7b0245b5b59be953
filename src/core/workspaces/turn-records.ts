import { relative } from "node:path";
import { copyContent, editsOf, type Version } from "../../../adapters/git/changes.ts";
import { type GitPath, gitPathOf, shownPath, splitRecords, within } from "../../../adapters/git/paths.ts";
import { type Permissions, permissionsOf } from "../../../adapters/git/permissions.ts";
import { TURN_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Difference, Snapshot } from "../../../adapters/git/snapshot.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import { someOf } from "../../text/some-of.ts";
import { noteStanding } from "./applies.ts";
import { type Position, positionsOf, shiftAt } from "./base.ts";
import { changedFileOf } from "./changed-files.ts";
import { noteCheckFiles, workBetween } from "./check-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { gitFor } from "./git-caller.ts";
import type { JobSite } from "./job-site.ts";
import { withWorkspace } from "./open-workspace.ts";
import { type IgnoredFiles, ignoredSince, readSmallIgnored } from "./small-ignored.ts";
import { noteDropped, noteTakenIn } from "./taken-in.ts";
import type { TurnRecord } from "./turn-record.ts";
import { publish, takeUsersRefs } from "./users-branch.ts";
import { ownWorkBetween, readPresentWork } from "./work.ts";
import type { Recorded } from "./workplaces.ts";
import { firstSnapshotOf, type OpenWorkspace } from "./workspace-record.ts";

/** The checkout before a turn. It is on the disk, so that a turn which a crash has cut off can be undone too. */
interface Opening extends Snapshot {
  readonly permissions?: Permissions;
  readonly small?: IgnoredFiles;
  /** Of a workspace's base. */
  readonly shift?: readonly (readonly [GitPath, Version])[];
  readonly upstream?: string;
}

const openingOf = ({ id }: JobSite): string => `${id}-before`;

function contextOf(checkouts: Checkouts, job: JobSite, signal: AbortSignal | undefined) {
  const [{ tree, settings, conversation }, { journal, interpreter }] = [job, checkouts.services];
  const row = journal.conversations.get(conversation.id)!;
  const [caller, workspace] = [
    gitFor(row, tree.env ?? process.env, signal),
    checkouts.workspaceWithTop(settings.recordsIn!),
  ];
  return {
    caller,
    snapshotter: checkouts.snapshotterOf(settings.recordsIn!),
    records: checkouts.recordsOf(row, caller),
    notice: (text: string): void => interpreter.step(() => job.notice(text)),
    /** Lends `use` the workspace that the job works in, if it does. */
    inPlace: <Result>(use: (open: OpenWorkspace | undefined) => Promise<Result>): Promise<Result> =>
      workspace ? withWorkspace(checkouts, workspace, caller, use) : use(undefined),
  };
}

async function shiftIn(workspace: OpenWorkspace, now: Snapshot, positions: readonly Position[]) {
  return shiftAt(workspace, positions, { first: (await firstSnapshotOf(workspace)).tree, now: now.tree });
}

async function baseOf(workspace: OpenWorkspace, now: Snapshot): Promise<Pick<Opening, "shift" | "upstream">> {
  const positions = await positionsOf(workspace);
  return { shift: [...(await shiftIn(workspace, now, positions))], upstream: positions[0]!.upstream };
}

export function openRecord(checkouts: Checkouts, job: JobSite, signal: AbortSignal): Promise<void> {
  const { caller, snapshotter, records, notice, inPlace } = contextOf(checkouts, job, signal);
  const { top } = snapshotter;
  return inPlace(async (workspace) => {
    if (workspace?.row.worktree)
      await takeUsersRefs(workspace).catch((error: unknown) => {
        signal.throwIfAborted();
        notice(`The worktree does not see your branches as they are now: ${messageOf(error)}`);
      });
    const [before, store] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
    if (within(before.ignored)(gitPathOf(relative(top, job.conversation.cwd))))
      throw new Error(`git ignores ${job.conversation.cwd}`);
    const [small, files, base] = await Promise.all([
      readSmallIgnored(store, top, before),
      store.read(["ls-files", "-z"]).then(splitRecords),
      workspace && baseOf(workspace, before),
    ]);
    const permissions = await permissionsOf(top, [...files, ...small.map(([path]) => path)]);
    await records.create(store.format());
    await records.save(openingOf(job), { ...before, small, permissions, ...base } satisfies Opening);
  });
}

/** What the job has changed until now. */
export async function readOpenRecord(checkouts: Checkouts, job: JobSite, signal: AbortSignal | undefined) {
  const { caller, snapshotter, records } = contextOf(checkouts, job, signal);
  const before = await records.load<Snapshot>(openingOf(job));
  if (!before) return undefined;
  const [now, store] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
  return { store, ...(await workBetween(store, before, now)) };
}

async function turnIn(workspace: OpenWorkspace, before: Opening, after: Snapshot): Promise<Difference> {
  const positions = await positionsOf(workspace);
  const [outermost] = positions;
  await noteDropped(workspace, outermost!, before.upstream);
  if (workspace.record.tips.at(-1) !== outermost!.upstream)
    await noteTakenIn(workspace, outermost!, editsOf((await workBetween(workspace.store, before, after)).changes));
  return ownWorkBetween(
    workspace,
    [before, after],
    [new Map(before.shift), await shiftIn(workspace, after, positions)],
  );
}

export function closeRecord(checkouts: Checkouts, job: JobSite, signal: AbortSignal): Promise<Recorded | undefined> {
  const { caller, snapshotter, records, notice, inPlace } = contextOf(checkouts, job, signal);
  return inPlace(async (workspace) => {
    const before = await records.load<Opening>(openingOf(job));
    if (!before) return undefined;
    const branch = workspace?.row.worktree?.branch;
    if (branch !== undefined)
      await publish(workspace!).catch((error: unknown) => {
        signal.throwIfAborted();
        notice(
          `Its commits are not on your branch ${branch}, as ${messageOf(error)}. \`diff\` and \`apply\` have all its work.`,
        );
      });
    const [after, store] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
    try {
      const { changes, leftOut } = await (workspace
        ? turnIn(workspace, before, after)
        : workBetween(store, before, after));
      const { edits: ignored, lost } = await ignoredSince(store, snapshotter.top, before, before.small ?? []);
      await copyContent(store, records.folder, [...changes, ...ignored]);
      const isChanged = within(editsOf([...changes, ...ignored]).map(({ path }) => path));
      const permissions = before.permissions?.filter(([path]) => isChanged(path));
      await records.save(job.id, {
        changes,
        leftOut,
        ignored,
        lost,
        permissions,
        late: job.isRestored,
      } satisfies TurnRecord);
      await records.forget(openingOf(job));
      if (workspace?.row.settings.inCheckout)
        await noteStanding(workspace, await readPresentWork(workspace)).catch(() => {});
      return { files: changes.map(changedFileOf), leftOut: leftOut.map(shownPath) };
    } catch (error) {
      if (!signal.aborted) await snapshotter.reset();
      throw error;
    }
  });
}

/** In a workspace, notes which files the check makes. If that fails, they only count as the agent's. */
export async function notingCheckFiles<Result>(
  checkouts: Checkouts,
  job: JobSite,
  signal: AbortSignal,
  check: () => Promise<Result>,
): Promise<Result> {
  if (!checkouts.workspaceWithTop(job.settings.recordsIn ?? "")) return check();
  const { caller, snapshotter, inPlace } = contextOf(checkouts, job, signal);
  const before = await snapshotter.take(caller, TURN_CAPS).catch(() => undefined);
  const [began, result] = [Date.now(), await check()];
  const span = [began, Date.now()] as const;
  async function note(workspace: OpenWorkspace | undefined): Promise<GitPath[]> {
    await workspace!.amend({ commandTimes: [...workspace!.record.commandTimes, span] });
    return before ? noteCheckFiles(workspace!.store, before, await snapshotter.take(caller, TURN_CAPS)) : [];
  }
  const made = await inPlace(note).catch(() => []);
  if (made.length > 0) job.notice(`No part of the changes, as the check has made them: ${someOf(made.map(shownPath))}`);
  return result;
}
