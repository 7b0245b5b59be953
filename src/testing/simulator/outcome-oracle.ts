import { textOf } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { Model } from "./model.ts";
import type { Oracle } from "./oracle.ts";
import type { SimulatedCore } from "./simulated-core.ts";

/** Once all has settled: a job's result, its transcript, its parent's report and `status` tell of one outcome. */
export async function demandOneOutcome(
  model: Model,
  core: SimulatedCore,
  events: readonly Event[],
  demand: Oracle["demand"],
): Promise<void> {
  const [client, jobs] = [core.client(), model.stored.filter(({ isReport, row }) => !isReport && row.settled)];
  const results = await client.call("jobs", { ids: jobs.map(({ row }) => row.id), until: "now" });
  const { done, failed } = await client.call("status", { since: "1000d" });
  const reports = events.flatMap((event) =>
    event.type === "job_started" && event.results ? textOf(event.prompt) : [],
  );
  for (const [index, job] of jobs.entries()) {
    const [{ name, row, deniedUnasked, cancelledWhileWaiting }, { outcome }] = [job, results[index]!];
    const lastTurn = model.stored.findLast((other) => other.isUnder(job) && other.depth === job.depth)!;
    const views = {
      transcript: events.flatMap((event) =>
        event.type === "job_ended" && event.job === lastTurn.row.id ? event.status : [],
      ),
      report: reports.flatMap((text) => new RegExp(`^${row.id} .*: (\\w+)$`, "m").exec(text)?.[1] ?? []),
      status: [
        ...done.filter(({ id }) => id === row.id).map(() => "completed"),
        ...failed.filter(({ id }) => id === row.id).map((one) => one.outcome!.status.replace("completed", "failed")),
      ],
    };
    for (const [view, told] of Object.entries(views))
      demand(
        "truth",
        told.every((status) => status === outcome!.status),
        `${name} is ${outcome!.status}, but ${told.join()} in its ${view}`,
      );
    const why = deniedUnasked ? "nobody could be asked" : cancelledWhileWaiting && "its wait was cancelled";
    demand("truth", !why || outcome!.status !== "completed", `${name} has completed, although ${why}`);
  }
}
