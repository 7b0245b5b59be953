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
