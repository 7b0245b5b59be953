import type { Environment } from "../../../adapters/process/which.ts";
import type { Results, Validated } from "../../api/requests.ts";
import type { Caller } from "../jobs/caller.ts";
import { plans } from "./plans-of-jobs.ts";

/** Inside a tree, all runs in the root caller's environment. */
const starterOf = (caller: Caller, env: Environment) => ({ caller, env: caller.inside?.job.tree.env ?? env });

export async function startPlan(caller: Caller, params: Validated<"startPlan">): Promise<Results["startPlan"]> {
  return (await plans()).startPlan(starterOf(caller, params.env), params);
}

export async function resumePlan(caller: Caller, params: Validated<"resumePlan">): Promise<Results["resumePlan"]> {
  const { findPlan, resumePlan: resume } = await plans();
  return resume(starterOf(caller, params.env), findPlan(caller, params), params);
}

export async function readPlan(
  caller: Caller,
  params: Validated<"readPlan">,
  signal?: AbortSignal,
): Promise<Results["readPlan"]> {
  const [{ services }, { findPlan, livePlansOf, planView }] = [caller, await plans()];
  const row = findPlan(caller, params);
  const isThere = (): boolean => {
    const live = livePlansOf(services).get(row.id)?.actor.snapshot;
    return !live || params.until === "now" || (params.until === "begun" && live.matches("running"));
  };
  await services.changes.until([row.id], isThere, signal);
  return planView(services, services.journal.plans.get(row.id) ?? row);
}

export async function cancelPlan(caller: Caller, params: Validated<"cancelPlan">): Promise<Results["cancelPlan"]> {
  const { findPlan, stopPlan } = await plans();
  const { id } = findPlan(caller, params);
  await stopPlan(starterOf(caller, caller.env), id);
  return readPlan(caller, { ...params, id, until: "ended" });
}

export async function land(caller: Caller, params: Validated<"land">, signal?: AbortSignal): Promise<Results["land"]> {
  return (await plans()).land(starterOf(caller, params.env), params, signal);
}
