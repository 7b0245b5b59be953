// The least that a client can do: start the agent, parse each line and print it. It stores nothing.
"use strict";

const agent = require("child_process").spawn(process.execPath, [`${__dirname}/agent.cjs`], {
  stdio: ["pipe", "pipe", "inherit"],
});
const request = (id, method, params) =>
  agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);

let rest = "";
agent.stdout.setEncoding("utf8").on("data", (text) => {
  const lines = (rest + text).split("\n");
  rest = lines.pop();
  for (const line of lines) {
    const { id, result, params } = JSON.parse(line);
    if (id === 1) request(2, "session/new", { cwd: process.cwd(), mcpServers: [] });
    else if (id === 2)
      request(3, "session/prompt", { sessionId: result.sessionId, prompt: [{ type: "text", text: process.argv[2] }] });
    else if (id === 3) agent.stdin.end();
    else process.stdout.write(`${JSON.stringify(params.update)}\n`);
  }
});
request(1, "initialize", { protocolVersion: 1 });
