import type { Command } from "../command.ts";
import { repliesOf, verdictOn } from "../exit.ts";
import { caveatsOf } from "../remarks.ts";

export const result: Command = {
  name: "result",
  args: ["JOB|CONVERSATION"],
  summary: "Print a reply so far, without waiting",
  examples: ["agentctl result claude-1", "agentctl result 3f2a --output json"],
  async run(invocation) {
    const job = await (await invocation.connect()).result(invocation.args[0]!);
    for (const caveat of caveatsOf(job)) invocation.output.remark(caveat);
    return { data: job, text: repliesOf(job), ...verdictOn(job) };
  },
};
