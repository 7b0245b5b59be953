import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { answersIn, nextIn } from "../support/inbox.ts";
import { repository } from "../support/repo.ts";
import { delegate } from "../support/test.ts";

const FAILS = "echo red; exit 1";
const project = (w, config, files = {}) =>
  repository(w.cwd, { a: "", ".agentctl.json": JSON.stringify(config), ...files });
const inWorktree = (w, ...flags) => w.json("run", "fake", "hi", "--worktree", ...flags);

describe("the config's check", () => {
  test("holds for each turn in a worktree, with --rounds, and for no work in the user's checkout", async ({ w }) => {
    w.configure({ check: FAILS });
    repository(w.cwd, { a: "" });
    expect(await inWorktree(w, "--rounds", "2")).toMatchObject({
      code: 1,
      data: { check: { command: FAILS, rounds: 2 } },
    });
    expect((await w.json("send", "fake-1", "again")).data.check).toMatchObject({ command: FAILS, rounds: 1 });
    expect((await w.json("run", "fake", "hi")).data).not.toHaveProperty("check");
    expect((await w.json("run", "fake", "hi", "--rounds", "2")).code).toBe(2);
  });

  test("gives way to --check and --no-check, and to a mode that only reads", async ({ w }) => {
    w.configure({ check: FAILS });
    repository(w.cwd, { a: "" });
    expect((await inWorktree(w, "--check", "true")).data.check).toMatchObject({ command: "true", passed: true });
    for (const flags of [["--no-check"], ["--approve", "reads"]]) {
      const { code, data } = await inWorktree(w, ...flags);
      expect([code, data.check]).toEqual([0, undefined]);
    }
    expect(await inWorktree(w, "--no-check", "--check", "true")).toMatchObject({
      code: 2,
      error: { message: "--no-check cannot go with --check." },
    });
  });

  test("is a project's only once that is trusted", async ({ w }) => {
    project(w, { check: "true" });
    expect((await inWorktree(w)).data).not.toHaveProperty("check");
    await w.json("trust");
    expect((await inWorktree(w, "--dry-run")).data.check).toEqual({ command: "true", rounds: 3 });
    const { data } = await inWorktree(w);
    expect([data.check.passed, await answersIn(w, data.id)]).toEqual([true, []]);
  });

  test("runs in the folder of the project's file, wherever the job works", async ({ w }) => {
    project(w, { check: "test -f a" }, { "src/deep/b": "" });
    await w.json("trust");
    expect((await inWorktree(w, "-C", w.path("src/deep"))).data.check).toMatchObject({
      command: "cd ../.. && test -f a",
      passed: true,
    });
  });

  test("is read anew for a resume, which keeps the rounds, and a --no-check", async ({ w }) => {
    w.configure({ check: FAILS });
    repository(w.cwd, { a: "" });
    await inWorktree(w, "--rounds", "1");
    w.configure({ check: "exit 3" });
    expect((await w.json("resume", "fake-1")).data.check).toMatchObject({ command: "exit 3", rounds: 1 });
    w.configure();
    expect((await w.json("resume", "fake-1")).data.check).toMatchObject({ command: "exit 3" });

    w.configure({ check: FAILS });
    expect((await w.json("resume", "fake-1", "--no-check", "--dry-run")).data).not.toHaveProperty("check");
    await w.json("run", "fake", [{ fail: "No" }], "--worktree", "--no-check");
    expect(await w.json("resume", "fake-2", "--dry-run")).toSatisfy(({ ok, data }) => ok && !data.check);
  });

  test("holds for an agent that has taken the worktree over", async ({ w }) => {
    w.configure({ agents: { other: w.agent() } });
    repository(w.cwd, { a: "" });
    await inWorktree(w);
    w.configure({ agents: { other: w.agent() }, check: "true" });
    expect((await w.json("send", "fake-1", "--to", "other", "hi")).data.check).toMatchObject({ passed: true });
    expect((await w.json("send", "other-1", "hi")).data.check).toMatchObject({ passed: true });
  });

  test("needs approval for a child's worktree, since it runs what the agents have written", async ({ w }) => {
    const ran = w.path("ran");
    w.configure({ check: `touch ${ran}` });
    repository(w.cwd, { a: "" });
    const id = await w.background("run", "fake", [delegate("hi", { worktree: true })], "--approve", "edits");
    const approval = await nextIn(w);
    expect(approval.command).toBe(`touch ${ran}`);
    await w.json("deny", approval.id);
    await w.json("wait", id);
    expect(w.has("ran")).toBe(false);
  });
});
