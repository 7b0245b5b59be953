import type { Command } from "../command.ts";

export const close: Command = {
  name: "close",
  args: ["CONVERSATION"],
  summary: "End a conversation; its history stays",
  examples: ["agentctl close claude-1"],
  async run(invocation) {
    const conversation = await (await invocation.connect()).closeConversation(invocation.args[0]!);
    return { data: conversation, text: `${conversation.id} is closed.` };
  },
};
