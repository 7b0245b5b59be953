import { inBatches } from "../../../../adapters/git/paths.ts";
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import type { Caller } from "../../jobs/caller.ts";
import { continuationsIn, inChargeOf } from "../../jobs/continuing/chain.ts";
import { noteSnapshot } from "../../jobs/job-record.ts";
import { gitFor } from "../../workspaces/git-caller.ts";

const AT_ONCE = 4;

/** Anyone may have changed the files since a verdict. This brings what the rows say of that up to date, and says whether it had to look. */
export async function lookAtJudgedFiles({ services, env }: Caller, rows: readonly JobRow[]): Promise<boolean> {
  const { journal, interpreter } = services;
  const judged = rows
    .filter(({ settled, settings }) => settled && (settings.lastSnapshot ?? settings.handedTo))
    .map((row) => inChargeOf(row, continuationsIn(journal.jobs.subtree(row), row)))
    .filter(
      ({ settings: { lastSnapshot, recordsIn } }) =>
        lastSnapshot && recordsIn && !journal.workspaces.around(recordsIn)?.discarded,
    );
  if (judged.length === 0) return false;
  const workplaces = await services.workplaces();
  async function look([top, jobs]: [string, JobRow[]]): Promise<void> {
    const caller = gitFor(journal.conversations.get(jobs[0]!.conversation) ?? { settings: {} }, env);
    const snapshot = await workplaces.snapshotOf(top, caller).catch(() => undefined);
    if (snapshot !== undefined)
      await interpreter.request((step) =>
        noteSnapshot(
          step,
          jobs.flatMap(({ id }) => journal.jobs.get(id) ?? []),
          snapshot,
        ),
      );
  }
  await inBatches([...Map.groupBy(judged, ({ settings }) => settings.recordsIn!)], look, undefined, AT_ONCE);
  return true;
}
