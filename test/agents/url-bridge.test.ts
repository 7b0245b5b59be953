import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { mcpSite } from "../support/mcp-site.ts";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { eventsOf, withRealAgents, writeHome } from "./setup.ts";

const KEY = "k3y-of-the-site";
const CODEX = join(ROOT, "fixtures/real-agents/node_modules/.bin/codex");

async function withSite(w, { key = KEY, codexSettings } = {}) {
  const site = await mcpSite(KEY);
  await withRealAgents(w, { "look it up": [{ server: "site", tool: "lookup", input: {} }] }, { codexSettings });
  const command = w.path("codex");
  writeFileSync(command, `#!/bin/sh\necho "$@" > arguments\nexec '${CODEX}' "$@"\n`, {
    mode: 0o700,
  });
  const entry = { url: `${site.url}/mcp?token=in-the-query`, headers: { Authorization: `Bearer ${key}` } };
  writeHome(w, "state/config.json", {
    agents: { once: { extends: "codex-cli", command, mcpServers: { site: entry } } },
  });
  return site;
}

test.for([[[]], [["--sandbox"]]])(
  "codex-cli calls a server whose URL is not in its arguments, with %j",
  async ([flags], { w }) => {
    const site = await withSite(w);
    const { error } = await w.json("run", "once", "look it up", "--approve", "all", ...flags);
    expect([error, site.calls]).toEqual([undefined, 1]);
    const given = readFileSync(w.path("arguments"), "utf8");
    expect(given).toContain("mcp_servers.site.command");
    expect([site.url, "in-the-query", KEY].filter((secret) => given.includes(secret))).toEqual([]);
  },
);

test("codex-cli goes on without a server that refuses it, whose URL is told to nobody", async ({ w }) => {
  const site = await withSite(w, { key: "another-key" });
  const { ok, data } = await w.json("run", "once", "hello");
  expect([ok, site.listed]).toEqual([true, false]);
  expect(JSON.stringify(await eventsOf(w, data.id))).not.toContain("in-the-query");
});

test("codex-cli gets a server whose name its own config has too", async ({ w }) => {
  const site = await withSite(w, {
    codexSettings: 'mcp_servers.site = { url = "http://127.0.0.1/", enabled = false }\n',
  });
  expect([(await w.json("run", "once", "hello")).error, site.listed]).toEqual([undefined, true]);
});
