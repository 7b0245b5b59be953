import { existsSync } from "node:fs";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import type { Results, Validated } from "../../../api/requests.ts";
import type { Caller } from "../../jobs/caller.ts";
import { findEither } from "../../jobs/lookup.ts";
import { refuseWhileAtWork } from "../../jobs/occupancy.ts";
import { storeFacts } from "../../jobs/store-job.ts";
import { invalid } from "../../policy/invalid.ts";
import type { Step } from "../../runtime/step.ts";
import { noteStanding } from "../../workspaces/applies.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { recordOf } from "../../workspaces/find-changes.ts";
import { originOf } from "../../workspaces/find-workspace.ts";
import { gitFor } from "../../workspaces/git-caller.ts";
import { withWorkspace } from "../../workspaces/open-workspace.ts";
import { undo as undoTurn } from "../../workspaces/undo.ts";
import { readWork } from "../../workspaces/work.ts";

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

export async function undo(
  checkouts: Checkouts,
  caller: Caller,
  { id, ...options }: Validated<"undo">,
  signal: AbortSignal | undefined,
): Promise<Results["undo"]> {
  const [{ services, env }, { journal }] = [caller, caller.services];
  const target = findEither(caller, id);
  const row = "path" in target ? journal.conversations.get(target.conversation)! : target;
  const jobs = journal.jobs.of(row.id);
  const job = "path" in target ? target : lastTurnOf(row, jobs);
  const store = checkouts.recordsOf(row, gitFor(row, env, signal));
  const top = job.settings.recordsIn ?? row.cwd;
  const place = { job: job.id, directory: top };
  const { changes = [], ignored = [], lost = [], leftOut = [] } = (await recordOf(store, row, job)) ?? {};
  if ([changes, ignored, lost, leftOut].every((all) => all.length === 0))
    return { ...place, files: [], undone: false, notes: [noteOnEmpty(job, jobs)] };
  if (!existsSync(top))
    throw invalid(`${top}, where ${job.id} worked, is gone. \`agentctl diff ${job.id}\` still has its changes.`);

  const onMade = (step: Step, undone: boolean): void => storeFacts(step, job.id, { undone });
  const takeBack = async (): Promise<Results["undo"]> => {
    refuseWhileAtWork(services, [], top);
    return { ...place, ...(await undoTurn(checkouts, { ...options, job, store, top, onMade })) };
  };
  const exclusively = () => checkouts.snapshotterOf(top).exclusively(takeBack, signal);
  const workspace = checkouts.workspaceWithTop(top);
  if (!workspace) return exclusively();
  return services.workspaces.during(workspace, "change", [], () =>
    withWorkspace(checkouts, workspace, { env }, async (open) => {
      const result = await exclusively();
      if (!workspace.settings.inCheckout || result.files.length === 0) return result;
      await noteStanding(open, await readWork(open));
      const note = `That is its worktree. To make the same change in ${originOf(workspace)}: agentctl apply ${workspace.conversation}`;
      return { ...result, notes: [...result.notes, note] };
    }),
  );
}
