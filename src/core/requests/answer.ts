import type { Approval } from "../../../machines/domain/approval.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Results } from "../../api/backend.ts";
import type { Checked } from "../../api/requests.ts";
import { type Caller, isModelOf, ownerOf, seesJob } from "./caller.ts";
import { byPrefix } from "./lookup.ts";

export async function answer(caller: Caller, request: Checked<"answer">): Promise<Results["answer"]> {
  const { journal, approvals, interpreter } = caller.supervisor;
  const row = byPrefix(journal.approvals, "approval", request.id);
  const job = row && journal.jobs.get(row.job);
  if (!row || !job || !seesJob(caller, job))
    throw new AgentctlError(
      "approval.unknown",
      `There is no approval "${request.id}". \`agentctl approvals\` lists those that wait.`,
    );
  if (isModelOf(caller, job.settings.host)) {
    throw new AgentctlError(
      "access.denied",
      `${row.id} is for a person to answer, and this command has no terminal and runs under the agent that started the job. Ask the user to run it in a terminal of their own.`,
    );
  }
  const stored = (): Approval => (journal.approvals.get(row.id) ?? row).approval;
  await interpreter.request(() => {
    const pending = approvals.get(row.id);
    if (pending)
      return pending.actor.send({
        type: "answer",
        answer: request.answer,
        by: caller.guest ? ownerOf(caller) : request.by,
      });
    const { answer: given, answeredBy } = stored();
    const how = given === "withdrawn" ? "it was withdrawn" : `the answer was ${given} (${answeredBy})`;
    throw new AgentctlError("approval.not_pending", `${row.id} is no longer pending: ${how}.`);
  });
  return stored();
}
