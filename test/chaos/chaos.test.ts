import { expect, test } from "vitest";
import { needs } from "../support/needs.js";
import { needsSandbox } from "../support/sandbox.ts";
import { judge } from "./judge.js";
import { plan } from "./plan.js";
import { round } from "./round.js";

const SEEDS = [1, 9, 12, 17, 21, 34];

test.each(SEEDS)("the promises hold in the round with seed %i", async (seed) => {
  needs("git", "setsid");
  const planned = plan(seed);
  if (planned.features.sandbox) needsSandbox();
  expect((await round(planned)).broken).toEqual([]);
});

test("those rounds have each feature, and lack each", () => {
  for (const feature of ["worktrees", "checks", "sandbox"])
    expect(new Set(SEEDS.map((seed) => plan(seed).features[feature]))).toEqual(new Set([true, false]));
});

test("the judge finds each kind of broken promise", () => {
  const prompt = (text) => ({ method: "session/prompt", params: { prompt: [{ text }] } });
  const ending = { type: "job_ended", job: "job-a", status: "failed" };
  const verdict = judge({
    jobs: [{ id: "job-a", status: "failed", settled: false }],
    events: [ending, ending],
    consents: new Set(["yes"]),
    printed: ['{"data":{"id":"job-b","status":"running"}}\n{"data":{"id":"job-a","status":"completed"}}\n{"cut'],
    agentLog: [
      prompt("go"),
      prompt("go"),
      prompt("[agentctl report]\njob-a\njob-a"),
      ...["yes", "no"].map((asked) => ({ asked, kind: "allow_once" })),
    ],
  });
  expect(verdict).toEqual([
    "job-b was acknowledged and is gone",
    "job-a was once completed",
    "job-a never settled",
    "job-a has not exactly one outcome",
    "a prompt ran twice: go",
    "job-a was reported twice",
    "no ran without consent",
  ]);
});
