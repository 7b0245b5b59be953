// The agent that every contender drives. It does as little as an ACP agent can, so that the figures are theirs.
// Prompts: `flood N` sends N chunks of 64 bytes, `ticks N` N timestamps 5 ms apart, and `hang` waits for a cancel.
// `below PROMPT` delegates the rest, and `write FILE TEXT` writes. `fetch URL` hangs after a request.
// `messages N` sends N short messages. `copy FOLDER` copies its files here. Any other is answered with one chunk.
"use strict";

const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));
let cancel;

async function prompt({ sessionId, prompt: blocks }) {
  const [verb, ...rest] = blocks.at(-1).text.split(" ");
  const say = (words, messageId) =>
    send({
      method: "session/update",
      params: {
        sessionId,
        update: { sessionUpdate: "agent_message_chunk", messageId, content: { type: "text", text: words } },
      },
    });
  let cancelled = false;
  const stopped = new Promise((resolve) => (cancel = resolve)).then(() => (cancelled = true));
  if (verb === "flood") {
    for (let count = 0; count < Number(rest[0]) && !cancelled; count++)
      if (!say("x".repeat(64))) await new Promise((resolve) => process.stdout.once("drain", resolve));
      else if (count % 10_000 === 9999) await new Promise(setImmediate);
  } else if (verb === "messages") {
    for (let count = 0; count < Number(rest[0]); count++)
      say(`Message ${count}, with **bold** and \`code\`.`, `m${count}`);
  } else if (verb === "ticks") {
    for (let count = 0; count < Number(rest[0]) && !cancelled; count++)
      await sleep(5).then(() => say(`@${process.hrtime.bigint()};`));
  } else if (verb === "below") {
    const child = require("child_process").spawn("agentctl", ["run", "bench", "--background", rest.join(" ")], {
      stdio: "ignore",
    });
    await new Promise((resolve) => child.on("exit", resolve));
  } else {
    if (verb === "write") require("fs").writeFileSync(rest[0], rest[1]);
    if (verb === "copy") require("fs").cpSync(rest[0], ".", { recursive: true });
    if (verb === "fetch") await fetch(rest[0]).catch(() => {});
    say("pong");
    if (verb === "hang" || verb === "fetch") await stopped;
  }
  return { stopReason: cancelled ? "cancelled" : "end_turn" };
}

const METHODS = {
  initialize: () => ({ protocolVersion: 1, agentCapabilities: { loadSession: true } }),
  "session/new": () => ({ sessionId: `session-${process.pid}` }),
  "session/prompt": prompt,
  "session/cancel": () => cancel?.(),
};

let rest = "";
process.stdin.setEncoding("utf8").on("end", () => process.exit());
process.stdin.on("data", (text) => {
  const lines = (rest + text).split("\n");
  rest = lines.pop();
  for (const { id, method, params } of lines.map((line) => JSON.parse(line)))
    void Promise.resolve(METHODS[method]?.(params)).then((result = {}) => id === undefined || send({ id, result }));
});
