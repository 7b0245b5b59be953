import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { type Command, type Result, usageError } from "../command.ts";
import { repliesOf, verdictOn, worstOf } from "../exit.ts";
import type { Output } from "../output.ts";
import { planAmong } from "../plans/plan-among.ts";
import { caveatsOf, waitingLine } from "../remarks.ts";
import { SUMMARY_FLAG } from "../summary-flag.ts";
import { describeApplied } from "../terminal/changes.ts";

/** `wait` is no gate, but it should not sit in silence while a question holds everything up. */
async function pointToInbox(
  orchestrator: Orchestrator,
  job: string,
  output: Output,
  signal: AbortSignal,
): Promise<void> {
  const { id: root } = await orchestrator.result(job, { replyLimit: 0 });
  for await (const event of orchestrator.events(root, { types: ["approval_requested", "question_asked"], signal })) {
    const asked = "approval" in event ? event.approval : "question" in event ? event.question : undefined;
    if (!asked || asked.answeredBy !== null) continue;
    const pending = await ("summary" in asked ? orchestrator.approvals() : orchestrator.questions());
    if (pending.some(({ id }) => id === asked.id)) output.remark(waitingLine(asked));
  }
}

/** Inside a tree, those that the caller has delegated. */
async function unsettledRoots(orchestrator: Orchestrator): Promise<string[]> {
  const jobs = (await orchestrator.list()).jobs.filter(({ settled, origin }) => !settled && origin !== "report");
  return jobs.filter(({ parent }) => !jobs.some(({ id }) => id === parent)).map(({ id }) => id);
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
  args: ["[JOB|CONVERSATION|PLAN...]"],
  summary: "Wait for jobs and print their replies",
  flags: {
    all: { short: "a", help: "Wait for all that you have started" },
    any: { help: "Return when the first has settled" },
    timeout: { value: "DURATION", help: "Give up after this long; the jobs go on" },
    summary: SUMMARY_FLAG,
  },
  examples: ["agentctl wait claude-1", "agentctl wait --all", "agentctl wait job-3f2a job-91c0 --any --timeout 5m"],
  async run(invocation) {
    const [{ output }, all] = [invocation, invocation.has("all")];
    if (all === invocation.args.length > 0)
      throw usageError(all ? "Name jobs or give --all, not both." : "JOB is missing. Name one, or give --all.");
    const plan = planAmong(invocation.args);
    if (plan !== undefined) return (await import("../plans/run-plan.ts")).waitForPlan(invocation, plan);
    const signal = invocation.interruption();
    const timeout = invocation.value("timeout");
    const orchestrator = await invocation.connect({ timeout });
    const any = invocation.has("any");
    // A plan starts one job after another, so it is waited for in their place.
    const plans =
      all && !orchestrator.inside ? (await orchestrator.status()).plans.filter(({ settled }) => !settled) : [];
    if (plans.length > 0)
      return (await import("../plans/run-plan.ts")).waitForAll(invocation, orchestrator, plans, signal);
    const args = all ? await unsettledRoots(orchestrator) : invocation.args;
    if (args.length === 0) return { data: { jobs: [] }, text: "No job is under way." };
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
    for (const { applied } of jobs) if (applied) output.remark(describeApplied(applied));
    return all || jobs.length > 1
      ? several(jobs, any)
      : { data: jobs[0], text: repliesOf(jobs[0]!), ...verdictOn(jobs[0]!) };
  },
};
