import type { SendOptions } from "../../api/orchestrator.ts";
import { TREE_SETTINGS, type TreeSettings } from "../../api/settings.ts";
import { type Command, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { promptOf, runTurn, TURN_FLAGS } from "../turn.ts";

async function lastConversation(invocation: Invocation): Promise<string> {
  const [first = "", ...rest] = invocation.args;
  const named = rest.length > 0 && (await (await invocation.connect()).conversation(first).catch(() => undefined));
  if (named)
    throw usageError(`Name ${first} or give --last, not both. If it begins your prompt, put the prompt in quotes.`);
  const { id } = await (await invocation.openBackend()).call("lastConversation", { cwd: process.cwd() });
  return id;
}

export const send: Command = {
  name: "send",
  args: ["[CONVERSATION]", "[PROMPT... | -]"],
  summary: "Send the next prompt and follow it",
  flags: {
    ...TURN_FLAGS,
    ...flagsFor(TREE_SETTINGS),
    last: { help: "To the last conversation of this directory" },
    to: { value: "AGENT", help: "Hand the conversation over to this agent" },
    "on-busy": { value: "ACTION", help: "During a turn: queue (default), fail or steer" },
  },
  examples: [
    'agentctl send claude-1 "now fix what it found"',
    'agentctl send --last "and add a test"',
    "agentctl send claude-1 --to codex",
    'agentctl send codex-2 --on-busy steer "leave the tests alone"',
  ],
  async run(invocation) {
    const onBusy = invocation.value("on-busy") as SendOptions["onBusy"];
    const tree = readSettings<TreeSettings>(invocation, TREE_SETTINGS);
    const [{ args }, last, to] = [invocation, invocation.has("last"), invocation.value("to")];
    if (!last && args.length === 0) throw usageError("CONVERSATION is missing. Name one, or give --last.");
    const prompt = await promptOf(invocation, { words: args.slice(last ? 0 : 1), optional: to !== undefined });
    const conversation = last ? await lastConversation(invocation) : args[0]!;
    return runTurn(invocation, {
      ...prompt,
      continues: true,
      requests: (turn) => [{ ...turn, ...tree, conversation, onBusy, to }],
    });
  },
};
