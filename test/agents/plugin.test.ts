import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { BIN, ROOT } from "../support/workspace.js";
import { withRealAgents, writeHome } from "./setup.ts";

const CLAUDE = join(
  ROOT,
  `fixtures/real-agents/node_modules/@anthropic-ai/claude-agent-sdk-${process.platform}-${process.arch}/claude`,
);
const HOSTS = {
  claude: {
    server: "plugin_agentctl_agentctl",
    args: ["-p", "hand it over", "--allowedTools", "mcp__plugin_agentctl_agentctl"],
  },
  codex: { server: "agentctl", args: ["exec", "--dangerously-bypass-approvals-and-sandbox", "hand it over"] },
};
const SKILL = "- agentctl:delegate:";

/** Installs the plugin as `setup` says, in an agent whose model makes one call of the plugin's server. */
async function withPlugin(w, name, tool, input) {
  const results = [];
  const model = await withRealAgents(w, {
    "hand it over": [{ server: HOSTS[name].server, tool, input }, (result) => (results.push(result), { say: "Done." })],
  });
  const settings = readFileSync(join(w.folder, ".codex/config.toml"), "utf8");
  writeHome(w, ".codex/config.toml", settings.replace("plugins = false", "plugins = true"));
  symlinkSync(CLAUDE, join(w.folder, "bin/claude"));
  symlinkSync(BIN, join(w.folder, "bin/agentctl"));
  const line = (await w.run("setup", `${name}-plugin`)).stdout;
  const added = await w.start([], { program: ["sh", "-c", line], input: "" }).done;
  expect(added.code, added.stdout + added.stderr).toBe(0);
  return { model, results };
}

test.for(Object.keys(HOSTS))("%s loads the plugin, lists its skill and delegates", async (name, { w }) => {
  repository(w.cwd, { a: "a\n" });
  const { model, results } = await withPlugin(w, name, "agent", { agent: "fake", prompt: "an echo" });
  w.configure();
  const { code, stderr } = await w.start(HOSTS[name].args, { program: [name], input: "" }).done;
  expect([code, ...results], stderr).toEqual([0, expect.stringMatching(/completed.*an echo/s)]);
  expect(JSON.stringify(model.requests)).toContain(SKILL);
});

test.for(Object.keys(HOSTS))("%s under agentctl is held to its depth through the plugin", async (name, { w }) => {
  repository(w.cwd, { a: "a\n" });
  const { model, results } = await withPlugin(w, name, "agent", { agent: "fake", prompt: "an echo" });
  const conversationsAt = async (maxDepth) => {
    w.configure({ limits: { maxDepth } });
    expect((await w.json("run", name, "hand it over", "--approve", "all")).data.reply).toBe("Done.");
    return (await w.json("ps", "--all")).data.conversations.map(({ id }) => id).sort();
  };
  expect(await conversationsAt(1)).toEqual([`${name}-1`]);
  expect(JSON.stringify(model.requests)).toContain(SKILL);
  expect(results[0]).toMatch(/No such tool|unsupported call/);
  expect(await conversationsAt(2)).toEqual([`${name}-1`, `${name}-2`, "fake-1"]);
  expect(results.at(-1)).toContain('"depth":2');
});
