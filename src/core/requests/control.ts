import { cancelled } from "../../../machines/domain/outcome.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { type Caller, seesJob } from "../jobs/caller.ts";
import { findConversation, findEither } from "../jobs/lookup.ts";
import { revive } from "../jobs/recovery.ts";
import { allStopped, closeConversation } from "../jobs/stop-work.ts";
import { conversationView, jobView, PREVIEW } from "../jobs/views.ts";
import { collect } from "./collect.ts";

export async function cancel(caller: Caller, { id }: Validated<"cancel">): Promise<Results["cancel"]> {
  const { services } = caller;
  const { journal, interpreter } = services;
  const target = findEither(caller, id);
  const conversation = "path" in target ? target.conversation : target.id;
  const outcome = cancelled(`Cancelled by ${caller.inside?.job.conversation.id ?? "the user"}.`);
  const stopped = await interpreter.request(() => {
    const live = services.conversations.get(conversation);
    const jobs = [...(live?.jobs ?? [])].filter((job) =>
      "path" in target ? job.id === target.id : seesJob(caller, job.row),
    );
    // Work that an agent runs on its own can only be stopped along with the agent.
    const force = !("path" in target) && live !== undefined && live.child.ownJobs > 0;
    for (const { actor } of jobs) {
      actor.send({ type: "cancelRequested" });
      actor.send({ type: "stop", outcome, force });
    }
    if (force) live.child.actor.send({ type: "release" });
    return [...new Set(jobs.flatMap((job) => job.subtree.map((member) => member.id)))];
  });
  if (!caller.inside)
    for (const job of stopped)
      if (services.jobs.get(job)?.runsElsewhere) revive(services, services.jobs.get(job), caller.env);
  await allStopped(services, conversation, stopped);

  const rows = stopped.flatMap((job) => journal.jobs.get(job) ?? []);
  collect(caller, rows);
  return rows.map((row) => jobView(services, row, PREVIEW));
}

export async function close(caller: Caller, { id }: Validated<"close">): Promise<Results["close"]> {
  const { services } = caller;
  const row = findConversation(caller, id);
  const jobs = await closeConversation(services, () => findConversation(caller, id).id);
  collect(
    caller,
    jobs.flatMap((job) => services.journal.jobs.get(job) ?? []),
  );
  return conversationView(services, services.journal.conversations.get(id) ?? row);
}
