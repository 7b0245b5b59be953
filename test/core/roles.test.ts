import { symlinkSync } from "node:fs";
import { describe, expect } from "vitest";
import { recognise } from "../../adapters/agents/presets/recognise.ts";
import { test } from "../support/in-process.ts";
import { delegate } from "../support/test.ts";

const described = async (w, name) => (await w.json("agents", "describe", name)).data;

describe("a preset is recognised", () => {
  test.for([
    ["claude-agent-acp", "claude"],
    ["/opt/tools/codex-acp --verbose", "codex"],
    [String.raw`C:\tools\claude-agent-acp.CMD`, "claude"],
    ["npx -y @agentclientprotocol/claude-agent-acp@latest", "claude"],
    ["env DEBUG=1 codex-acp", "codex"],
    ["node /x/node_modules/@agentclientprotocol/codex-acp/dist/index.js", "codex"],
    ["my-agent --like claude-agent-acp", undefined],
    ["npx @agentclientprotocol/claude-agent-acp-fork", undefined],
  ])("in %s as %s", ([line, name]) => expect(recognise(line.split(" "), "acp", undefined)?.name).toBe(name));

  test("through a link of another name", ({ w }) => {
    symlinkSync(w.write("codex-acp"), w.path("mine"));
    expect(recognise([w.path("mine")], "acp", undefined)?.name).toBe("codex");
  });

  test("only in its own protocol", () => expect(recognise(["claude-agent-acp"], "cli", "text")).toBeUndefined());
});

describe("a role", () => {
  test("has the settings of what it extends, under its own", async ({ w }) => {
    w.configure({
      agents: {
        careful: { extends: "fake", approve: "reads", env: { A: "careful", B: "careful" } },
        eager: { extends: "careful", approve: "all", env: { B: "eager" } },
      },
    });
    expect((await w.run("run", "eager", [{ env: ["A", "B"] }])).stdout).toBe('{"A":"careful","B":"eager"}\n');
    expect(await described(w, "eager")).toMatchObject({ extends: "careful", approve: "reads" });
  });

  test("keeps to its ceiling under any flag, as do those that it starts", async ({ w }) => {
    w.configure({ agents: { reviewer: { extends: "fake", approve: "reads" } } });
    const { data } = await w.json(
      "run",
      "reviewer",
      [{ ask: "make" }, delegate([{ ask: "make" }])],
      "--approve",
      "all",
    );
    expect(data.denied).toBe(2);
    expect((await w.json("send", "reviewer-1", [{ ask: "make" }], "--approve", "all")).data.denied).toBe(1);
  });

  test.for([
    [{ a: { extends: "cluade" } }, 'there is no agent "cluade". Did you mean "claude"?'],
    [{ a: { extends: "b" }, b: { extends: "a" } }, "goes in a circle: a → b → a"],
    [{ a: { extends: "claude", protocol: "scv" } }, 'claude speaks acp, so leave "protocol" out'],
  ])("that cannot be made is refused with the cause (%#)", async ([agents, message], { w }) => {
    w.configure({ agents });
    expect(await w.json("agents", "list")).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining(message) },
    });
  });
});

test("describe claims that the mode governs an agent only if agentctl makes it ask", async ({ w }) => {
  w.configure({ agents: { mine: { command: "npx", args: ["@agentclientprotocol/claude-agent-acp"] } } });
  expect((await w.run("agents", "describe", "mine")).stdout).toContain("the mode governs it");
  expect((await w.run("agents", "describe", "fake")).stdout).toContain("agentctl does not make it ask");
  expect((await w.run("doctor")).stdout).not.toMatch(/fake.*the mode governs it/);
});
