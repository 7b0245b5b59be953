import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/in-process.ts";

const standIn = (w, preset) => w.configure({ agents: { it: w.agent({}, { extends: preset }) } });

test("an agent that cannot be kept from a repository's MCP servers is refused under reads", async ({ w }) => {
  standIn(w, "kimi");
  mkdirSync(w.path(".kimi-code"));
  expect((await w.json("run", "it", "hello", "--approve", "reads")).ok).toBe(true);
  w.write(".mcp.json", "{}");
  const { error } = await w.json("run", "it", "hello", "--approve", "reads");
  expect(error.message).toMatch(/\.mcp\.json names.*the mode is "reads"/);
  expect(w.received("initialize")).toHaveLength(1);
  expect((await w.json("run", "it", "hello")).ok).toBe(true);
});

test("a file of marks that cannot be parsed trusts no folder", async ({ w }) => {
  standIn(w, "claude");
  mkdirSync(join(w.folder, ".gemini"));
  writeFileSync(join(w.folder, ".gemini/trustedFolders.json"), '{"/": DO_NOT');
  const { stderr } = await w.run("run", "it", "hello", "--approve", "all");
  expect(stderr).toContain("trustedFolders.json cannot be parsed");
  expect(w.received("session/new")[0].params._meta.claudeCode.options.settingSources).toEqual(["user"]);
});

test("instructions that are a link out of the project are not given", async ({ w }) => {
  standIn(w, "claude");
  writeFileSync(join(w.folder, "private"), "private words");
  symlinkSync(join(w.folder, "private"), w.path("CLAUDE.md"));
  w.write("CLAUDE.local.md", "public words");
  await w.run("run", "it", "hello", "--approve", "reads");
  const sent = JSON.stringify([w.received("session/new"), w.received("session/prompt")]);
  expect([sent.includes("public words"), sent.includes("private words")]).toEqual([true, false]);
});

test.for([
  ["claude", ["--approve", "reads"]],
  ["codex", ["--approve", "none"]],
  ["gemini", ["--approve", "reads"]],
  ["claude", []],
])("%s is started again, once, when its folder loses its trust, with %j", async ([preset, flags], { w }) => {
  standIn(w, preset);
  await w.run("run", "it", "hello", "--approve", "edits", "--name", "talk");
  await w.run("send", "talk", "hello");
  expect(w.received("initialize")).toHaveLength(1);
  if (flags.length === 0) {
    mkdirSync(join(w.folder, ".gemini"));
    writeFileSync(join(w.folder, ".gemini/trustedFolders.json"), JSON.stringify({ [w.cwd]: "DO_NOT_TRUST" }));
  }
  expect((await w.json("send", "talk", "hello", ...flags)).ok).toBe(true);
  await w.run("send", "talk", "hello", ...flags);
  expect(w.received("initialize")).toHaveLength(2);
});

test("a tighter turn is refused to a live agent that has loaded a repository's MCP servers", async ({ w }) => {
  standIn(w, "kimi");
  w.write(".mcp.json", "{}");
  await w.run("run", "it", "hello", "--name", "talk");
  const { error } = await w.json("send", "talk", "hello", "--approve", "reads");
  expect([error.message, w.received("session/prompt").length]).toEqual([expect.stringContaining(".mcp.json names"), 1]);
});

test.for([
  ["copilot", ".github/lsp.json"],
  ["devin", ".cursor/mcp.json"],
  ["grok", ".envrc"],
  ["pi", ".pi/mcp.json"],
])("%s is not started under reads where there is %s", async ([preset, file], { w }) => {
  standIn(w, preset);
  w.write(file, "{}");
  expect((await w.json("run", "it", "hello", "--approve", "reads")).error.message).toContain(`${file} names`);
});
