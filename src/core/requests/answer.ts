import type { Approval } from "../../../machines/domain/approval.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { Validated } from "../../api/requests.ts";
import { answererOf, type Caller, seesJob } from "../jobs/caller.ts";
import { byPrefix } from "../jobs/lookup.ts";

export async function answer(caller: Caller, request: Validated<"answer">): Promise<Results["answer"]> {
  const { journal, approvals, interpreter } = caller.services;
  const row = byPrefix(journal.approvals, "approval", request.id);
  const job = row && journal.jobs.get(row.job);
  if (!row || !job || !seesJob(caller, job))
    throw new AgentctlError(
      "approval.unknown",
      `There is no approval "${request.id}". \`agentctl approvals\` lists those that wait.`,
    );
  const { always, reason } = request;
  if (request.answer === "allow" ? reason : always)
    throw new AgentctlError("usage.invalid", '"always" goes with an allow, and a reason with a denial.');
  const by = answererOf(caller, job, row.id, request.by);
  const event = { type: "answer", answer: request.answer, by, always, reason: reason || undefined } as const;
  const stored = (): Approval => (journal.approvals.get(row.id) ?? row).approval;
  await interpreter.request(() => {
    const pending = approvals.get(row.id);
    pending?.actor.throwIfRefused(event);
    if (pending) return pending.actor.send(event);
    const { answer: given, answeredBy } = stored();
    const how = given === "withdrawn" ? "it was withdrawn" : `the answer was ${given} (${answeredBy})`;
    throw new AgentctlError("approval.not_pending", `${row.id} is no longer pending: ${how}.`);
  });
  if (always) {
    const root = (path: string): string => path.slice(0, path.indexOf("/"));
    const alike = [...approvals.values()].filter((other) => root(other.job.row.path) === root(job.path));
    await Promise.allSettled(alike.map((other) => other.reconsider()));
  }
  return stored();
}
