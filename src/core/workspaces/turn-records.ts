import { relative } from "node:path";
import { allFinished } from "../../../adapters/git/all-finished.ts";
import { copyContent, editsOf, type Version } from "../../../adapters/git/changes.ts";
import { type GitPath, gitPathOf, shownPath, splitRecords, within } from "../../../adapters/git/paths.ts";
import { permissionsOf } from "../../../adapters/git/permissions.ts";
import { TURN_CAPS } from "../../../adapters/git/size-caps.ts";
import type { Difference, Snapshot } from "../../../adapters/git/snapshot.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { ChangedFile } from "../../../machines/domain/work.ts";
import { noteStanding } from "./applies.ts";
import { type Position, positionsOf, shiftAt } from "./base.ts";
import { changedFileOf } from "./changed-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { gitFor } from "./git-caller.ts";
import type { JobSite } from "./job-site.ts";
import { withWorkspace } from "./open-workspace.ts";
import { workBetween } from "./set-up-files.ts";
import { type IgnoredFiles, ignoredSince, readSmallIgnored } from "./small-ignored.ts";
import { noteDropped, noteTakenIn } from "./taken-in.ts";
import type { TurnRecord } from "./turn-record.ts";
import { publish, takeUsersRefs } from "./users-branch.ts";
import { ownWorkBetween, readPresentWork } from "./work.ts";
import type { Recorded } from "./workplaces.ts";
import { firstSnapshotOf, type OpenWorkspace } from "./workspace-record.ts";

/** The checkout before a turn. It is on the disk, so that a turn which a crash has cut off can be undone too. */
interface Opening extends Snapshot {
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
      before.permissions ? [] : store.read(["ls-files", "-z"]).then(splitRecords),
      workspace && baseOf(workspace, before),
    ]);
    const permissions = before.permissions ?? (await permissionsOf(top, [...files, ...small.map(([path]) => path)]));
    await records.create(store.format());
    await records.save(openingOf(job), { ...before, small, permissions, ...base } satisfies Opening);
  });
}

/** The small files that git ignores, such as a `.env`, which the checkout had before the turn. */
export async function smallIgnoredOf(checkouts: Checkouts, job: JobSite): Promise<GitPath[]> {
  const before = await contextOf(checkouts, job, undefined).records.load<Opening>(openingOf(job));
  return before?.small?.map(([path]) => path) ?? [];
}

/** What the job has changed until now. */
export async function readOpenRecord(checkouts: Checkouts, job: JobSite, signal: AbortSignal | undefined) {
  const { caller, snapshotter, records } = contextOf(checkouts, job, signal);
  const before = await records.load<Snapshot>(openingOf(job));
  if (!before) return undefined;
  const [now, store] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
  return { store, tree: now.tree, ...(await workBetween(store, before, now)) };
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

/** Undefined after the first turn, whose changes are all that there is. */
async function lookAtAllWork(workspace: OpenWorkspace, before: Opening): Promise<ChangedFile[] | undefined> {
  const { inCheckout } = workspace.row.settings;
  if (!inCheckout && before.tree === (await firstSnapshotOf(workspace)).tree) return undefined;
  const work = await readPresentWork(workspace);
  if (inCheckout) await noteStanding(workspace, work);
  return work.changes.map(changedFileOf);
}

export function closeRecord(checkouts: Checkouts, job: JobSite, signal: AbortSignal): Promise<Recorded | undefined> {
  const { caller, snapshotter, records, notice, inPlace } = contextOf(checkouts, job, signal);
  return inPlace(async (workspace) => {
    const before = await records.load<Opening>(openingOf(job));
    if (!before) return undefined;
    const branch = workspace?.row.worktree?.branch;
    const published =
      branch !== undefined &&
      publish(workspace!).catch((error: unknown) => {
        signal.throwIfAborted();
        notice(
          `Its commits are not on your branch ${branch}, as ${messageOf(error)}. \`diff\` and \`apply\` have all its work.`,
        );
      });
    const [after] = await allFinished([snapshotter.take(caller, TURN_CAPS), published]);
    const store = await snapshotter.store(caller);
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
      const files = changes.map(changedFileOf);
      const allFiles = workspace && (await lookAtAllWork(workspace, before).catch(() => undefined));
      return { files, allFiles, leftOut: leftOut.map(shownPath), snapshot: after.tree };
    } catch (error) {
      if (!signal.aborted) await snapshotter.reset();
      throw error;
    }
  });
}
