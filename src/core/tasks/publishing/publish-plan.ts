import type { PlanRow } from "../../../../adapters/journal/plans.ts";
import type { PlanEvent } from "../../../../machines/plan.ts";
import { accountOfPlan } from "../../../api/account.ts";
import type { PullRequestOptions } from "../../../api/requests/pull-requests.ts";
import { planView } from "../plans/plan-view.ts";
import type { Starter } from "../task-jobs.ts";
import { publishWork } from "./publish-work.ts";

export async function publishPlan(starter: Starter, row: PlanRow, options: PullRequestOptions, signal?: AbortSignal) {
  const [{ services }, { id, top, branch, name, prose, terms }] = [starter.caller, row];
  // An error of the plan itself may be that of an earlier attempt to publish it.
  const account = { ...accountOfPlan(planView(services, row)), error: undefined };
  const { entries } = account;
  const heading = /^# +(.*\S)/m.exec(prose)?.[1];
  const title = entries.length === 1 ? entries[0]!.title! : (heading ?? `Tasks of ${terms.file ? name : branch}`);
  const url = await publishWork(starter, { ...options, top, branch, beganOn: terms.beganOn, title, account }, signal);
  await services.interpreter.request(({ journal }) => {
    journal.plans.update(id, { pullRequest: url });
    services.changes.touch([id]);
  });
  return url;
}

/** For a plan that was started with `pr`. If nothing has landed, there is nothing to ask for. */
export async function publishAtEnd(starter: Starter, id: string, signal: AbortSignal): Promise<PlanEvent> {
  const { plans, tasks } = starter.caller.services.journal;
  const row = plans.get(id)!;
  if (tasks.landedIn(id, 1).length > 0) await publishPlan(starter, row, { draft: row.terms.pr?.draft }, signal);
  return { type: "published" };
}
