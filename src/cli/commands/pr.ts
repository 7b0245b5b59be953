import type { Command, Flag } from "../command.ts";

export const PR_FLAGS: Readonly<Record<string, Flag>> = {
  pr: { help: "Then push the work, and open a pull request" },
  draft: { help: "With --pr: open it as a draft" },
};

export const pr: Command = {
  name: "pr",
  args: ["PLAN|CONVERSATION|BRANCH"],
  summary: "Push, and open a pull request",
  flags: {
    draft: { help: "As a draft; a plan with tasks left always is" },
    base: { value: "BRANCH", help: "Merge into this; default: where the work began" },
    onto: { value: "BRANCH", help: "Land a conversation's work on this branch" },
  },
  examples: ["agentctl pr agentctl/todo", "agentctl pr claude-1 --onto fix-dates --draft"],
  async run(invocation) {
    const { openPullRequest } = await import("../plans/pull-request.ts");
    const url = await openPullRequest(
      invocation,
      await invocation.connect(),
      invocation.args[0]!,
      invocation.value("base"),
    );
    return { data: { url }, text: url };
  },
};
