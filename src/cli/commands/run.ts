import type { Command } from "../command.ts";
import { promptOf, runTurn, TURN_FLAGS } from "../turn.ts";

export const run: Command = {
  name: "run",
  args: ["AGENT", "[PROMPT... | -]"],
  summary: "Start a conversation and follow it",
  flags: {
    ...TURN_FLAGS,
    name: { value: "HANDLE", help: "Name the conversation" },
    close: { help: "Close the conversation when the job has settled" },
    "max-depth": { value: "N", help: "How deep the tree may grow; 1 forbids delegation" },
    budget: { value: "USD", help: "Stop the tree when its reported cost passes this" },
    "no-daemon": { help: "Supervise here, so the tree ends with the command" },
  },
  examples: [
    'agentctl run claude "have codex review my change"',
    'git diff | agentctl run codex --approve reads "review this" -',
    "agentctl run claude --file task.md --background --timeout 30m",
  ],
  async run(invocation) {
    const close = invocation.has("close");
    const options = {
      agent: invocation.args[0]!,
      name: invocation.value("name"),
      maxDepth: invocation.count("max-depth"),
      budget: invocation.value("budget"),
      close,
    };
    return runTurn(invocation, {
      ...(await promptOf(invocation)),
      last: close,
      start: (orchestrator, turn) => orchestrator.run({ ...turn, ...options }),
      // The core has begun to close it. This waits until its processes have gone.
      async conclude(orchestrator, job) {
        if (close) await orchestrator.closeConversation(job.conversation);
      },
    });
  },
};
