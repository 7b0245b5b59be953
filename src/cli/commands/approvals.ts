import type { Answer } from "../../../machines/domain/approval.ts";
import { approvalDetails } from "../../text/approval-details.ts";
import { revealed } from "../../text/safe.ts";
import type { Command } from "../command.ts";

export const approvals: Command = {
  name: "approvals",
  args: [],
  summary: "List requests that wait for an answer",
  examples: ["agentctl approvals"],
  async run(invocation) {
    const pending = await (await invocation.connect()).approvals();
    const entries = pending.map((approval) =>
      `${approval.id}  ${revealed(approval.summary)}\n${approvalDetails(approval)}`.replaceAll("\n", "\n    "),
    );
    const text =
      pending.length > 0
        ? `${entries.join("\n")}\n\nAnswer with: agentctl approve ID, or agentctl deny ID`
        : "Nothing waits for an answer.";
    return { data: { approvals: pending }, text };
  },
};

function answering(name: string, answer: Answer, summary: string, done: string): Command {
  return {
    name,
    args: ["ID"],
    summary,
    examples: [`agentctl ${name} approval-7c1e`],
    async run(invocation) {
      const approval = await (await invocation.connect()).answer(invocation.args[0]!, answer);
      return { data: approval, text: `${done}: ${revealed(approval.summary).replaceAll("\n", "\n    ")}` };
    },
  };
}

export const approve = answering("approve", "allow", "Allow a request, this once", "Allowed");
export const deny = answering("deny", "deny", "Refuse a request", "Denied");
