import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { onTestFinished } from "vitest";
import { BIN } from "./workspace.js";

export const server = (w, args = []) => ({
  command: process.execPath,
  args: [BIN, "mcp", ...args],
  cwd: w.cwd,
  env: w.env,
});
export const script = (...steps) => ({ prompt: JSON.stringify(steps) });
export const ALLOW = { action: "accept", content: { allow: true } };

/** The official 1.x client, on `agentctl mcp`, as a function that calls a tool. */
export async function host(w, { args, onElicit } = {}) {
  const client = new Client({ name: "host", version: "1" }, { capabilities: onElicit ? { elicitation: {} } : {} });
  if (onElicit) client.setRequestHandler(ElicitRequestSchema, ({ params }, { signal }) => onElicit(params, signal));
  await client.connect(new StdioClientTransport(server(w, args)));
  onTestFinished(() => client.close());
  return Object.assign((name, input, options) => client.callTool({ name, arguments: input }, undefined, options), {
    client,
  });
}
