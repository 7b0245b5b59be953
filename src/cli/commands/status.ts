import type { Command, Flag } from "../command.ts";
import { describeStatus } from "../terminal/status.ts";

export const SINCE_FLAG: Flag = { value: "DURATION", help: "How far back to look; default 24h" };

export const status: Command = {
  name: "status",
  args: [],
  summary: "See what needs you, and what is done",
  flags: { since: SINCE_FLAG, all: { short: "a", help: "List more than the newest few of each kind" } },
  examples: ["agentctl status", "agentctl status --since 7d --all"],
  async run(invocation) {
    const [orchestrator, since] = [await invocation.connect(), invocation.value("since")];
    const data = await orchestrator.status({ since });
    const inbox = data.needsYou.map(async ({ id }) => ({
      approvals: await orchestrator.approvals(id),
      questions: await orchestrator.questions(id),
    }));
    const view = {
      inboxes: await Promise.all(inbox),
      period: since === undefined ? "24h" : /^[\d.]+$/.test(since) ? `${since}s` : since,
      all: invocation.has("all"),
      width: process.stdout.isTTY ? process.stdout.columns || 80 : Infinity,
    };
    return { data, text: describeStatus(data, view) };
  },
};
