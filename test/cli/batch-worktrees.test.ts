import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { test } from "../support/in-process.ts";
import { test as testWithHost } from "../support/pair.ts";
import { jsonLines, repository } from "../support/repo.ts";
import { lines } from "../support/test.ts";
import { BLOCKED, critic, ONE_REVIEW_FLAGS } from "../verdicts/setup.ts";

const batchOf = (w, ...jobs) => w.write("jobs.jsonl", jsonLines(...jobs.map((job) => ({ agent: "fake", ...job }))));
const run = (w, ...flags) => w.json("batch", "jobs.jsonl", "--approve", "all", ...flags);
const results = (w) => lines(readFileSync(w.path("jobs.results.jsonl"), "utf8"));
const apart = (w) => results(w).map(({ worktree }) => worktree !== undefined);
const touch = (name, cwd = "one") => ({ cwd, prompt: [{ touch: name }] });

test("lines that would write in one checkout at once get a worktree each, and no other line does", async ({ w }) => {
  for (const name of ["one", "other"]) repository(w.path(name), { "sub/file": "" });
  w.write("plain/file");
  const reader = { cwd: "other", prompt: "hi", approve: "reads" };
  const rest = [touch("c", "other"), reader, touch("d", "plain"), touch("e", "plain"), { repo: "one", prompt: "hi" }];
  batchOf(w, touch("a"), touch("b", "one/sub"), ...rest);
  expect((await run(w)).code).toBe(0);
  expect(apart(w)).toEqual([true, true, false, false, false, false, false]);
  const [first, second] = results(w);
  expect([join(first.worktree.path, "a"), join(second.worktree.path, "sub/b")].map(existsSync)).toEqual([true, true]);
  expect(["one/a", "one/sub/b", "other/c"].map((name) => w.has(name))).toEqual([false, false, true]);
  await w.run("apply", first.conversation);
  expect(w.has("one/a")).toBe(true);
});

test.for([[["--parallel", "1"]], [["--no-worktree"]]])(
  "with %s they work in place, in a rerun too",
  async ([flags], { w }) => {
    repository(w.path("one"), { file: "" });
    batchOf(w, touch("a"), { cwd: "one", prompt: [{ fail: "no" }] });
    await run(w, ...flags);
    await run(w, "--retry");
    expect([apart(w), results(w)[1].attempt, w.has("one/a")]).toEqual([[false, false], 2, true]);
  },
);

test("a rerun that starts one line gives it a worktree as the first run did", async ({ w }) => {
  repository(w.path("one"), { file: "" });
  const jobs = [touch("a"), { cwd: "one", prompt: [{ touch: "b" }, { fail: "no" }] }];
  batchOf(w, ...jobs);
  await run(w);
  expect((await run(w, "--retry")).data.started).toBe(1);
  expect([apart(w), results(w)[1].attempt]).toEqual([[true, true], 2]);

  rmSync(w.path("jobs.results.jsonl"));
  batchOf(w, ...jobs, touch("c"));
  expect((await run(w, "--parallel", "1")).data.started).toBe(1);
  expect([apart(w), w.has("one/b"), w.has("one/c")]).toEqual([[true, true, true], false, false]);
});

test("--unattended gives even a lone line a worktree and leave to act, but a repo only its clone", async ({ w }) => {
  repository(w.path("one"), { file: "" });
  batchOf(w, { cwd: "one", prompt: [{ ask: "make" }] }, { repo: "one", prompt: "hi" });
  expect((await w.json("batch", "jobs.jsonl", "--unattended", "--no-sandbox")).code).toBe(0);
  expect([apart(w), results(w)[0].denied, results(w)[1].patch]).toEqual([[true, false], 0, ""]);
});

test("a line that cannot have its worktree is named before any starts", async ({ w }) => {
  repository(w.path("one"), { file: "" });
  w.write("plain/file");
  batchOf(w, touch("a"), touch("b", "plain"));
  expect(await run(w, "--unattended", "--no-sandbox")).toMatchObject({
    code: 2,
    error: { message: expect.stringMatching(/mending.\nline 2: .*--no-worktree/) },
  });
  expect(w.received("session/prompt")).toEqual([]);
});

testWithHost("a line for another machine takes no worktree", async ({ w, host }) => {
  repository(w.cwd, { file: "" });
  batchOf(w, { agent: "far", prompt: "hi" }, { agent: "far", prompt: "ho" });
  expect((await run(w, "--unattended", "--no-sandbox")).error).toBeUndefined();
  expect([apart(w), host.received("session/prompt").length]).toEqual([[false, false], 2]);
});

test("each line is reviewed, unless it says otherwise", async ({ w }) => {
  repository(w.path("one"), { file: "" });
  w.configure({ agents: { critic } });
  batchOf(w, touch("a"), { ...touch("b"), review: false });
  expect((await run(w, ...ONE_REVIEW_FLAGS)).code).toBe(1);
  expect(results(w).map(({ error, review }) => [error?.code, review])).toMatchObject([
    ["review.rejected", BLOCKED],
    [undefined, undefined],
  ]);
});
