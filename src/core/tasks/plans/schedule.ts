import { failureOf } from "../../../../machines/domain/failure.ts";
import { type PlanCommand, type PlanEvent, planMachine } from "../../../../machines/plan.ts";
import type { JobServices } from "../../jobs/job-services.ts";
import { type Actor, operation } from "../../runtime/actor.ts";

/**
 * Runs the plan's chart, with no rows, over tasks that wait for no other and land nothing. A task keeps its place until its
 * work resolves. After the first that throws none starts, and this rejects at once.
 */
export async function schedule<Task>(
  { interpreter, changes }: JobServices,
  tasks: readonly Task[],
  parallel: number,
  work: (task: Task) => Promise<unknown>,
): Promise<void> {
  const [id, errors] = [crypto.randomUUID(), [] as unknown[]];
  async function workOn(key: string): Promise<PlanEvent> {
    try {
      await work(tasks[Number(key)]!);
      actor.send({ type: "taskChanged", key, state: "landed" });
    } catch (error) {
      errors.push(error);
      actor.send({ type: "taskChanged", key, state: "stopped", failure: failureOf(error) });
    }
    return { type: "taskLeft" };
  }
  const actor: Actor<typeof planMachine, PlanEvent> = interpreter.spawn(planMachine, {
    input: { tasks: tasks.map((_, index) => ({ key: String(index), after: [], state: "waiting" as const })), parallel },
    project: () => changes.touch([id]),
    perform: (command: PlanCommand) =>
      command.type === "startTask" ? operation(() => workOn(command.key)) : undefined,
  });
  actor.send({ type: "begun" });
  await changes.until([id], () => errors.length > 0 || actor.snapshot.status === "done");
  if (errors.length > 0) throw errors[0];
}
