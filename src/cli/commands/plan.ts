import { TREE_SETTINGS, TURN_SETTINGS } from "../../api/settings.ts";
import { CHECK_FLAGS } from "../check-flags.ts";
import type { Command } from "../command.ts";
import { flagsFor } from "../setting-flags.ts";
import { SUMMARY_FLAG } from "../summary-flag.ts";
import { ONTO_FLAG } from "../take-work.ts";
import { PR_FLAGS } from "./pr.ts";

export const plan: Command = {
  name: "plan",
  args: ["FILE", "[ID...]"],
  summary: "Land a list of tasks on a branch",
  flags: {
    agent: { value: "AGENT", help: "For the tasks that name none" },
    ...CHECK_FLAGS,
    branch: { value: "BRANCH", help: "Default: agentctl/ and the file's name" },
    base: { value: "REF", help: "Where a new branch begins; default HEAD" },
    remote: { value: "NAME", help: "Push the branch there, for a pool's workers" },
    parallel: { value: "N", help: "Tasks at a time; default 4" },
    "any-order": { help: "No task waits for the one before it" },
    only: { value: "ID", repeats: true, help: "Run just these tasks" },
    retry: { help: "Also try again the tasks that have failed" },
    cancel: { help: "Stop the plan, and start nothing" },
    "dry-run": { help: "Show the order, and start nothing" },
    background: { help: "Return once the check has passed on the base" },
    ...PR_FLAGS,
    summary: SUMMARY_FLAG,
    ...flagsFor(TURN_SETTINGS),
    approve: { ...flagsFor(TURN_SETTINGS).approve!, help: "none, reads, ask, edits or all (default)" },
    "approval-timeout": { value: "DURATION", help: "Deny a request after this long; default 24h" },
    ...flagsFor(TREE_SETTINGS),
    budget: { value: "USD", help: "For the whole plan" },
    unattended: { help: "As every plan is" },
    "no-sandbox": { help: "Do without the sandbox" },
    "no-daemon": { help: "Supervise here, so the plan ends with the command" },
    yes: { short: "y", help: "Agree to the agents' prices" },
  },
  examples: [
    'agentctl plan TODO.md --agent claude --check "npm test" --background',
    "agentctl plan TODO.md --agent codex --any-order --dry-run",
    "agentctl plan TODO.md --agent claude --only 3 8 --retry",
  ],
  run: async (invocation) => (await import("../plans/run-plan.ts")).runPlan(invocation),
};

export const land: Command = {
  name: "land",
  args: ["CONVERSATION..."],
  summary: "Make a checked commit of a worktree",
  flags: { onto: ONTO_FLAG, background: { help: "Return at once; `status` shows how it goes" } },
  examples: ["agentctl land claude-1", "agentctl land claude-1 codex-2 --onto fixes"],
  run: async (invocation) =>
    (await import("../plans/land.ts")).landAndFollow(invocation, await invocation.connect(), invocation.args),
};
