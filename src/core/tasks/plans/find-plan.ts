import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { PlanRow } from "../../../../adapters/journal/plans.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import { isPlanId } from "../../../api/plan-records.ts";
import { type Caller, isUser } from "../../jobs/caller.ts";
import { invalid } from "../../policy/invalid.ts";
import { realPath, realPathIfUsable } from "../../policy/paths.ts";
import { livePlansOf } from "./live-plan.ts";

/** A model sees only the plans that it has started. */
export function seesPlan(caller: Caller, { terms: { byModel } }: PlanRow): boolean {
  return isUser(caller) || (byModel !== undefined && byModel.lead === caller.inside?.job.conversation.id);
}

export function storedPlan({ services }: Caller, { top, branch, name }: Pick<PlanRow, "top" | "branch" | "name">) {
  return services.journal.plans.in(top).find((row) => row.branch === branch && row.name === name);
}

/** By its id, or by its file or its branch in the checkout of `cwd`. Of several, one that is under way comes first. */
export function findPlan(caller: Caller, { id, cwd }: { readonly id: string; readonly cwd: string }): PlanRow {
  const { services } = caller;
  const [{ plans }, file] = [services.journal, realPathIfUsable(id, cwd)];
  const all = isPlanId(id)
    ? plans.startingWith(id.toLowerCase())
    : plans
        .in(findCheckout(realPath(cwd, "/")) ?? "")
        .filter(({ terms, branch }) => terms.file === file || branch === id);
  const seen = all.filter((row) => seesPlan(caller, row));
  if (isPlanId(id) && seen.length > 1)
    throw invalid(`"${id}" is the beginning of more than one plan. Give more of the id.`);
  const found = seen.find((row) => livePlansOf(services).has(row.id)) ?? seen[0];
  if (found) return found;
  throw new AgentctlError("plan.unknown", `There is no plan "${id}". \`agentctl status\` lists the recent ones.`);
}
