import { randomUUID } from "node:crypto";
import { Peer, unknownMethod } from "../../adapters/wire/peer.ts";
import { type ContentBlock, textOf } from "../../machines/domain/content.ts";
import { type Delegate, delegateThrough, type McpServer } from "./delegate.ts";
import { workInShop } from "./shop.ts";
import { survey } from "./survey.ts";

const OPTIONS = [
  { optionId: "yes", name: "Allow", kind: "allow_once" },
  { optionId: "no", name: "Deny", kind: "reject_once" },
];

const sessionId = randomUUID();
let session: { readonly cwd: string; readonly delegate: Delegate | undefined };
let cancelTurn = (): void => {};

async function prompt(blocks: readonly ContentBlock[]): Promise<object> {
  const cancelled = Promise.withResolvers<string>();
  let live = true;
  cancelTurn = () => {
    live = false;
    cancelled.resolve("cancelled");
  };
  function say(text: string): void {
    if (live)
      client.notify("session/update", {
        sessionId,
        update: { sessionUpdate: "agent_message_chunk", content: { type: "text", text } },
      });
  }
  const reply = workInShop(textOf(blocks), session.cwd);
  if (reply !== undefined) return (say(reply), { stopReason: "end_turn" });
  const work = survey(textOf(blocks), {
    ...session,
    say,
    async ask(title) {
      const request = { sessionId, toolCall: { toolCallId: randomUUID(), title, kind: "other" }, options: OPTIONS };
      return (
        live &&
        ((await client.request("session/request_permission", request)) as { outcome: { optionId?: string } }).outcome
          .optionId === "yes"
      );
    },
  });
  return { stopReason: await Promise.race([work.then(() => "end_turn"), cancelled.promise]) };
}

/** The demo's agent. It speaks ACP like any other, and agentctl treats it like any other. */
const client: Peer = new Peer({
  input: process.stdin,
  output: process.stdout,
  withdrawal: { method: "$/cancel_request", answered: true },
  onNotification: (method) => method === "session/cancel" && cancelTurn(),
  onRequest(method, params) {
    if (method === "initialize") return { protocolVersion: 1, agentInfo: { name: "demo", version: "1" } };
    if (method === "session/prompt") return prompt((params as { prompt: ContentBlock[] }).prompt);
    if (method !== "session/new") throw unknownMethod(method);
    const { cwd, mcpServers } = params as { cwd: string; mcpServers: McpServer[] };
    session = { cwd, delegate: mcpServers[0] && delegateThrough(mcpServers[0]) };
    return { sessionId };
  },
});

void client.closed.then(() => process.exit(0));
