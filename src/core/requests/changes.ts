import type { Checkpoint } from "../../../adapters/agents/transport.ts";
import { AgentctlError, messageOf } from "../../../machines/domain/failure.ts";
import type { Validated, Results } from "../../api/requests.ts";
import type { Caller } from "../jobs/caller.ts";
import { findConversation } from "../jobs/lookup.ts";
import type { Checkouts } from "../workspaces/checkouts.ts";

type Work = typeof import("./workspace/handlers.ts");

/** The code behind these requests is loaded late, since it would add to every start of the daemon. */
async function withGit<Result>(
  { services }: Caller,
  aim: string,
  use: (work: Work, checkouts: Checkouts) => Promise<Result>,
): Promise<Result> {
  const [work, checkouts] = await Promise.all([import("./workspace/handlers.ts"), services.checkouts()]);
  return use(work, checkouts).catch((error: unknown) => {
    if (error instanceof AgentctlError) throw error;
    throw new AgentctlError("repo.failed", `Could not ${aim}: ${messageOf(error)}.`, { cause: error });
  });
}

export function diff(caller: Caller, params: Validated<"diff">, signal?: AbortSignal): Promise<Results["diff"]> {
  return withGit(caller, `read the changes of ${params.id}`, (work, all) => work.diff(all, caller, params, signal));
}

export function apply(caller: Caller, params: Validated<"apply">, signal?: AbortSignal): Promise<Results["apply"]> {
  return withGit(caller, `apply ${params.id}`, (work, all) => work.apply(all, caller, params, signal));
}

export function undo(caller: Caller, params: Validated<"undo">, signal?: AbortSignal): Promise<Results["undo"]> {
  return withGit(caller, `undo ${params.id}`, (work, all) => work.undo(all, caller, params, signal));
}

export function discard(caller: Caller, params: Validated<"discard">): Promise<Results["discard"]> {
  return withGit(caller, `discard ${params.id}`, (work, all) => work.discard(all, caller, params));
}

export async function patch(caller: Caller, { id }: Validated<"patch">): Promise<Results["patch"]> {
  const { secrets, journal } = caller.services;
  const row = findConversation(caller, id);
  const { clone, workplace } = row.settings;
  if (clone) {
    const made = await withGit(caller, `make a patch of ${clone.path}`, (work, all) =>
      work.patchOfClone(all, caller, row),
    );
    return { base: clone.base, patch: secrets.hide(made) };
  }
  if (workplace?.repo === undefined)
    throw new AgentctlError("usage.invalid", `${id} works on no repo, so it has no patch.`);
  // A worker sends it with the end of each turn.
  const last = journal.jobs.of(id).findLast(({ startedAt, endedAt }) => startedAt !== null && endedAt !== null);
  const sent = (last?.checkpoint as Checkpoint | undefined)?.patch;
  if (sent) return sent;
  throw new AgentctlError("repo.failed", `No patch came from the worker of ${id}. Its next turn that ends brings one.`);
}
