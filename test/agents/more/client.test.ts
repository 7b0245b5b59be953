import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { mcpSite } from "../../support/mcp-site.ts";
import { test } from "../../support/test.ts";
import { PATIENCE, writeHome } from "../setup.ts";
import { withAllAgents } from "./setup.ts";

const KEY = "k3y-of-the-site";

test.for([
  ["claude-cli", "/mcp"],
  ["claude-cli", "/sse"],
  ["codex-cli", "/mcp"],
  ["gemini", "/mcp"],
  ["opencode", "/mcp"],
  ["qwen", "/mcp"],
  ["copilot", "/mcp"],
])("%s lists the tools of the server at %s, which takes its header", async ([agent, path], { w }) => {
  const site = await mcpSite(KEY);
  await withAllAgents(w, {});
  const entry = { url: site.url + path, headers: { Authorization: `Bearer ${KEY}` } };
  writeHome(w, "state/config.json", { agents: { [agent]: { mcpServers: { site: entry } } } });
  await expect.poll(async () => (await w.run("run", agent, "hello"), site.listed), PATIENCE).toBe(true);
});

test.for(["gemini", "qwen"])("%s writes a file through its client, on one yes", async (agent, { w }) => {
  await withAllAgents(w, { "write it": [{ write: w.path("new.txt"), text: "words" }] });
  writeHome(w, "state/config.json", { agents: { [agent]: { clientTools: ["files"] } } });
  // Gemini cannot make a file through a client: it misreads the error for a file that is not there.
  if (agent === "gemini") w.write("new.txt", "old");
  const id = await w.background("run", agent, "write it");
  const pending = async () => (await w.json("approvals")).data.approvals;
  await expect.poll(pending, PATIENCE).toHaveLength(1);
  await w.run("approve", (await pending())[0].id);
  expect([(await w.json("wait", id)).data.status, readFileSync(w.path("new.txt"), "utf8")]).toEqual([
    "completed",
    "words",
  ]);
  // The agent, and the runner that wrote for it.
  expect((await w.run("daemon", "logs")).stdout.match(/Started a child/g)).toHaveLength(2);
});
