import type { Results, Validated } from "../../../api/requests.ts";
import type { Caller } from "../../jobs/caller.ts";
import { lastJobIn } from "../../jobs/continuing/chain.ts";
import { findWorkspace } from "../../jobs/lookup.ts";
import { invalid } from "../../policy/invalid.ts";
import { conflictLines, HOW_TO_RESOLVE } from "../../tasks/landing/sent-back.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { withWorkspace } from "../../workspaces/open-workspace.ts";
import { update } from "../../workspaces/update.ts";
import type { Updated } from "../../workspaces/workplaces.ts";
import { start } from "../start.ts";

function promptFor(updated: Updated): string {
  return [
    `[agentctl update] Your worktree now builds on the user's branch ${updated.branch}, at ${updated.commit}. Your work conflicts with theirs in these files:`,
    ...conflictLines(updated),
    HOW_TO_RESOLVE,
  ].join("\n");
}

export async function updateWorktree(
  checkouts: Checkouts,
  caller: Caller,
  { id, env }: Validated<"updateWorktree">,
): Promise<Results["updateWorktree"]> {
  const { journal, workspaces } = caller.services;
  const workspace = findWorkspace(caller, id);
  if (!workspace.worktree) throw invalid(`${id} works in a clone, which began on no branch of yours.`);
  const updated = await workspaces.during(workspace, "change", [], () =>
    withWorkspace(checkouts, workspace, { env }, update),
  );
  const result = { ...updated, conflicts: updated.conflicts.map(({ path }) => path) };
  if (updated.conflicts.length === 0) return result;
  const conversation = lastJobIn(journal, workspace)?.conversation ?? updated.conversation;
  const prompt = [{ type: "text", text: promptFor(updated) }];
  return start(caller, { conversation, prompt, env }).then(
    ({ job }) => ({ ...result, job: job.id }),
    (error: Error) => ({
      ...result,
      notes: [
        ...result.notes,
        `Resolve them in ${workspace.path}, since its agent could not be asked: ${error.message}`,
      ],
    }),
  );
}
