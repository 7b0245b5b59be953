// The least that an MCP server of ours can do for `tools/list`: greet the daemon, and pass on its list of agents unread.
"use strict";

const { pid, env } = process;
const daemon = require("net").createConnection(process.argv[2]);
const requests = [
  { method: "hello", params: { version: require("../dist/build.json").version, pid, env } },
  { method: "agents", params: { cwd: process.cwd() } },
];

daemon.pipe(process.stdout);
process.stdin
  .on("data", () => daemon.write(`${JSON.stringify({ jsonrpc: "2.0", id: requests.length, ...requests.shift() })}\n`))
  .on("end", () => daemon.destroy());
