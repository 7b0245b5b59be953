import type { Orchestrator } from "../../api/orchestrator.ts";
import { oneLine } from "../../text/safe.ts";
import type { Command } from "../command.ts";
import { planAmong } from "../plans/plan-among.ts";
import { leftRunningLine } from "../remarks.ts";
import { jobTree } from "../terminal/tree.ts";

/** What a job has stopped waiting for is its conversation's. */
async function leftBy(orchestrator: Orchestrator, id: string): Promise<string[]> {
  const job = await orchestrator.result(id, { replyLimit: 0 }).catch(() => undefined);
  if (!job?.leftRunning) return [];
  const { background } = await orchestrator.conversation(job.conversation);
  return job.leftRunning
    .filter((title) => background.includes(title))
    .map((title) => leftRunningLine(title, job.conversation));
}

export const cancel: Command = {
  name: "cancel",
  args: ["JOB|CONVERSATION|PLAN"],
  summary: "Stop work and all that it started",
  examples: ["agentctl cancel job-3f2a", "agentctl cancel claude-1"],
  async run(invocation) {
    const plan = planAmong(invocation.args);
    if (plan !== undefined) return (await import("../plans/run-plan.ts")).cancelPlan(invocation, plan);
    const [id, orchestrator] = [invocation.args[0]!, await invocation.connect()];
    const { conversations } = await orchestrator.list();
    const jobs = await orchestrator.cancel(id);
    const background = conversations.find((conversation) => conversation.id === id)?.background ?? [];
    const stopped = background.map((title) => `Stopped what ran in the background: ${oneLine(title, 120)}`);
    const left = conversations.some((conversation) => conversation.id === id) ? [] : await leftBy(orchestrator, id);
    const text = [...(jobs.length > 0 ? [jobTree(jobs)] : []), ...stopped, ...left].join("\n");
    return { data: { jobs }, text: text || "Nothing was running." };
  },
};
