import { changesOf } from "../../../adapters/git/changes.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import { foldEdits } from "../../../adapters/git/merge.ts";
import { shownPath } from "../../../adapters/git/paths.ts";
import type { Difference } from "../../../adapters/git/snapshot.ts";
import type { Store } from "../../../adapters/git/store.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { someOf } from "../../text/some-of.ts";
import { invalid } from "../policy/invalid.ts";
import type { Checkouts } from "./checkouts.ts";
import { type Opener, withWorkspace } from "./open-workspace.ts";
import type { TurnRecord } from "./turn-record.ts";
import { readWork } from "./work.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

/** Changes, with a store that has their content and what a reader should know of them. */
export interface FoundChanges extends Pick<Difference, "changes"> {
  readonly store: Store;
  readonly notes: readonly string[];
  /** They are one turn's, which has been undone. */
  readonly undone?: boolean;
}

const SHARED =
  "The checkout was shared, so whatever you or another agent changed there during the turn is in this too.";
export const LATE =
  "The record was closed after a restart, so it may also hold what was changed between the turn and then.";
const FROM_COMMIT =
  "An earlier version made this checkout, so the changes that you had not committed then count as the agent's.";

export const noteOnLeftOut = ({ leftOut }: Difference): string[] =>
  leftOut.length > 0
    ? [`Left out, as too large, unreadable or ignored before or after: ${someOf(leftOut.map(shownPath))}`]
    : [];

function notesOn(record: TurnRecord, isShared: boolean): string[] {
  const shared = record.changes.length > 0 && isShared;
  return [...(shared ? [SHARED] : []), ...(record.late ? [LATE] : []), ...noteOnLeftOut(record)];
}

export const notesOnWork = ({ record }: OpenWorkspace, work: Difference): string[] => [
  ...(record.fromCommit ? [FROM_COMMIT] : []),
  ...noteOnLeftOut(work),
];

/** Throws if no turn of the conversation can have a record. */
function validateRecordable({ id, cwd, parent, settings }: ConversationRow, jobs: readonly JobRow[]): void {
  if (settings.subagent) throw invalid(`${id} is a subagent, whose changes are part of those of ${parent}.`);
  if (settings.workplace) throw invalid(`${id} works on another machine, so its changes are on record there.`);
  if (jobs.every((job) => job.settings.recordsIn === undefined) && findCheckout(cwd) === undefined)
    throw invalid(
      `${cwd} is not in a git repository, so nothing of what ${id} changes is on record. \`git init\` there gives later turns a record.`,
    );
}

/** Why a job that may have changed files has no record of that. */
function gapOf({ startedAt, origin, settings }: JobRow): string | undefined {
  const { recordFailure, changes, recordsIn, mayWrite } = settings;
  if (startedAt === null || changes) return undefined;
  if (recordFailure !== undefined) return recordFailure;
  // A report's changes are in the record of the job that it continues.
  if (origin === "report" || (mayWrite === false && recordsIn === undefined)) return undefined;
  return 'its directory was not in a repository then, the config had "checkpoints": false, or an earlier version ran it';
}

/** Undefined for a job that can have changed nothing. */
export async function recordOf(records: Store, row: ConversationRow, job: JobRow): Promise<TurnRecord | undefined> {
  validateRecordable(row, [job]);
  if (!job.settled)
    throw new AgentctlError(
      "conversation.busy",
      `${job.id} is still at work. Wait for it with \`agentctl wait ${job.id}\`.`,
    );
  const record = await records.load<TurnRecord>(job.id);
  const gap = job.settings.changes ? `${records.folder} no longer has it` : gapOf(job);
  if (!record && gap !== undefined) throw invalid(`What ${job.id} changed is not on record: ${gap}.`);
  return record;
}

export async function changesOfJob(
  records: Store,
  row: ConversationRow,
  job: JobRow,
  isShared: boolean,
): Promise<FoundChanges> {
  const record = await recordOf(records, row, job);
  if (!record) return { store: records, changes: [], notes: [] };
  const undone = record.lastUndo?.undone;
  const notes = [...notesOn(record, isShared), ...(undone ? ["This turn has been undone."] : [])];
  return { store: records, changes: record.changes, notes, undone };
}

/** For a conversation that has no workspace of its own. */
export async function changesOfTurns(
  records: Store,
  row: ConversationRow,
  jobs: readonly JobRow[],
): Promise<FoundChanges> {
  validateRecordable(row, jobs);
  const { lacking = [], others = [] } = Object.groupBy(jobs, (job) => (gapOf(job) ? "lacking" : "others"));
  const anyRecorded = others.some(({ settings }) => settings.changes);
  const turns: TurnRecord[] = [];
  // With no record at all, a job that lacks one says why.
  for (const job of anyRecorded ? others : lacking) {
    const record = await recordOf(records, row, job);
    if (record && !record.lastUndo?.undone) turns.push(record);
  }
  const edits = await foldEdits(
    records,
    turns.map(({ changes, lastUndo }) => changes.filter(({ path }) => !lastUndo?.paths?.includes(path))),
  );
  const gaps = lacking.map((job) => `Turn ${job.turn} is not on record: ${gapOf(job)}.`);
  const notes = [...new Set(turns.flatMap((record) => notesOn(record, true))), ...gaps];
  return { store: records, changes: await changesOf(records, edits), notes };
}

export function changesOfWorkspace(checkouts: Checkouts, row: WorkspaceRow, opener: Opener): Promise<FoundChanges> {
  return withWorkspace(checkouts, row, opener, async (workspace) => {
    const work = await readWork(workspace);
    return { store: workspace.store, changes: work.changes, notes: notesOnWork(workspace, work) };
  });
}
