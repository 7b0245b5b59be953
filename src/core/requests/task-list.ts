import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Preview } from "../../api/records.ts";
import type { Validated } from "../../api/requests.ts";
import type { Caller } from "../jobs/caller.ts";
import { findConversation, findJob } from "../jobs/lookup.ts";
import { realPath } from "../policy/paths.ts";

export interface ListedTask extends Pick<Preview, "remote" | "mayWrite" | "cwd"> {
  request: Validated<"addTask">;
  readonly job: PromiseWithResolvers<string>;
}

const BY_CALLER = new WeakMap<Caller, ListedTask[]>();

/** None of this is stored: the idempotency keys of the jobs are the record. */
export const tasksOf = (caller: Caller): ListedTask[] =>
  BY_CALLER.get(caller) ?? BY_CALLER.set(caller, []).get(caller)!;

export const localJobsAmong = (caller: Caller, ids: readonly string[]): JobRow[] =>
  ids.map((id) => findJob(caller, id)).filter(({ settings }) => !settings.placement.url);

/** Those that would write in a checkout at the same time as another, or in one whose tasks have had worktrees. */
export function tasksToKeepApart(caller: Caller, { all, parallel, earlier, had }: Validated<"giveWorktrees">) {
  const inPlace = tasksOf(caller).filter(({ request, remote }) => request.repo === undefined && !remote);
  if (all) return inPlace;
  const starting = inPlace.filter(({ mayWrite, cwd }) => mayWrite && findCheckout(cwd) !== undefined);
  const started = localJobsAmong(caller, earlier).flatMap(({ settings, conversation }) =>
    settings.mayWrite ? findConversation(caller, conversation) : [],
  );
  const shared = new Set(had.map((directory) => findCheckout(realPath(directory, "/"))));
  for (const [checkout, writers] of Map.groupBy([...starting, ...started], ({ cwd }) => findCheckout(cwd)))
    if (parallel > 1 && writers.length > 1) shared.add(checkout);
  return starting.filter(({ cwd }) => shared.has(findCheckout(cwd)));
}
