import { chmodSync, lstatSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { hasBubblewrap } from "../support/sandbox.ts";
import { delegate } from "../support/test.ts";

const configOf = (w) => join(w.home, "config.json");
const putOnPath = (w, name, script) =>
  writeFileSync(join(w.folder, "bin", name), `#!/bin/sh\n${script}\n`, { mode: 0o700 });
const statuses = ({ data }) => Object.fromEntries(data.checks.map(({ name, status }) => [name, status]));

describe("agents", () => {
  test("list has what is installed or configured, and catalog every preset; neither shows a secret or starts a daemon", async ({
    w,
  }) => {
    w.useRealProcesses();
    w.configure({ agents: { gone: { command: "nowhere", env: { KEY: "secret" } } } });
    putOnPath(w, "devin", "");
    const { data } = await w.json("agents", "list");
    expect(data.agents).toMatchObject([
      { name: "devin", asks: false, args: ["acp"] },
      { name: "fake", installed: true },
      { name: "gone", installed: false },
    ]);
    expect(JSON.stringify(data)).not.toContain("secret");
    expect((await w.run("agents", "catalog")).stdout).toMatch(
      /^codex +2\.14\.1 +no +codex-acp$[^]*^junie +untested +no +junie --acp=true$/m,
    );
    expect((await w.run("agents", "describe", "codex")).stdout).toContain("install it with: npm install -g");
    expect(await w.processes()).toEqual([]);
  });

  test("add and remove keep the config's comments, its line endings and its link", async ({ w }) => {
    w.useRealProcesses();
    const original =
      '// top\r\n{\r\n  "agents": {\r\n    // about a\r\n    "a": { "command": "x" }, // after a\r\n    "b": { "command": "y" } // after b\r\n  }\r\n}\r\n';
    renameSync(configOf(w), w.path("old"));
    symlinkSync(w.write("dotfiles.json", original), configOf(w));
    w.write("loud.sh", "tr a-z A-Z");
    w.write("sub/file");
    expect((await w.run("agents", "add", "loud", "--protocol", "cli", "--", "sh", "-e", "loud.sh")).code).toBe(0);
    expect((await w.run("-C", "sub", "run", "loud", "hi")).stdout).toBe("HI\n");
    expect(readFileSync(configOf(w), "utf8")).not.toMatch(/[^\r]\n/);
    for (const name of ["loud", "b", "a"]) expect((await w.run("agents", "remove", name)).code).toBe(0);
    expect(readFileSync(configOf(w), "utf8").match(/\/\/ .*/g)).toEqual([
      "// top",
      "// about a",
      "// after a",
      "// after b",
    ]);
    expect([lstatSync(configOf(w)).isSymbolicLink(), (await w.json("agents", "list")).data.agents]).toEqual([true, []]);
  });

  test("add creates a config where there is none", async ({ w }) => {
    w.useRealProcesses();
    w.env.AGENTCTL_HOME = join(w.folder, "new");
    await w.run("agents", "add", "echo", "--protocol", "cli", "--format", "text", "--", "cat");
    expect((await w.run("run", "echo", "hi")).stdout).toBe("hi\n");
  });

  test.for([
    [["add", "fake", "--protocol", "acp", "--", "x"], "already has"],
    [["add", "x", "--", "x"], "--protocol acp, scv, cli, remote or temporal"],
    [["add", "x", "--protocol", "http", "--", "x"], "must be acp, scv, cli, remote or temporal"],
    [["add", "x", "--protocol", "acp", "--format", "text", "--", "x"], 'only for "protocol": "cli"'],
    [["add", "a,b", "--protocol", "acp", "--", "x"], "must be a letter"],
    [["add", "x", "--protocol", "acp"], "COMMAND is missing"],
    [["remove", "codex"], "A preset cannot be removed"],
    [["describe", "codx"], 'Did you mean "codex"?'],
    [["install", "fake"], "no recipe"],
  ])("%j is refused, and the config stays as it was", async ([args, advice], { w }) => {
    const before = readFileSync(configOf(w), "utf8");
    expect(await w.json("agents", ...args)).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining(advice) },
    });
    expect(readFileSync(configOf(w), "utf8")).toBe(before);
  });

  test("cannot be changed from inside a tree", async ({ w }) => {
    const commands = [
      ["add", "x", "x", "--protocol", "cli"],
      ["remove", "fake"],
      ["install", "codex", "--yes"],
      ["test", "fake"],
    ];
    putOnPath(w, "npm", "exit 9");
    expect(
      (
        await w.json(
          "run",
          "fake",
          commands.map((args) => ({ cli: ["agents", ...args] })),
        )
      ).data.reply,
    ).toBe("3 access.denied;".repeat(4));
  });

  test("install shows its plan, and runs it only with --yes", async ({ w }) => {
    w.useRealProcesses();
    putOnPath(w, "npm", 'echo "$@" > ran');
    expect([(await w.run("agents", "install", "qwen")).stdout, w.has("ran")]).toEqual([
      expect.stringContaining("npm install -g @qwen-code/qwen-code"),
      false,
    ]);
    expect((await w.run("agents", "install", "qwen", "--yes")).code).toBe(0);
    expect(readFileSync(w.path("ran"), "utf8")).toBe("install -g @qwen-code/qwen-code@0.24.4\n");
    putOnPath(w, "npm", "exit 7");
    expect(await w.run("agents", "install", "qwen", "--yes")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("failed (7)"),
    });
  });

  test("a failure for sign-in, quota or absence names the others, and nothing is sent again", async ({ w }) => {
    w.configure({ agents: { other: w.agent() } });
    for (const step of [{ fail: "Authentication required", code: -32000 }, { fail: "You exceeded your quota" }]) {
      expect((await w.json("run", "fake", [step])).error.message).toMatch(
        /\nOther agents that are installed: other\.$/,
      );
    }
    expect((await w.json("run", "codex", "hi")).error.message).toContain("installed: fake, other.");
    expect((await w.json("run", "fake", [{ fail: "A bug" }])).error.message).not.toContain("Other agents");
    expect(w.received("session/prompt")).toHaveLength(3);
  });

  test("get the model, effort, system prompt and MCP servers of their config", async ({ w }) => {
    const mcpServers = { docs: { command: "~/server", env: { KEY: "k" } } };
    w.configure({
      agents: { tuned: w.agent({}, { model: "large", effort: "high", systemPrompt: "Be brief.", mcpServers }) },
    });
    await w.run("run", "fake", [
      delegate("one", { agent: "tuned" }),
      { tool: "agent", session: "tuned-1", prompt: "two" },
    ]);
    expect(w.log("tool").map(({ result }) => result.reply)).toEqual(["Be brief.\none", "two"]);
    expect(w.received("session/set_config_option").map(({ params }) => params.value)).toEqual(["large", "high"]);
    expect(w.received("session/new")[1].params.mcpServers[1]).toEqual({
      name: "docs",
      command: `${w.folder}/server`,
      args: [],
      env: [{ name: "KEY", value: "k" }],
    });
  });
});

