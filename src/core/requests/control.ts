import { AgentctlError } from "../../../machines/domain/failure.ts";
import { cancelled } from "../../../machines/domain/outcome.ts";
import type { Results } from "../../api/backend.ts";
import { notFromInside } from "../../api/credentials.ts";
import type { Checked } from "../../api/requests.ts";
import { watchOutages } from "../actors/link.ts";
import { revive } from "../recovery.ts";
import { LOAD, type Supervisor } from "../supervisor.ts";
import { conversationView, jobView, PREVIEW } from "../views.ts";
import { type Caller, isModelOf, ownerOf, seesJob } from "./caller.ts";
import { byPrefix, findConversation, findEither } from "./lookup.ts";
import { collect } from "./observe.ts";

/** Resolves when these jobs have settled and no process in or under the conversation is still on its way out. */
export async function allStopped(supervisor: Supervisor, conversation: string, jobs: readonly string[]): Promise<void> {
  const family = [conversation, ...supervisor.journal.conversations.below(conversation).map(({ id }) => id)];
  const leaving = (id: string): boolean => supervisor.conversations.get(id)?.child.stopping ?? false;
  const away = watchOutages(supervisor, jobs);
  const over = (id: string): boolean => supervisor.jobs.get(id)?.subtree.some((job) => away(job.id)) ?? true;
  await supervisor.changes.until([LOAD], () => jobs.every(over) && !family.some(leaving));
  const stuck = jobs.flatMap((id) => supervisor.jobs.get(id)?.subtree ?? []).find(({ link }) => link?.outage);
  if (!stuck) return;
  throw new AgentctlError(
    "remote.unreachable",
    `${stuck.settings.remote} cannot be reached (${stuck.link!.outage}), so nothing about the job has changed there. The cancel of ${stuck.id} is stored, and goes out once the host answers.`,
  );
}

export async function cancel(caller: Caller, { id }: Checked<"cancel">): Promise<Results["cancel"]> {
  const { supervisor } = caller;
  const { journal, interpreter } = supervisor;
  const target = findEither(caller, id);
  const conversation = "path" in target ? target.conversation : target.id;
  const jobs = [...(supervisor.conversations.get(conversation)?.jobs ?? [])].filter((job) =>
    "path" in target ? job.id === target.id : seesJob(caller, job.row),
  );
  const stopped = [...new Set(jobs.flatMap((job) => job.subtree.map((member) => member.id)))];
  const outcome = cancelled(`Cancelled by ${caller.inside?.job.conversation.id ?? "the user"}.`);
  const child = supervisor.conversations.get(conversation)?.child;
  interpreter.request(() => {
    // Work that an agent runs on its own can only be stopped along with the agent.
    const force = !("path" in target) && child !== undefined && child.ownJobs > 0;
    for (const job of jobs) {
      journal.jobs.update(job.id, { cancelledAt: journal.jobs.get(job.id)!.cancelledAt ?? interpreter.now() });
      job.actor.send({ type: "stop", outcome, force });
    }
    if (force) child.actor.send({ type: "release" });
  });
  if (!caller.inside)
    for (const job of stopped)
      if (supervisor.jobs.get(job)?.settings.remote) revive(supervisor, supervisor.jobs.get(job), caller.env);
  await allStopped(supervisor, conversation, stopped);

  const rows = stopped.flatMap((job) => journal.jobs.get(job) ?? []);
  collect(caller, rows);
  return rows.map((row) => jobView(supervisor, row, PREVIEW));
}

export async function close(caller: Caller, { id }: Checked<"close">): Promise<Results["close"]> {
  const { supervisor } = caller;
  const row = findConversation(caller, id);
  const family = [row, ...supervisor.journal.conversations.below(id)];
  const jobs = family.flatMap((member) =>
    [...(supervisor.conversations.get(member.id)?.jobs ?? [])].map((job) => job.id),
  );
  supervisor.interpreter.request(() => supervisor.conversation(id).actor.send({ type: "close" }));
  await allStopped(supervisor, id, jobs);
  collect(
    caller,
    jobs.flatMap((job) => supervisor.journal.jobs.get(job) ?? []),
  );
  return conversationView(supervisor, supervisor.journal.conversations.get(id) ?? row);
}

export function answer(caller: Caller, request: Checked<"answer">): Results["answer"] {
  if (caller.inside) throw notFromInside("answer approvals");
  const { journal, approvals, interpreter } = caller.supervisor;
  const row = byPrefix(journal.approvals, "approval", request.id);
  if (!row || !seesJob(caller, journal.jobs.get(row.job)!))
    throw new AgentctlError(
      "approval.unknown",
      `There is no approval "${request.id}". \`agentctl approvals\` lists those that wait.`,
    );
  if (isModelOf(caller, journal.jobs.get(row.job)!.settings.host)) {
    throw new AgentctlError(
      "access.denied",
      `${row.id} is for a person to answer, and this command has no terminal and runs under the agent that started the job. Ask the user to run it in a terminal of their own.`,
    );
  }
  const pending = approvals.get(row.id);
  if (!pending) {
    const { answer: given, answeredBy } = row.approval;
    const how = given === "withdrawn" ? "it was withdrawn" : `the answer was ${given} (${answeredBy})`;
    throw new AgentctlError("approval.not_pending", `${row.id} is no longer pending: ${how}.`);
  }
  interpreter.request(() =>
    pending.actor.send({ type: "answer", answer: request.answer, by: caller.guest ? ownerOf(caller) : request.by }),
  );
  return journal.approvals.get(row.id)!.approval;
}
