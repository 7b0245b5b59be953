import { OutputTooLarge } from "../../../../adapters/git/git.ts";
import { patchOf } from "../../../../adapters/git/patch.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { Validated, Results } from "../../../api/requests.ts";
import type { Caller } from "../../jobs/caller.ts";
import { findConversationOf, findEither } from "../../jobs/lookup.ts";
import { HIDDEN } from "../../secrets/secrets.ts";
import { changedFileOf, versionOf } from "../../workspaces/changed-files.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { changesOfConversation, changesOfJob, type FoundChanges } from "../../workspaces/find-changes.ts";
import { gitFor } from "../../workspaces/git-caller.ts";
import { ownCheckoutOf } from "../../workspaces/own-checkout.ts";
import { visibleIn } from "../../workspaces/visible-changes.ts";
import { atWork, refuseWhileAtWork } from "./at-work.ts";

/** Half of the longest line that a client reads, which leaves room for JSON's escapes. */
const MAX_PATCH_MIB = 32;

function find(
  checkouts: Checkouts,
  caller: Caller,
  id: string,
  signal: AbortSignal | undefined,
): Promise<FoundChanges> {
  const { journal, conversations } = caller.services;
  const target = findEither(caller, id);
  if ("path" in target) {
    const its = journal.conversations.get(target.conversation)!;
    return changesOfJob(checkouts.recordsOf(its, gitFor(its, caller.env, signal)), its, target);
  }
  const row = findConversationOf(caller, id);
  const own = ownCheckoutOf(row);
  if (own !== undefined) refuseWhileAtWork(checkouts, caller, own);
  else if (conversations.get(id)?.jobs.size) throw atWork(id, target.cwd);
  return changesOfConversation(checkouts, row, gitFor(row, caller.env, signal));
}

function visibleTo(caller: Caller, id: string, changes: FoundChanges["changes"]): FoundChanges["changes"] {
  const sandbox = caller.inside?.job.settings.sandbox;
  return sandbox ? visibleIn(sandbox, findConversationOf(caller, id), changes) : changes;
}

export async function diff(
  checkouts: Checkouts,
  caller: Caller,
  { id, stat }: Validated<"diff">,
  signal: AbortSignal | undefined,
): Promise<Results["diff"]> {
  const { store, changes: all, notes, undone } = await find(checkouts, caller, id, signal);
  const changes = visibleTo(caller, id, all);
  const whole = await patchOf(store, stat ? [] : changes, MAX_PATCH_MIB * 2 ** 20).catch((error: unknown) => {
    if (!(error instanceof OutputTooLarge)) throw error;
    const way = "`diff --stat` lists its files, and `apply` and `undo` have no such limit.";
    throw new AgentctlError("limit.size", `The patch of ${id} is larger than ${MAX_PATCH_MIB} MiB, the limit. ${way}`);
  });
  const patch = caller.services.secrets.hide(whole);
  const hidden =
    patch === whole ? [] : [`A credential reads ${HIDDEN} in this patch. The files themselves have the real one.`];
  return {
    files: changes.map(changedFileOf),
    patch,
    notes: [...notes, ...hidden],
    version: versionOf(all),
    ...(undone && { undone }),
  };
}
