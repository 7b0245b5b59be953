import { PassThrough } from "node:stream";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { NODE_FLAGS } from "./snapshot.js";
import { BIN } from "./workspace.js";

export const server = (w, args = []) => ({
  command: process.execPath,
  args: [...NODE_FLAGS, BIN, "mcp", ...args],
  cwd: w.cwd,
  env: w.env,
});
export const script = (...steps) => ({ prompt: JSON.stringify(steps) });
export const ALLOW = { action: "accept", content: { allow: true } };

function transport(w, args = []) {
  if (!w.cliInProcess) return new StdioClientTransport(server(w, args));
  // The SDK's only transport for given streams. Its framing is the same at both ends.
  const { stdout, stdin } = w.start(["mcp", ...args]).child;
  return new StdioServerTransport(stdout.pipe(new PassThrough()), stdin);
}

/** The official 1.x client, on `agentctl mcp`, as a function that calls a tool. */
export async function host(w, { args, onElicit, name = "host" } = {}) {
  const client = new Client({ name, version: "1" }, { capabilities: onElicit ? { elicitation: {} } : {} });
  if (onElicit) client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => onElicit(params, signal));
  await client.connect(transport(w, args));
  onTestFinished(() => client.close());
  return Object.assign(
    (tool, input, options) => client.callTool({ name: tool, arguments: input }, undefined, options),
    {
      client,
    },
  );
}
