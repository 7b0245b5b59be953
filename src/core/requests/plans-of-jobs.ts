// What the requests about jobs have to do with plans. None of it loads their code unless there is a plan.
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { PlanRow } from "../../../adapters/journal/plans.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { Plan } from "../../api/plan-records.ts";
import { type Caller, isUser } from "../jobs/caller.ts";
import type { JobServices } from "../jobs/job-services.ts";
import { planOf } from "../jobs/views.ts";
import type { JournalReader } from "../runtime/step.ts";
import { ownWorkspaceOf } from "../workspaces/find-workspace.ts";

let loading: Promise<typeof import("../tasks/plans/index.ts")> | undefined;

/** Loaded late, since it would add to every start of the daemon. */
export const plans = () => (loading ??= import("../tasks/plans/index.ts"));

/** The job has started whatever becomes of this. */
export async function rescueIfOfTask(caller: Caller, conversation: string, env: Environment): Promise<void> {
  const { journal, options } = caller.services;
  const workspace = ownWorkspaceOf(journal, journal.conversations.get(conversation));
  if (!workspace?.settings.task || !isUser(caller)) return;
  await (
    await plans()
  )
    .rescueTask({ caller, env }, workspace)
    .catch((error: unknown) => options.log("A plan could not go on", { cause: messageOf(error) }));
}

export function isOfPlan(journal: JournalReader, { conversation }: Pick<JobRow, "conversation">): boolean {
  const row = journal.conversations.get(conversation);
  return (planOf(journal, ownWorkspaceOf(journal, row)) ?? journal.plans.get(row?.settings.plan ?? "")) !== undefined;
}

/** Those that are under way, and those that were last used in the period. The newest comes first. */
export async function recentPlans(services: JobServices, since: number): Promise<Plan[]> {
  const rows = services.journal.plans.usedBetween(services.scheduled.size > 0 ? 0 : since, Number.MAX_SAFE_INTEGER);
  if (rows.length === 0) return [];
  const { livePlansOf, planView } = await plans();
  return rows.flatMap((row) =>
    row.updatedAt >= since || livePlansOf(services).has(row.id) ? planView(services, row) : [],
  );
}

/** Deletes the rows of those that are not under way, and returns their conversations. */
export async function forgetPlans(services: JobServices, rows: readonly PlanRow[]): Promise<string[]> {
  if (rows.length === 0) return [];
  const { livePlansOf } = await plans();
  return services.interpreter.request(({ journal }) =>
    rows.flatMap(({ id }) => {
      if (livePlansOf(services).has(id)) return [];
      const conversations = [...journal.tasks.of(id), ...journal.workspaces.ofPlan(id)].flatMap(
        ({ conversation }) => conversation ?? [],
      );
      journal.plans.delete(id);
      journal.removal.owesErasure = true;
      return conversations.flatMap((one) => [one, journal.conversations.get(one)?.settings.broughtFrom ?? []].flat());
    }),
  );
}
