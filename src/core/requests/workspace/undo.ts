import { existsSync } from "node:fs";
import { reversed } from "../../../../adapters/git/changes.ts";
import type { GitCaller } from "../../../../adapters/git/git.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import type { Validated, Results } from "../../../api/requests.ts";
import type { Caller } from "../../jobs/caller.ts";
import { findEither } from "../../jobs/lookup.ts";
import { storeFacts } from "../../jobs/store-job.ts";
import { invalid } from "../../policy/invalid.ts";
import { changedFileOf } from "../../workspaces/changed-files.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { notesOn, recordOf } from "../../workspaces/find-changes.ts";
import { gitFor } from "../../workspaces/git-caller.ts";
import { mergeInto } from "../../workspaces/merge-into.ts";
import { originOf } from "../../workspaces/origin.ts";
import { wasApplied } from "../../workspaces/pending.ts";
import type { TurnRecord } from "../../workspaces/turn-records.ts";
import { refuseWhileAtWork } from "./at-work.ts";
import { markApplied } from "./mark-applied.ts";

/** A report is a turn of its own only if it has a record of its own. */
function lastTurnOf({ id }: ConversationRow, jobs: readonly JobRow[]): JobRow {
  const last = jobs.findLast(({ origin, settings, startedAt, settled }) =>
    origin === "report" ? settings.changes : startedAt !== null || !settled,
  );
  if (!last) throw invalid(`${id} has had no turn, so there is nothing to undo.`);
  return last;
}

function noteOnEmpty(job: JobRow, jobs: readonly JobRow[]): string {
  const other = jobs.findLast(({ turn, settings }) => turn < job.turn && settings.changes?.files);
  return `Turn ${job.turn} changed nothing.${other ? ` For turn ${other.turn}: agentctl undo ${other.id}` : ""}`;
}

async function noteOnOrigin(checkouts: Checkouts, { id, settings }: ConversationRow, git: GitCaller) {
  const { worktree } = settings;
  if (!worktree || !wasApplied(await checkouts.snapshotterOf(worktree.path).store(git))) return [];
  return [`That is its worktree. To make the same change in ${originOf(worktree)}: agentctl apply ${id}`];
}

export async function undo(
  checkouts: Checkouts,
  caller: Caller,
  { id, undone }: Validated<"undo">,
  signal: AbortSignal | undefined,
): Promise<Results["undo"]> {
  const { journal } = caller.services;
  const target = findEither(caller, id);
  const row = "path" in target ? journal.conversations.get(target.conversation)! : target;
  const jobs = journal.jobs.of(row.id);
  const job = "path" in target ? target : lastTurnOf(row, jobs);
  const store = checkouts.recordsOf(row, gitFor(row, caller.env, signal));
  const directory = job.settings.recordsIn ?? row.cwd;
  const unchanged = { job: job.id, directory, files: [], undone: false };
  if (!(await recordOf(store, row, job))?.changes.length) return { ...unchanged, notes: [noteOnEmpty(job, jobs)] };
  if (!existsSync(directory))
    throw invalid(`${directory}, where ${job.id} worked, is gone. \`agentctl diff ${job.id}\` still has its changes.`);

  return checkouts.snapshotterOf(directory).exclusively(async () => {
    refuseWhileAtWork(checkouts, caller, directory);
    const record = (await store.load<TurnRecord>(job.id))!;
    const wasUndone = record.lastUndo?.undone ?? false;
    if (undone === wasUndone) return { ...unchanged, undone, notes: ["That has been done already."] };
    const { made } = await mergeInto({
      store,
      top: directory,
      changes: (record.lastUndo ?? record).changes.map(reversed),
      label: row.id,
      refusal: `${wasUndone ? "The undo of " : ""}${job.id} cannot be taken back`,
      wayOut: () =>
        `If a later turn has changed those, undo that first. Or take back by hand what \`agentctl diff ${job.id}\` shows.`,
    });
    if (made.length === 0) return { ...unchanged, undone: wasUndone, notes: ["The files were that way already."] };
    await store.save(job.id, { ...record, lastUndo: { changes: made, undone: !wasUndone } } satisfies TurnRecord);
    caller.services.interpreter.step((step) => {
      storeFacts(step, job.id, { undone: !wasUndone });
      markApplied(step, row, false);
    });
    const notes = [...notesOn(record, row), ...(await noteOnOrigin(checkouts, row, store.caller))];
    return { ...unchanged, files: made.map(changedFileOf), undone: !wasUndone, notes };
  }, signal);
}