describe("agents test", () => {
  const replies = (write, count) => ({ Create: write, Count: count });

  test("passes an agent that behaves, with a line for each check", async ({ w }) => {
    w.useRealProcesses();
    w.configure({
      agents: { fake: w.agent({ replies: replies([{ ask: "touch" }], [{ say: "1" }, { hang: true }]) }) },
    });
    const { code, stdout } = await w.run("agents", "test", "fake");
    expect([code, stdout]).toEqual([0, expect.stringMatching(/^(pass {2}.*\n){9}9 passed, 0 failed, 0 skipped\n$/)]);
    expect(await w.processes()).toEqual([]);
  });

  test("finds each way in which one does not", async ({ w }) => {
    w.useRealDaemon();
    const options = {
      stubborn: true,
      resumed: "forgets",
      replies: replies([{ touch: "agentctl-test.txt" }], [{ deaf: true }, { say: "1" }, { hang: true }]),
    };
    w.configure({ agents: { fake: w.agent(options) } });
    const result = await w.json("agents", "test", "fake");
    expect(result).toMatchObject({ code: 1, error: { code: "check.failed" } });
    expect(statuses(result)).toMatchObject({
      handshake: "passed",
      approval: "failed",
      cancel: "failed",
      resume: "failed",
      "clean exit": "failed",
    });
  });

  test("skips what it cannot try", async ({ w }) => {
    w.useRealDaemon();
    w.configure({ agents: { fake: w.agent({ resume: false }), out: w.agent({ start: "sign-in" }) } });
    expect(statuses(await w.json("agents", "test", "fake"))).toMatchObject({
      approval: "skipped",
      resume: "skipped",
      "clean exit": "passed",
    });
    expect((await w.run("agents", "test", "out")).stdout).toMatch(
      /FAIL {2}handshake: out is not signed in[^]*1 passed, 1 failed, 7 skipped\n$/,
    );
    expect((await w.run("agents", "test", "codex")).stdout).toMatch(
      /fix: npm install[^]*0 passed, 1 failed, 8 skipped\n$/,
    );
  });
});

describe("doctor", () => {
  test("passes a sound set-up, and starts nothing", async ({ w }) => {
    w.useRealProcesses();
    expect(await w.run("doctor")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining(`${hasBubblewrap ? 7 : 6} passed, 0 failed`),
    });
    expect(await w.processes()).toEqual([]);
    await w.run("run", "fake", "hi");
    expect((await w.run("doctor")).stdout).toMatch(/daemon: running, pid[^]*journal: .*format 4/);
  });

  test("gives the fix for each fault", async ({ w }) => {
    w.useRealDaemon();
    const faults = async () => (await w.json("doctor")).data.checks.filter(({ status }) => status === "failed");
    w.configure({ agents: { fake: undefined } });
    expect(await faults()).toMatchObject([{ name: "agents", fix: expect.stringContaining("agents install") }]);
    w.configure({ agents: { codex: {} } });
    writeFileSync(join(w.home, "journal.db"), "junk".repeat(2000), { mode: 0o600 });
    expect(await faults()).toMatchObject([
      { name: "journal", detail: expect.stringContaining("move it") },
      { name: "agent codex", fix: expect.stringContaining("npm install") },
    ]);
    w.configure({ aprove: "ask" });
    chmodSync(join(w.home, "journal.db"), 0o644);
    expect(await faults()).toMatchObject([
      { name: "config", detail: expect.stringContaining('"approve"?') },
      { name: "journal", fix: expect.stringContaining("chmod 600") },
    ]);
  });
});
