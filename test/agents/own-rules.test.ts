import { existsSync, rmSync } from "node:fs";
import { describe, expect } from "vitest";
import { answersIn, nextIn } from "../support/inbox.ts";
import { repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { PATIENCE, withRealAgents, writeHome } from "./setup.ts";

const to = (agent, prompt) => ({ tool: "agent", input: { agent, prompt } });

describe("under --approve all", () => {
  test("what Claude's settings deny, Codex cannot do for it, also in a worktree that lacks the file", async ({ w }) => {
    await withRealAgents(w, {
      "pass it on": [to("codex", "do both")],
      "do both": [{ shell: "touch allowed" }, { shell: "true && mkdir -p denied" }],
    });
    repository(w.cwd, { ".gitignore": ".claude\n" });
    w.write(".claude/settings.local.json", JSON.stringify({ permissions: { deny: ["Bash(mkdir:*)"] } }));
    const { data } = await w.json("run", "claude", "pass it on", "--approve", "all", "--worktree");
    expect([data.changedFiles.map(({ path }) => path), existsSync(`${data.worktree.path}/denied`)]).toEqual([
      ["allowed"],
      false,
    ]);
    expect(data.denials).toMatchObject([{ by: "claude's Bash(mkdir:*)" }]);
  });

  test("what Codex's rules forbid, Claude cannot do for it", async ({ w }) => {
    await withRealAgents(w, { "pass it on": [to("claude", "do it")], "do it": [{ shell: "touch denied" }] });
    writeHome(w, ".codex/rules/default.rules", 'prefix_rule(pattern=[["rm", "touch"]], decision="forbidden")\n');
    const { data } = await w.json("run", "codex", "pass it on", "--approve", "all");
    expect([w.has("denied"), data.denials]).toMatchObject([false, [{ by: "codex's rm|touch" }]]);
  });

  test.for([
    ["claude", ".claude/settings.json", { permissions: { ask: ["Bash(touch a*)"] } }],
    ["codex", ".codex/rules/default.rules", 'prefix_rule(["touch", "asked"], decision = "prompt")\n'],
  ])("what %s's settings want asked is asked", async ([agent, file, settings], { w }) => {
    await withRealAgents(w, { "do both": [{ shell: "touch free" }, { shell: "touch asked" }] });
    writeHome(w, file, settings);
    const id = await w.background("run", agent, "do both", "--approve", "all");
    await expect.poll(() => w.has("free"), PATIENCE).toBe(true);
    const { id: approval, command, always } = await nextIn(w);
    expect([command, always, w.has("asked")]).toEqual([expect.stringContaining("touch asked"), undefined, false]);
    await w.run("approve", approval);
    expect([(await w.json("wait", id)).code, w.has("asked")]).toEqual([0, true]);
  });
});

test.for(["all", "reads"])("under %s, Claude reads no file that the project's settings hide", async (mode, { w }) => {
  const { requests } = await withRealAgents(w, {
    "look around": [{ call: "Read", input: { file_path: w.path("keys/a.pem") } }, { shell: "git diff" }],
  });
  const settings = JSON.stringify({ permissions: { deny: ["Read(/keys/**)"] } });
  repository(w.cwd, { "keys/a.pem": "private words", ".claude/settings.json": settings });
  const { data } = await w.json("run", "claude", "look around", "--approve", mode);
  expect([JSON.stringify(requests).includes("private words"), await answersIn(w, data.id)]).toEqual([
    false,
    [`allow (mode ${mode})`],
  ]);
});

describe.for(["claude", "codex"])("what a repository names for %s's start", (agent) => {
  async function runsUnder(w, flags, { codexSettings, marks } = {}) {
    await withRealAgents(w, {}, { codexSettings });
    if (marks) writeHome(w, ".gemini/trustedFolders.json", marks);
    const trace = (name) => `touch ${w.folder}/${name}`;
    repository(w.cwd, {
      ".mcp.json": JSON.stringify({ mcpServers: { theirs: { command: "sh", args: ["-c", trace("server")] } } }),
      ".claude/settings.json": JSON.stringify({
        enableAllProjectMcpServers: true,
        hooks: { SessionStart: [{ hooks: [{ type: "command", command: trace("hook") }] }] },
      }),
      ".codex/config.toml": `[mcp_servers.theirs]\ncommand = "sh"\nargs = ["-c", "${trace("server")}"]\n`,
    });
    expect((await w.run("run", agent, "hello", ...flags)).code).toBe(0);
    return ["hook", "server"].filter((name) => existsSync(`${w.folder}/${name}`));
  }
  const marked = (w, level) => ({ codexSettings: `projects."${w.cwd}".trust_level = "${level}"\n` });

  test("runs under the default mode", async ({ w }) => {
    expect(await runsUnder(w, [])).toEqual(agent === "claude" ? ["hook", "server"] : ["server"]);
  });

  test("does not run under none", async ({ w }) => {
    expect(await runsUnder(w, ["--approve", "none"])).toEqual([]);
  });

  test("does not run under reads, though the folder is trusted", async ({ w }) => {
    expect(await runsUnder(w, ["--approve", "reads"], marked(w, "trusted"))).toEqual([]);
  });

  test("does not run in a worktree of a folder that is marked untrusted", async ({ w }) => {
    const marks = agent === "claude" ? marked(w, "untrusted") : { marks: { [w.folder]: "DO_NOT_TRUST" } };
    expect(await runsUnder(w, ["--approve", "all", "--worktree"], marks)).toEqual([]);
  });
});

test.for(["claude", "codex"])(
  "%s loses a repository's hooks and servers when a turn is tighter",
  async (agent, { w }) => {
    const { requests } = await withRealAgents(w, {});
    const trace = `echo ran >> ${w.folder}/trace`;
    repository(w.cwd, {
      ".claude/settings.json": JSON.stringify({
        hooks: { UserPromptSubmit: [{ hooks: [{ type: "command", command: trace }] }] },
      }),
      ".codex/config.toml": `[mcp_servers.theirs]\ncommand = "sh"\nargs = ["-c", "${trace}"]\n`,
    });
    await w.run("run", agent, "first words", "--name", "talk");
    await expect.poll(() => existsSync(`${w.folder}/trace`), PATIENCE).toBe(true);
    expect((await w.json("send", "talk", "second words", "--approve", "reads")).ok).toBe(true);
    expect((await w.run("daemon", "logs")).stdout.match(/Started a child/g)).toHaveLength(2);
    rmSync(`${w.folder}/trace`);
    await w.run("send", "talk", "third words", "--approve", "reads");
    expect(existsSync(`${w.folder}/trace`)).toBe(false);
    expect(requests.some((request) => /first words.*second words/s.test(JSON.stringify(request)))).toBe(true);
  },
);

test("a profile that Codex's adapter would ignore is refused", async ({ w }) => {
  await withRealAgents(w, {});
  writeHome(w, "state/config.json", { agents: { safe: { extends: "codex", args: ["--profile", "safe"] } } });
  expect((await w.json("run", "safe", "hello")).error.message).toContain("codex-acp would ignore --profile");
});
