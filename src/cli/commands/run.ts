import { TREE_SETTINGS, type TreeSettings } from "../../api/settings.ts";
import { keptApart } from "../../api/side-by-side.ts";
import { type Command, usageError } from "../command.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { SUMMARY_FLAG } from "../summary-flag.ts";
import { takingFlag } from "../take-work.ts";
import { promptOf, runTurn, TURN_FLAGS } from "../turn.ts";
import { UNATTENDED_FLAGS, withUnattended } from "../unattended.ts";
import { PR_FLAGS } from "./pr.ts";

export const run: Command = {
  name: "run",
  args: ["AGENT", "[PROMPT... | -]"],
  summary: "Start a conversation and follow it",
  flags: {
    ...TURN_FLAGS,
    name: { value: "HANDLE", help: "Name the conversation, and a worktree's branch" },
    close: { help: "Close the conversation when the job has settled" },
    ...flagsFor(TREE_SETTINGS),
    worktree: { help: "Work in a git worktree, on a branch of its own" },
    base: { value: "REF", help: "A worktree from this commit, not your files" },
    ...UNATTENDED_FLAGS,
    ...PR_FLAGS,
    summary: SUMMARY_FLAG,
    import: { value: "SESSION", help: "Go on with a session of the vendor's own program" },
    "no-daemon": { help: "Supervise here, so the tree ends with the command" },
  },
  examples: [
    'agentctl run claude "have codex review my change"',
    'git diff | agentctl run codex --approve reads "review this" -',
    'agentctl run claude "fix it" --unattended --check "npm test" --background',
    'agentctl run claude,codex "fix the parser" --check "npm test" --apply',
  ],
  async run(invocation) {
    const agents = invocation.args[0]!.split(",").map((name) => name.trim());
    const [close, name] = [invocation.has("close"), invocation.value("name")];
    const forOne = ["name", "import"].find((flag) => invocation.has(flag));
    if (agents.length > 1 && forOne)
      throw usageError(`--${forOne} is for one conversation, so it cannot go with several agents.`);
    if (agents.length > 1 && takingFlag(invocation) && invocation.has("background"))
      throw usageError(
        `With several agents, --${takingFlag(invocation)} needs the command to stay and rank them, so it cannot go with --background.`,
      );
    const shared = {
      name,
      close,
      import: invocation.value("import"),
      ...readSettings<TreeSettings>(invocation, TREE_SETTINGS),
      worktree: ["worktree", "apply", "land", "pr", "base"].some((flag) => invocation.has(flag)),
      base: invocation.value("base"),
    };
    return runTurn(invocation, {
      ...(await promptOf(invocation)),
      last: close,
      async requests(turn, orchestrator) {
        const requests = agents.map((agent) => withUnattended(invocation, { ...turn, ...shared, agent }));
        const contest = crypto.randomUUID();
        return requests.length === 1
          ? requests
          : Promise.all(
              requests.map((request) => keptApart((asked) => orchestrator.preview(asked), { ...request, contest })),
            );
      },
      // The core has begun to close it. This waits until its processes have gone.
      async conclude(orchestrator, job) {
        if (close) await orchestrator.closeConversation(job.conversation);
      },
    });
  },
};
