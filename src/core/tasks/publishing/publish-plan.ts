import type { PlanRow } from "../../../../adapters/journal/plans.ts";
import type { Failure } from "../../../../machines/domain/failure.ts";
import type { PlanEvent } from "../../../../machines/plan.ts";
import { accountOfPlan } from "../../../api/account.ts";
import type { PullRequestOptions } from "../../../api/requests/pull-requests.ts";
import { planView } from "../plans/plan-view.ts";
import type { Starter } from "../task-jobs.ts";
import { publishWork } from "./publish-work.ts";

export async function publishPlan(
  starter: Starter,
  row: PlanRow,
  { error, ...options }: PullRequestOptions & { readonly error?: Failure },
  signal?: AbortSignal,
) {
  const [{ services }, { id, top, branch, name, prose, terms }] = [starter.caller, row];
  const { entries, error: stored, ...rest } = accountOfPlan(planView(services, row));
  const isOfPublishing = stored?.code === "publish.failed" || entries.every(({ state }) => state === "landed");
  const account = { ...rest, entries, error: error ?? (isOfPublishing ? undefined : stored) };
  const heading = /^# +(.*\S)/m.exec(prose)?.[1];
  const title = entries.length === 1 ? entries[0]!.title! : (heading ?? `Tasks of ${terms.file ? name : branch}`);
  const url = await publishWork(starter, { ...options, top, branch, beganOn: terms.beganOn, title, account }, signal);
  await services.interpreter.request(({ journal }) => {
    const ending = journal.plans.get(id)?.ending;
    const mended = ending?.error?.code === "publish.failed" && { ending: { as: ending.as } };
    journal.plans.update(id, { pullRequest: url, ...mended });
    const commits = new Set(entries.map(({ commit }) => commit));
    for (const { id: task, landed } of journal.tasks.of(id))
      if (landed && commits.has(landed.commit))
        journal.tasks.update(task, { landed: { ...landed, published: landed.commit } });
    services.changes.touch([id]);
  });
  return url;
}

/** For a plan that was started with `pr`. If nothing has landed, there is nothing to ask for. */
export async function publishAtEnd(
  starter: Starter,
  id: string,
  error: Failure | undefined,
  signal: AbortSignal,
): Promise<PlanEvent> {
  const { plans, tasks } = starter.caller.services.journal;
  const row = plans.get(id)!;
  if (tasks.landedIn(id, 1).length > 0) await publishPlan(starter, row, { draft: row.terms.pr?.draft, error }, signal);
  return { type: "published" };
}
