import { join } from "node:path";
import { expect } from "vitest";
import { delegate, test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

const example = (w, name, ...args) => w.start(args, { program: [process.execPath, join(ROOT, "examples", name)] }).done;
const replying = (w, replies) => w.agent({ replies });

test("review merges the reviews that came back", async ({ w }) => {
  const agents = {
    a: replying(w, { Review: [{ say: "A leak" }] }),
    b: replying(w, { Review: [{ say: "A race" }] }),
    c: replying(w, { Review: [{ fail: "No" }] }),
  };
  w.configure({ agents });
  expect(await example(w, "review.ts", "c", "a", "b")).toEqual({
    code: 0,
    stdout: expect.stringMatching(/^Merge.*## a\nA leak\n\n## b\nA race\n$/s),
    stderr: "c: c failed: No\n",
  });
});

test.for([
  [[], 0, "Round 1: no faults\n"],
  [["Slow"], 1, "Round 1: Slow\nRound 2: Slow\nRound 3: Slow\n"],
])("build-and-review goes on while the faults are %j", async ([faults, code, stdout], { w }) => {
  w.configure({ agents: { critic: replying(w, { Review: [{ say: JSON.stringify({ faults }) }] }) } });
  expect(await example(w, "build-and-review.ts", "fake", "critic", "Build it")).toEqual({ code, stdout, stderr: "" });
});

test("gate counts commands across the tree", async ({ w }) => {
  const asks = Array.from({ length: 3 }, () => ({ ask: "make" }));
  const { stdout, stderr } = await example(w, "gate.ts", "fake", [
    ...asks,
    delegate([...asks, { ask: { kind: "edit", title: "Edit" } }]),
  ]);
  expect([stdout, stderr.match(/^allowed/gm).length]).toEqual(["completed, with 2 denied\n", 5]);
});

test("adapter runs commands, and leaves no process after a timeout", async ({ w }) => {
  expect((await example(w, "adapter.ts", "echo hello", "exit 3", "sleep 600")).stdout).toBe(
    "completed: hello\nfailed: \ntimeout: \n",
  );
  expect(await w.processes()).toEqual([]);
});
