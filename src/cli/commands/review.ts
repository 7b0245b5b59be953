import { TREE_SETTINGS, type TreeSettings, TURN_SETTINGS } from "../../api/settings.ts";
import type { Command } from "../command.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { SUMMARY_FLAG } from "../summary-flag.ts";
import { FOLLOW_FLAGS, runTurn, validateBackground } from "../turn.ts";

const { approve: _approve, ...REVIEWERS_SETTINGS } = TURN_SETTINGS;

export const review: Command = {
  name: "review",
  args: ["AGENT", "[CONVERSATION]"],
  summary: "Have a worktree or your changes reviewed",
  flags: {
    base: { value: "REF", help: "Also your commits since this branch or commit" },
    task: { value: "TEXT", help: "What the changes are meant to do" },
    background: FOLLOW_FLAGS.background!,
    ...flagsFor(REVIEWERS_SETTINGS),
    ...flagsFor(TREE_SETTINGS),
    summary: SUMMARY_FLAG,
    yes: FOLLOW_FLAGS.yes!,
    "no-daemon": { help: "Supervise here, so it ends with the command" },
  },
  examples: ["agentctl review codex", "agentctl review codex --base main", "agentctl review codex claude-1"],
  async run(invocation) {
    validateBackground(invocation);
    const [agent, conversation] = invocation.args as [string, string?];
    const [reviews, tree] = [
      { conversation, base: invocation.value("base") },
      readSettings<TreeSettings>(invocation, TREE_SETTINGS),
    ];
    return runTurn(invocation, {
      prompt: invocation.value("task") ?? "",
      last: true,
      requests: (turn) => [{ ...turn, ...tree, agent, reviews }],
    });
  },
};
