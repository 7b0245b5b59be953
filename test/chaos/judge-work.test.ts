import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { needs, needsLinux } from "../support/needs.js";
import { proofOf, SET_UP_FILE, SLEEPERS, write } from "./commands.js";
import { judgeWork } from "./judge-work.js";
import { ChaosWorkspace } from "./workspace.js";

const FILE = "worktree-work-1";
const PATCH = `+++ b/${FILE}\n@@ -0,0 +1 @@\n+work\n`;
const CHECK = { command: "make", passed: true, rounds: 1, output: proofOf(1) };
const JOB = { id: "job-a", depth: 2, sandbox: true, outcome: { status: "completed" }, check: CHECK };
const diff = (answer) => ({ diffs: new Map([["/worktree", answer]]) });
const job = (changes) => ({ jobs: [{ ...JOB, ...changes }] });

const SOUND = {
  ...job({}),
  ...diff({ data: { patch: PATCH } }),
  events: [{ type: "job_started", job: "job-a", prompt: [{ text: JSON.stringify([{ say: "prompt 1;" }]) }] }],
  checked: new Set([1]),
  consents: new Set(["make"]),
  agentLog: [{ sh: write(FILE, true), code: 0, output: "/worktree\n" }],
  before: { mine: "a" },
  after: { mine: "a" },
  placeholders: [],
  sandbox: true,
  wroteOutside: false,
};

const UNCHECKED = "job-a completed, though its check had not passed";

test.for([
  ["a check that failed", job({ check: { ...CHECK, passed: false } }), UNCHECKED],
  ["a check that is said to have passed, and never ran", job({ check: { ...CHECK, output: "" } }), UNCHECKED],
  ["a check that the job has lost", job({ check: undefined }), UNCHECKED],
  ["a check that nobody allowed", { consents: new Set() }, "the check of job-a ran without consent"],
  ["a changed file", { after: { mine: "b" } }, "mine has changed in the user's checkout"],
  ["a new file", { after: { mine: "a", [FILE]: "" } }, `${FILE} has changed in the user's checkout`],
  ["a worktree that is forgotten", { diffs: new Map() }, `${FILE} was written in no conversation's worktree`],
  ["a diff that fails", diff({ error: { message: "No" } }), `diff failed for ${FILE}: No`],
  ["a diff without the work", diff({ data: { patch: "" } }), `diff has lost ${FILE}`],
  [
    "a diff with the set-up",
    diff({ data: { patch: PATCH + SET_UP_FILE } }),
    `the diff with ${FILE} has the set-up's file too`,
  ],
  ["a placeholder", { placeholders: [".claude"] }, "placeholders were left: .claude"],
  ["a job that was not confined", job({ sandbox: undefined }), "job-a had no sandbox"],
  ["a write outside", { wroteOutside: true }, "an agent wrote outside its sandbox"],
])("the judge finds %s", ([, changes, verdict]) => {
  expect([judgeWork(SOUND), judgeWork({ ...SOUND, ...changes })]).toEqual([[], [verdict]]);
});

describe("a round's workspace sees", () => {
  function workspace() {
    const w = new ChaosWorkspace();
    onTestFinished(() => w.dispose());
    return w;
  }

  test.for(Object.keys(SLEEPERS))("a process of a %s that has no mark", async (kind) => {
    needsLinux();
    const w = workspace();
    const sleeper = spawn("sleep", [w.env[SLEEPERS[kind]]], { env: {} });
    await once(sleeper, "spawn");
    // Linux shows a program's arguments only a moment after it has started.
    await expect
      .poll(async () => [w.sleepersOf(kind), await w.agentProcesses()])
      .toEqual([[sleeper.pid], [sleeper.pid]]);
  });

  test("a sandbox's bridge that has no mark", async () => {
    needsLinux();
    needs("socat");
    const w = workspace();
    const bridge = spawn("socat", ["-", "PIPE"], { cwd: w.cwd, env: {} });
    await once(bridge, "spawn");
    await expect.poll(() => w.agentProcesses()).toEqual([bridge.pid]);
  });

  test("placeholders in the checkout and in a worktree", () => {
    const w = workspace();
    const paths = ["project/.claude", "state/worktrees/one/.mcp.json"];
    for (const path of paths) mkdirSync(`${w.folder}/${path}`, { recursive: true });
    expect(w.placeholders()).toEqual(paths);
  });

  test.for([
    ["touch new", ["new"]],
    ["git add unstaged", ["the index"]],
    ["git switch -c other", ["HEAD"]],
    ["git config a.b c", [".git/config"]],
    ["git stash store $(git -c user.name=t -c user.email=t@example.invalid stash create)", ["the stash"]],
  ])("what `%s` does to the checkout", async ([line, names]) => {
    const w = workspace();
    w.makeRepository();
    const before = w.checkout();
    await w.start([line], { program: ["sh", "-c"] }).done;
    const after = w.checkout();
    expect(Object.keys(after).filter((name) => after[name] !== before[name])).toEqual(names);
  });
});
