import { expect } from "vitest";
import { mcpSite } from "../support/mcp-site.ts";
import { test } from "../support/test.ts";
import { eventsOf, PATIENCE, withRealAgents, writeHome } from "./setup.ts";

const KEY = "k3y-of-the-site";

/** Codex waits only a second for a server, so the task under test is not its first turn. */
async function withSite(w, agent, path, flags) {
  const site = await mcpSite(KEY);
  const lookup = { server: "site", tool: "lookup", input: {} };
  const model = await withRealAgents(w, { "look it up": [lookup, { shell: "ls" }, { say: "Found." }] });
  const entry = { url: site.url + path, headers: { Authorization: "Bearer ${SITE_KEY}" } };
  writeHome(w, "state/config.json", { agents: { [agent]: { mcpServers: { site: entry } } } });
  w.env.SITE_KEY = KEY;
  const hasTool = async () => {
    await w.json(...(model.requests.length === 0 ? ["run", agent] : ["send", `${agent}-1`]), "hello", ...flags);
    return site.listed;
  };
  await expect.poll(hasTool, PATIENCE).toBe(true);
  return site;
}

test.for([
  ["claude", "/mcp"],
  ["claude", "/sse"],
  ["codex", "/mcp"],
])("%s calls the server at %s with its header, once the call is allowed", async ([agent, path], { w }) => {
  const site = await withSite(w, agent, path, []);
  const id = await w.background("send", `${agent}-1`, "look it up");
  const pending = async () => (await w.json("approvals")).data.approvals;
  await expect.poll(pending, PATIENCE).toHaveLength(1);
  expect(site.calls).toBe(0);
  await w.run("approve", (await pending())[0].id);
  expect([(await w.json("wait", id)).data.reply, site.calls]).toEqual(["Found.", 1]);
  expect(JSON.stringify(await eventsOf(w, id))).toContain("looked up");
});

test.for(["claude", "codex"])("%s reaches the server of its entry from the sandbox", async (agent, { w }) => {
  const site = await withSite(w, agent, "/mcp", ["--sandbox", "--approve", "all"]);
  expect([(await w.json("send", `${agent}-1`, "look it up")).data.reply, site.calls]).toEqual(["Found.", 1]);
});
