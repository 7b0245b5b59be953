import type { SendOptions } from "../../api/orchestrator.ts";
import { TREE_SETTINGS, type TreeSettings } from "../../api/settings.ts";
import type { Command } from "../command.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { promptOf, runTurn, TURN_FLAGS } from "../turn.ts";

export const send: Command = {
  name: "send",
  args: ["CONVERSATION", "[PROMPT... | -]"],
  summary: "Send the next prompt and follow it",
  flags: {
    ...TURN_FLAGS,
    ...flagsFor(TREE_SETTINGS),
    "on-busy": { value: "ACTION", help: "During a turn: queue (default), fail or steer" },
  },
  examples: [
    'agentctl send claude-1 "now fix what it found"',
    'agentctl send codex-2 --on-busy steer "leave the tests alone"',
  ],
  async run(invocation) {
    const onBusy = invocation.value("on-busy") as SendOptions["onBusy"];
    const tree = readSettings<TreeSettings>(invocation, TREE_SETTINGS);
    return runTurn(invocation, {
      ...(await promptOf(invocation)),
      continues: true,
      requests: (turn) => [{ ...turn, ...tree, conversation: invocation.args[0]!, onBusy }],
    });
  },
};
