// The least that a `send` can do: make its two requests of the daemon, and print the answers unread.
"use strict";

const [path, conversation, prompt] = process.argv.slice(2);
const { pid, env } = process;
const daemon = require("net").createConnection(path);
const request = (id, method, params) => daemon.write(`${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`);

request(1, "hello", { version: require("../dist/build.json").version, pid, env });
daemon.once("data", () => {
  request(2, "startAndFollow", { stream: 1, start: { conversation, prompt, env } });
  daemon.on("data", (bytes) => {
    process.stdout.write(bytes);
    if (bytes.includes('"id":2,')) daemon.destroy();
  });
});
