import { textOf } from "../../../machines/domain/content.ts";
import { type Failure, failureOf } from "../../../machines/domain/failure.ts";
import { defaultAgent } from "../../api/default-agent.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { SETTINGS, TREE_SETTINGS, type TreeSettings } from "../../api/settings.ts";
import { harmless } from "../../text/safe.ts";
import { type Command, usageError } from "../command.ts";
import type { Invocation } from "../invocation.ts";
import { flagsFor, readSettings } from "../setting-flags.ts";
import { runTurn } from "../turn.ts";

/** Whom the next message goes to. A new conversation is made only for the first. */
type Partner = { readonly agent: string; readonly worktree: boolean } | { readonly conversation: string };

/** No further turn can succeed after these. */
const FINAL = /^conversation\.(closed|lost|unknown)$/;

async function findPartner(invocation: Invocation, orchestrator: Orchestrator): Promise<Partner> {
  const [[name], worktree] = [invocation.args, invocation.has("worktree")];
  const agents = await orchestrator.agents();
  if (name === undefined || agents.some((agent) => agent.name === name)) {
    const settings = readSettings<object>(invocation, SETTINGS);
    const { agent } = await orchestrator.preview({
      ...settings,
      agent: name ?? defaultAgent(agents),
      worktree,
      prompt: "?",
    });
    return { agent, worktree };
  }
  const { id } = await orchestrator.conversation(name).catch((error: unknown) => {
    const { code, message } = failureOf(error);
    throw code === "conversation.unknown" ? usageError(`There is no agent "${name}". ${message}`) : error;
  });
  if (worktree) throw usageError(`${id} keeps its directory. For a worktree, name an agent.`);
  return { conversation: id };
}

/** The user's earlier prompts, the newest first. */
async function historyOf(orchestrator: Orchestrator, conversation: string): Promise<string[]> {
  const events = await Array.fromAsync(orchestrator.events(conversation, { follow: false, types: ["job_started"] }));
  const prompts = events.flatMap((event) =>
    event.type === "job_started" && event.origin === "user" ? textOf(event.prompt) : [],
  );
  return prompts
    .filter((prompt) => !prompt.startsWith("[agentctl"))
    .map(harmless)
    .reverse();
}

export const chat: Command = {
  name: "chat",
  args: ["[AGENT|CONVERSATION]"],
  summary: "Talk to an agent, turn after turn",
  flags: {
    ...flagsFor(SETTINGS),
    worktree: { help: "Work in a git worktree, on a branch of its own" },
  },
  examples: ["agentctl chat claude --approve edits", "agentctl chat claude-1"],
  async run(invocation) {
    const { output } = invocation;
    if (!process.stdin.isTTY || !process.stderr.isTTY || output.format !== "text")
      throw usageError("chat needs a terminal, and prints only text. A script can use run and send.");
    const orchestrator = await invocation.connect();
    let partner = await findPartner(invocation, orchestrator);
    const history = "conversation" in partner ? await historyOf(orchestrator, partner.conversation) : [];
    const tree = readSettings<TreeSettings>(invocation, TREE_SETTINGS);
    const { readMessage } = await import("../terminal/read-message.ts");
    output.remark("Enter sends, and \\ at the end of a line goes on. Ctrl-C cancels a turn, or else leaves.");

    async function takeTurn(prompt: string): Promise<Failure | undefined> {
      const { error } = await runTurn(invocation, {
        prompt,
        continues: true,
        last: true,
        requests: (turn) => [{ ...turn, ...tree, ...partner }],
        conclude: async (_, job) => void (partner = { conversation: job.handedTo ?? job.conversation }),
      });
      return error;
    }

    for (;;) {
      await invocation.endTurn();
      const message = await readMessage(`${"agent" in partner ? partner.agent : partner.conversation}> `, history);
      if (message === undefined || /^\/(exit|quit)$/.test(message)) break;
      history.unshift(message);
      const error = await takeTurn(message).catch(failureOf);
      if (error && FINAL.test(error.code)) return { error };
      if (error) output.screen.line(`agentctl: ${error.message}`, "red");
    }
    if ("conversation" in partner) output.remark(`Go on with: agentctl chat ${partner.conversation}`);
    return {};
  },
};
