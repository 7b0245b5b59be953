import type { Command } from "../command.ts";
import { jobTree } from "../terminal/tree.ts";

export const cancel: Command = {
  name: "cancel",
  args: ["JOB|CONVERSATION"],
  summary: "Stop work and all that it started",
  examples: ["agentctl cancel job-3f2a", "agentctl cancel claude-1"],
  async run(invocation) {
    const jobs = await (await invocation.connect()).cancel(invocation.args[0]!);
    return { data: { jobs }, text: jobs.length > 0 ? jobTree(jobs) : "Nothing was running." };
  },
};
