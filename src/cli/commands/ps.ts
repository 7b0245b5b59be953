import type { Conversation } from "../../api/records.ts";
import { oneLine } from "../../text/safe.ts";
import type { Command } from "../command.ts";
import { columns } from "../terminal/columns.ts";
import { jobTree } from "../terminal/tree.ts";

function table(conversations: readonly Conversation[]): string {
  const rows = conversations.map(({ id, state, pid, title }) => [id, state, String(pid ?? "-"), oneLine(title, 48)]);
  const background = conversations.flatMap(({ id, background: titles }) =>
    titles.map((title) => `\n${id} runs in the background: ${oneLine(title, 120)}`),
  );
  return (
    columns([["CONVERSATION", "STATE", "PID", "TITLE"], ...rows]) +
    (background.length > 0 ? `\n${background.join("")}` : "")
  );
}

export const ps: Command = {
  name: "ps",
  args: [],
  summary: "List live jobs and recent conversations",
  flags: { all: { short: "a", help: "List every stored job and conversation" } },
  examples: ["agentctl ps", "agentctl ps --all --output json"],
  async run(invocation) {
    const data = await (await invocation.connect()).list({ all: invocation.has("all") });
    const { jobs, conversations } = data;
    const parts = [
      jobs.length > 0 ? jobTree(jobs) : "No job is under way.",
      conversations.length > 0 && table(conversations),
    ];
    return { data, text: parts.filter(Boolean).join("\n\n") };
  },
};
