import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import type { Command, Result } from "../command.ts";
import { repliesOf, verdictOn, worstOf } from "../exit.ts";
import type { Output } from "../output.ts";
import { caveatsOf, waitingLine } from "../remarks.ts";

/** `wait` is no gate, but it should not sit in silence while a question holds everything up. */
async function pointToInbox(
  orchestrator: Orchestrator,
  job: string,
  output: Output,
  signal: AbortSignal,
): Promise<void> {
  for await (const event of orchestrator.events(job, { types: ["approval_requested", "question_asked"], signal })) {
    const asked = "approval" in event ? event.approval : "question" in event ? event.question : undefined;
    if (!asked || asked.answeredBy !== null) continue;
    const pending = await ("summary" in asked ? orchestrator.approvals() : orchestrator.questions());
    if (pending.some(({ id }) => id === asked.id)) output.remark(waitingLine(asked));
  }
}

function several(jobs: readonly Job[], any: boolean): Result {
  const counted = any && jobs.some(({ settled }) => settled) ? jobs.filter(({ settled }) => settled) : jobs;
  const sections = jobs.map((job) =>
    `${job.id} (${job.conversation}): ${job.outcome?.status ?? "not settled"}\n${repliesOf(job)}`.trimEnd(),
  );
  return { data: { jobs }, text: sections.join("\n\n"), ...worstOf(counted) };
}

export const wait: Command = {
  name: "wait",
  args: ["JOB..."],
  summary: "Wait for jobs and print their replies",
  flags: {
    any: { help: "Return when the first has settled" },
    timeout: { value: "DURATION", help: "Give up after this long; the jobs go on" },
  },
  examples: ["agentctl wait job-3f2a", "agentctl wait job-3f2a job-91c0 --any --timeout 5m"],
  async run(invocation) {
    const { args, output } = invocation;
    const signal = invocation.interruption();
    const timeout = invocation.value("timeout");
    const orchestrator = await invocation.connect({ timeout });
    const any = invocation.has("any");
    invocation.unfinished = args;
    if (output.format === "text" && !orchestrator.inside)
      for (const id of args) pointToInbox(orchestrator, id, output, signal).catch(() => {});
    const jobs = await orchestrator.wait(args, {
      any,
      orUnreachable: true,
      timeout,
      signal,
    });
    invocation.unfinished = [];
    for (const caveat of jobs.flatMap(caveatsOf)) output.remark(caveat);
    return jobs.length > 1 ? several(jobs, any) : { data: jobs[0], text: repliesOf(jobs[0]!), ...verdictOn(jobs[0]!) };
  },
};
