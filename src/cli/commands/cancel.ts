import { oneLine } from "../../text/safe.ts";
import type { Command } from "../command.ts";
import { jobTree } from "../terminal/tree.ts";

export const cancel: Command = {
  name: "cancel",
  args: ["JOB|CONVERSATION"],
  summary: "Stop work and all that it started",
  examples: ["agentctl cancel job-3f2a", "agentctl cancel claude-1"],
  async run(invocation) {
    const [id, orchestrator] = [invocation.args[0]!, await invocation.connect()];
    const { conversations } = await orchestrator.list();
    const jobs = await orchestrator.cancel(id);
    const background = conversations.find((conversation) => conversation.id === id)?.background ?? [];
    const stopped = background.map((title) => `Stopped what ran in the background: ${oneLine(title, 120)}`);
    const text = [...(jobs.length > 0 ? [jobTree(jobs)] : []), ...stopped].join("\n");
    return { data: { jobs }, text: text || "Nothing was running." };
  },
};
