// A script of several steps that can be killed at any point, and run again: node examples/steps.ts AGENT TASK
import { hash } from "node:crypto";
import { connect, type Job, type RunOptions } from "agentctl";

const [agent = "claude", task = "upgrade to Node 24"] = process.argv.slice(2);
await using agents = await connect();

/** The key covers the request, so a step that is edited runs anew, and so does each that depends on its reply. */
async function step(name: string, request: RunOptions): Promise<Job> {
  const idempotencyKey = hash("sha256", JSON.stringify([name, process.cwd(), request]));
  let job = await (await agents.run({ ...request, idempotencyKey })).wait();
  // If an earlier run has resumed it, this only finds that job.
  if (job.outcome?.status === "interrupted") job = await (await agents.resume(job.id)).wait();
  if (job.outcome?.status !== "completed") throw new Error(`${name}: ${job.outcome?.error?.message}`);
  return job;
}

const plan = await step("plan", { agent, approve: "reads", prompt: `Plan this, and change nothing: ${task}` });
const work = await step("work", { agent, approve: "edits", prompt: `Carry out this plan: ${plan.reply}` });
console.log(work.reply);
