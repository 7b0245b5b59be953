import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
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
const NO_TOOL = /No such tool|unsupported call/;
const SKILL = "- agentctl:delegate:";

/** Installs the plugin as `setup` says, in an agent whose model makes one call of the plugin's server. */
async function withPlugin(w, name, tool, input) {
  const results = [];
  const call = { server: HOSTS[name].server, tool, input };
  const end = (result) => (results.push(result), { say: "Done." });
  // Claude may begin its turn before a plugin's server has started.
  const untilItIsThere = (result) => (NO_TOOL.test(result) ? setTimeout(300, call) : end(result));
  const model = await withRealAgents(w, {
    "hand it over": [call, ...Array(200).fill(untilItIsThere)],
    "try it once": [call, end],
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

test.for(Object.keys(HOSTS))("%s loads the plugin, lists its skill and starts a plan", async (name, { w }) => {
  const git = repository(w.cwd, { a: "a\n" });
  writeHome(w, ".gitconfig", "[user]\nname = test\nemail = test@example.invalid\n");
  const plan = {
    text: "- [ ] First\n- [ ] Second",
    agent: "writer",
    check: "test -e a",
    branch: "night",
    no_sandbox: true,
  };
  const { model, results } = await withPlugin(w, name, "agent_plan", plan);
  const writer = { protocol: "cli", command: "sh", args: ["-c", 'cat > "task-$AGENTCTL_TASK"'] };
  w.configure({ approve: "all", agents: { writer } });
  const { code, stderr } = await w.start(HOSTS[name].args, { program: [name], input: "" }).done;
  expect([code, ...results], stderr).toEqual([0, expect.stringContaining('"branch":"night"')]);
  expect(JSON.stringify(model.requests)).toContain(SKILL);
  // The call may return before the plan has ended.
  await w.run("wait", /"id":"(plan-\w+)"/.exec(results[0])[1]);
  expect(git(["log", "--format=%s", "main..night"])).toBe("Second\nFirst");
});

test.for(Object.keys(HOSTS))("%s under agentctl is held to its depth through the plugin", async (name, { w }) => {
  repository(w.cwd, { a: "a\n" });
  const { model, results } = await withPlugin(w, name, "agent", { agent: "fake", prompt: "an echo" });
  const conversationsAt = async (maxDepth, prompt) => {
    w.configure({ limits: { maxDepth } });
    expect((await w.json("run", name, prompt, "--approve", "all")).data.reply).toBe("Done.");
    return (await w.json("ps", "--all")).data.conversations.map(({ id }) => id).sort();
  };
  expect(await conversationsAt(1, "try it once")).toEqual([`${name}-1`]);
  expect(JSON.stringify(model.requests)).toContain(SKILL);
  expect(results[0]).toMatch(NO_TOOL);
  expect(await conversationsAt(2, "hand it over")).toEqual([`${name}-1`, `${name}-2`, "fake-1"]);
  expect(results.at(-1)).toContain('"depth":2');
});
