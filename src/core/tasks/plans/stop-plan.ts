import { allStopped } from "../../jobs/stop-work.ts";
import { type Starter, TaskJobs } from "../task-jobs.ts";
import { livePlansOf } from "./live-plan.ts";

/** Also stops the turns that the user has given its tasks, and that the plan has yet to take up. */
export async function stopPlan(starter: Starter, id: string): Promise<void> {
  const { services } = starter.caller;
  const stopped = await services.interpreter.request(({ journal }) => {
    const live = livePlansOf(services).get(id);
    live?.actor.send({ type: "cancel" });
    // Or a later `resume --all` would take it up.
    if (!live && (journal.plans.get(id)!.ending?.as ?? "interrupted") === "interrupted")
      journal.plans.update(id, { ending: { as: "cancelled" } });
    const idle = journal.tasks
      .of(id)
      .filter((row) => row.conversation !== null && !row.landed && !live?.tasks.has(row.id));
    return idle.flatMap(({ conversation }) => {
      const jobs = new TaskJobs(() => starter, conversation!);
      jobs.cancel();
      return jobs.live;
    });
  });
  for (const job of stopped) await allStopped(services, job.conversation.id, [job.id]);
}
