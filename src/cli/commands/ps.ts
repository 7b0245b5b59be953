import type { Conversation } from "../../api/records.ts";
import { oneLine, revealed } from "../../text/safe.ts";
import type { Command } from "../command.ts";
import { denialLine } from "../remarks.ts";
import { columns } from "../terminal/columns.ts";
import { jobTree } from "../terminal/tree.ts";

const SHOWN_DENIALS = 3;

function remarksOn({ id, background, grants, denials }: Conversation): string[] {
  return [
    ...background.map((title) => `${id} runs in the background: ${oneLine(title, 120)}`),
    ...grants.map((scope) => `${id} is always allowed ${oneLine(revealed(scope), Infinity)}`),
    ...(denials.length > SHOWN_DENIALS
      ? [`${id}: More was denied before this. \`agentctl logs ${id}\` has each.`]
      : []),
    ...denials.slice(-SHOWN_DENIALS).map((denial) => `${id}: ${denialLine(denial)}`),
  ];
}

function table(conversations: readonly Conversation[]): string {
  const rows = conversations.map(({ id, state, pid, title }) => [id, state, String(pid ?? "-"), oneLine(title, 48)]);
  return columns([["CONVERSATION", "STATE", "PID", "TITLE"], ...rows]);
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
      conversations.flatMap(remarksOn).join("\n"),
    ];
    return { data, text: parts.filter(Boolean).join("\n\n") };
  },
};
