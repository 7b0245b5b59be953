import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { createOrchestrator } from "../../src/index.ts";
import { script, scriptedAgent, VirtualClock } from "../../src/testing/index.ts";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

const read = (file) => readFileSync(join(ROOT, file), "utf8");

test("the scripted agent runs a tree, and an hour passes at once", async () => {
  const clock = new VirtualClock();
  await using agents = await createOrchestrator({
    agents: { fake: scriptedAgent },
    clock,
    limits: { stallTimeout: "2h" },
    onApproval: () => "allow",
  });
  const inner = script({ ask: "make" }, { cost: "0.5" });
  const job = await agents.run({
    agent: "fake",
    prompt: script({ delegate: "fake", prompt: inner }, { delegate: "nobody", prompt: "hi" }, { hang: true }),
  });
  await clock.advance("59m59s");
  expect(await agents.result(job.id)).toMatchObject({
    status: "running",
    reply: "allowedagent.unknown",
    usage: { total: { cost: [{ amount: "0.5" }] } },
  });
  await clock.advance("1s");
  expect(await job.wait()).toMatchObject({ status: "timeout", endedAt: "1970-01-01T01:00:00.000Z" });
});

test("closing does not wait for a clock that stands still", async () => {
  const agents = await createOrchestrator({ agents: { deaf: () => new Promise(() => {}) }, clock: new VirtualClock() });
  const job = await agents.run({ agent: "deaf", prompt: "hi" });
  await agents.close();
  await expect(job.wait()).rejects.toMatchObject({ code: "daemon.lost" });
});

test("simulate reports its runs, and draws a bar only on a terminal", async ({ w }) => {
  expect(await w.json("simulate", "--seed", "1", "--runs", "5")).toMatchObject({
    code: 0,
    stderr: "",
    data: { runs: 5, steps: expect.any(Number), violations: [] },
  });
  expect((await w.start(["simulate", "--runs", "5", "--seed", "1"], { terminal: true }).done).stdout).toMatch(
    /\[#+·+\] 1\/5.*no violation/s,
  );
  expect(await w.processes()).toEqual([]);
});

test("machines/README.md is what `npm run draw` prints", async ({ w }) => {
  expect((await w.start([], { program: [process.execPath, join(ROOT, "scripts/draw-machines.js")] }).done).stdout).toBe(
    read("machines/README.md"),
  );
});
