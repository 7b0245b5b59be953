import { OutputTooLarge } from "../../../../adapters/git/git.ts";
import { patchOf } from "../../../../adapters/git/patch.ts";
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import { atWork } from "../../../../machines/workspace.ts";
import type { Validated, Results } from "../../../api/requests.ts";
import type { Caller } from "../../jobs/caller.ts";
import { findEither, findWorkspace, keptWorkspace } from "../../jobs/lookup.ts";
import { conversationsOf } from "../../jobs/occupancy.ts";
import { HIDDEN } from "../../secrets/secrets.ts";
import { changedFileOf, versionOf } from "../../workspaces/changed-files.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { changesOfJob, changesOfTurns, changesOfWorkspace, type FoundChanges } from "../../workspaces/find-changes.ts";
import { ownWorkspaceOf } from "../../workspaces/find-workspace.ts";
import { gitFor } from "../../workspaces/git-caller.ts";
import { visibleIn } from "../../workspaces/visible-changes.ts";

/** Half of the longest line that a client reads, which leaves room for JSON's escapes. */
const MAX_PATCH_MIB = 32;

function find(
  checkouts: Checkouts,
  caller: Caller,
  id: string,
  signal: AbortSignal | undefined,
): Promise<FoundChanges> {
  const [{ journal, conversations, workspaces }, { env }] = [caller.services, caller];
  const target = keptWorkspace(caller, id) ? undefined : findEither(caller, id);
  if (target && "path" in target) {
    const its = journal.conversations.get(target.conversation)!;
    const isShared = !checkouts.workspaceWithTop(target.settings.recordsIn ?? "") || !ownWorkspaceOf(journal, its);
    return changesOfJob(checkouts.recordsOf(its, gitFor(its, env, signal)), its, target, isShared);
  }
  if (target && !ownWorkspaceOf(journal, target)) {
    if (conversations.get(id)?.jobs.size) throw errorOf(atWork(id, target.cwd));
    return changesOfTurns(checkouts.recordsOf(target, gitFor(target, env, signal)), target, journal.jobs.of(id));
  }
  const workspace = findWorkspace(caller, id);
  workspaces.throwIfRefused(workspace, { type: "read", by: conversationsOf(caller.inside?.job) });
  return changesOfWorkspace(checkouts, workspace, { env, signal });
}

function visibleTo(caller: Caller, id: string, changes: FoundChanges["changes"]): FoundChanges["changes"] {
  const [{ journal }, sandbox] = [caller.services, caller.inside?.job.settings.sandbox];
  if (!sandbox) return changes;
  const target = findEither(caller, id);
  const row = "path" in target ? journal.conversations.get(target.conversation)! : target;
  return visibleIn(sandbox, ownWorkspaceOf(journal, row)?.worktree?.origin ?? row.cwd, changes);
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
