import { expect } from "vitest";
import { COMMANDS, DAILY_COMMANDS, OTHER_COMMANDS } from "../../src/cli/commands/index.ts";
import { commandHelp, groupHelp, overview } from "../../src/cli/help.ts";
import { parse } from "../../src/cli/parse.ts";
import { test } from "../support/in-process.ts";

test.for([
  [["rnu", "fake", "hi"], 2, 'Did you mean "run"?'],
  [["daemon", "stauts"], 2, 'Did you mean "status"?'],
  [["run", "fake", "hi", "--backgruond"], 2, 'Did you mean "--background"?'],
  [["run", "cluade", "hi"], 2, 'Did you mean "claude"?'],
  [["run", "claude", "hi"], 2, "npm install -g @agentclientprotocol/claude-agent-acp"],
  [["run", "codex", "hi"], 2, "npm install -g @agentclientprotocol/codex-acp"],
  [["run"], 2, "AGENT is missing"],
  [["run", "fake"], 2, "The prompt is missing"],
  [["run", "fake", " "], 2, "The prompt is empty"],
  [["run", "fake", "- fix this"], 2, "Put -- before"],
  [["run", "fake", "--file", "nowhere.md"], 2, "Cannot read nowhere.md"],
  [["run", "fake", "hi", "--timeout"], 2, "--timeout needs a value"],
  [["run", "fake", "hi", "--timeout", "soon"], 2, "like 90s, 5m"],
  [["run", "fake", "hi", "--timeout", "25h"], 2, "above limits.maxTimeout"],
  [["run", "fake", "hi", "--approve", "yes"], 2, "none, reads, ask, edits, all"],
  [["run", "fake", "hi", "--budget", "1,50"], 2, "such as 2.50"],
  [["run", "fake", "hi", "--max-depth", "0"], 2, "at least 1"],
  [["run", "fake", "hi", "--name", "../x"], 2, "must be a letter"],
  [["run", "fake", "hi", "--background", "--no-daemon"], 2, "cannot go with --background"],
  [["-C", "nowhere", "ps"], 2, "nowhere is not a directory"],
  [["--config", "nowhere.json", "run", "fake", "hi"], 2, "nowhere.json: cannot be read"],
  [["send", "fake-9", "hi"], 2, 'no conversation "fake-9"'],
  [["result", "job-00"], 2, 'no job "job-00"'],
  [["approve", "00"], 2, 'no approval "00"'],
  [["ps", "everything"], 2, "one argument too many"],
  [["logs", "fake-1", "--follow"], 2, "Use --output jsonl"],
  [["gc"], 2, "--older-than 30d"],
])("%j is refused with the way out, and starts nothing", async ([args, code, advice], { w }) => {
  // Only a process of its own can really change its directory.
  if (args.includes("-C")) w.useRealProcesses();
  expect(await w.json(...args)).toMatchObject({ code, ok: false, error: { message: expect.stringContaining(advice) } });
  expect(w.log()).toEqual([]);
});

test("a prompt above 8 MiB is refused, and one of 8 MiB arrives", async ({ w }) => {
  const run = (bytes) => w.json("run", "fake", "--file", w.write("prompt", '[{"say":"read"}]'.padEnd(bytes)));
  expect(await run(8 * 2 ** 20 + 1)).toMatchObject({ code: 3, error: { code: "limit.size" } });
  expect((await run(8 * 2 ** 20)).data).toMatchObject({ conversation: "fake-1", reply: "read" });
});

test("help and the version need no daemon", async ({ w }) => {
  w.useRealProcesses();
  expect((await w.run()).stdout).toMatch(/Every day:\n {2}plan [^]*\n {2}run [^]*The supervisor +daemon/);
  expect((await w.run("daemon", "--help")).stdout).toContain("daemon status");
  expect((await w.run("help", "run")).stdout).toMatch(/--approve MODE[^]*Examples:\n {2}agentctl run claude/);
  expect((await w.run("--version")).stdout).toMatch(/^\d+\.\d+\.\d+\+[\da-f]{10}\n$/);
  expect(await w.processes()).toEqual([]);
});

test.for(COMMANDS)("the examples of $name parse as that command", ({ name, examples }) => {
  expect(examples.length).toBeGreaterThan(0);
  for (const example of examples) {
    const { command, problem } = parse(example.split("agentctl ")[1].match(/"[^"]*"|\S+/g), COMMANDS);
    expect([command.name, problem]).toEqual([name, undefined]);
  }
});

test("every page of help fits 80 columns", () => {
  const rows = [
    overview(DAILY_COMMANDS, OTHER_COMMANDS),
    groupHelp(COMMANDS.filter(({ name }) => name.includes(" "))),
    ...COMMANDS.map(commandHelp),
  ]
    .join("\n")
    .split("\n");
  expect(rows.filter((row) => row.length > 80)).toEqual([]);
});
