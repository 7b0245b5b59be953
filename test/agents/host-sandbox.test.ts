import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { server } from "../support/mcp.ts";
import { test } from "../support/sandbox.ts";
import { ROOT } from "../support/workspace.js";
import { withRealAgents } from "./setup.ts";

const CLAUDE = join(
  ROOT,
  `fixtures/real-agents/node_modules/@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`,
);

test.for([
  ["asks for a sandbox", [], { sandbox: true }],
  ["is held to one by --sandbox", ["--sandbox"], {}],
])("Claude, as a host, %s", async ([, flags, input], { w }) => {
  const outside = join(w.folder, "outside");
  const prompt = JSON.stringify([{ sh: `touch ${outside}; touch inside` }]);
  await withRealAgents(w, {
    "hand it over": [{ tool: "agent", input: { agent: "fake", prompt, ...input } }, { say: "Done." }],
  });
  w.configure();
  const { command, args } = server(w, [...flags, "--approve", "all"]);
  const config = join(w.folder, "servers.json");
  writeFileSync(config, JSON.stringify({ mcpServers: { agentctl: { command, args } } }));
  const words = ["-p", "hand it over", "--allowedTools", "mcp__agentctl", "--mcp-config", config];
  const { code, stderr } = await w.start(words, { program: [CLAUDE], input: "" }).done;
  expect([code, w.has("inside"), existsSync(outside)], stderr).toEqual([0, true, false]);
});
