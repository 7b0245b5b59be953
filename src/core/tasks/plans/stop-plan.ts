import { allStopped } from "../../jobs/stop-work.ts";
import { type Starter, TaskJobs } from "../task-jobs.ts";
import { livePlansOf } from "./live-plan.ts";

/** Also stops the turns that the user has given its tasks, which the plan or its queue may have yet to notice. */
export async function stopPlan(starter: Starter, id: string): Promise<void> {
  const { services } = starter.caller;
  const stopped = await services.interpreter.request(({ journal }) => {
    const live = livePlansOf(services).get(id);
    live?.actor.send({ type: "cancel" });
    // Or a later `resume --all` would take it up.
    if (!live && (journal.plans.get(id)!.ending?.as ?? "interrupted") === "interrupted")
      journal.plans.update(id, { ending: { as: "cancelled" } });
    const open = journal.tasks.of(id).filter((row) => row.conversation !== null && !row.landed);
    return open.flatMap(({ conversation }) => {
      const jobs = new TaskJobs(() => starter, conversation!);
      jobs.cancel();
      return jobs.live;
    });
  });
  for (const job of stopped) await allStopped(services, job.conversation.id, [job.id]);
}
