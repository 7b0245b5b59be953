import type { Checkpoint } from "../../../adapters/agents/transport.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results, Validated } from "../../api/requests.ts";
import { applyWork, explained } from "../jobs/apply-work.ts";
import { type Caller, isUser, refuseIfHeld } from "../jobs/caller.ts";
import { findConversation, findWorkspace } from "../jobs/lookup.ts";
import { conversationsOf } from "../jobs/occupancy.ts";
import { discardWork } from "../jobs/stop-work.ts";
import { invalid } from "../policy/invalid.ts";
import { hideInPieces } from "../secrets/hide-in-pieces.ts";
import type { Checkouts } from "../workspaces/checkouts.ts";
import { openPatchesOf } from "./open-patches.ts";

type Work = typeof import("./workspace/handlers.ts");

/** The code behind these requests is loaded late, since it would add to every start of the daemon. */
async function withGit<Result>(
  { services }: Caller,
  aim: string,
  use: (work: Work, checkouts: Checkouts) => Promise<Result>,
): Promise<Result> {
  const [work, checkouts] = await Promise.all([import("./workspace/handlers.ts"), services.checkouts()]);
  return use(work, checkouts).catch(explained(aim));
}

export function diff(caller: Caller, params: Validated<"diff">, signal?: AbortSignal): Promise<Results["diff"]> {
  return withGit(caller, `read the changes of ${params.id}`, (work, all) => work.diff(all, caller, params, signal));
}

export function apply(
  caller: Caller,
  { id, ...options }: Validated<"apply">,
  signal?: AbortSignal,
): Promise<Results["apply"]> {
  if (options.revert && options.paths?.length)
    throw invalid("A revert takes out all of the last apply, so it takes no paths.");
  const workspace = findWorkspace(caller, id);
  return applyWork(caller.services, workspace, conversationsOf(caller.inside?.job), {
    ...options,
    env: caller.env,
    signal,
    async approve(top, edits) {
      if (!isUser(caller))
        await (
          await import("./workspace/approve-apply.ts")
        ).approveApply(caller, workspace.conversation!, top, edits, signal);
    },
  });
}

export function updateWorktree(
  caller: Caller,
  params: Validated<"updateWorktree">,
): Promise<Results["updateWorktree"]> {
  return withGit(caller, `update ${params.id}`, (work, all) => work.updateWorktree(all, caller, params));
}

export function undo(caller: Caller, params: Validated<"undo">, signal?: AbortSignal): Promise<Results["undo"]> {
  return withGit(caller, `undo ${params.id}`, (work, all) => work.undo(all, caller, params, signal));
}

export async function discard(caller: Caller, { id: given }: Validated<"discard">): Promise<Results["discard"]> {
  const [{ services, env }, workspace] = [caller, findWorkspace(caller, given)];
  const { path, conversation, worktree, discarded } = workspace;
  if (discarded)
    throw invalid(
      `${conversation} is discarded already. \`agentctl apply ${conversation}\` still brings its work back.`,
    );
  refuseIfHeld(caller, conversation!);
  const result = await discardWork(services, workspace, conversationsOf(caller.inside?.job), env);
  return { conversation: conversation!, worktree: { path, branch: worktree?.branch ?? "" }, ...result };
}

export async function patch(caller: Caller, { id, rest }: Validated<"patch">): Promise<Results["patch"]> {
  const { secrets, journal } = caller.services;
  const row = findConversation(caller, id);
  const [{ workplace }, workspace] = [row.settings, journal.workspaces.of(row.id)];
  if (workspace?.clone) {
    const open = openPatchesOf(caller);
    const part = await withGit(caller, `make a patch of ${workspace.path}`, (work, all) =>
      open.nextPart(rest ?? open.add(hideInPieces(secrets, work.patchOfClone(all, workspace, caller.env)))),
    );
    return { base: workspace.clone.base, ...part };
  }
  if (workplace?.repo === undefined)
    throw new AgentctlError("usage.invalid", `${id} works on no repo, so it has no patch.`);
  // A worker sends it with the end of each turn.
  const last = journal.jobs.of(id).findLast(({ startedAt, endedAt }) => startedAt !== null && endedAt !== null);
  const sent = (last?.checkpoint as Checkpoint | undefined)?.patch;
  if (sent) return sent;
  throw new AgentctlError("repo.failed", `No patch came from the worker of ${id}. Its next turn that ends brings one.`);
}
