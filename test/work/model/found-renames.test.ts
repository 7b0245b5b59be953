// Renames that git's own comparison misses, and commits of the user's that only look like something else.
import { describe, expect } from "vitest";
import { diffOf, edit, goOn, project, read, sh } from "../../support/git-work.ts";
import { test } from "../../support/in-process.ts";
import { filesIn, numbered, work } from "../../support/repo.ts";

describe("a file that the agent renames and more than doubles", () => {
  const GROW = "git mv notes moved; printf 'one\\ntwo\\nthree\\n' >> moved";

  test("does not come back once the user has deleted it", async ({ w }) => {
    project(w, { notes: "mine\n" });
    await work(w, GROW, "--worktree");
    sh(w, "git rm -q notes");
    expect((await w.json("apply", "fake-1")).error.message).toContain("notes: to be renamed, but missing here");
    expect(w.has("moved")).toBe(false);
  });

  test("takes the user's later edit along", async ({ w }) => {
    project(w, { notes: "mine\n" });
    await work(w, GROW, "--worktree");
    w.write("notes", "first\nmine\n");
    await w.run("apply", "fake-1");
    expect([w.has("notes"), read(w, "moved")]).toEqual([false, "first\nmine\none\ntwo\nthree\n"]);
  });

  test("is still the user's after a soft reset of their uncommitted work", async ({ w }) => {
    project(w);
    w.write("notes", "mine\n");
    await work(w, `git reset -q --soft HEAD~; ${GROW}`, "--apply");
    expect([w.has("notes"), read(w, "moved")]).toEqual([false, "mine\none\ntwo\nthree\n"]);
  });
});

test("a new file that shares a few lines with a deleted one is no rename", async ({ w }) => {
  project(w);
  await work(w, "git rm -q a; (seq 3; seq 100 140) > new", "--worktree");
  sh(w, "git rm -q a");
  await w.run("apply", "fake-1");
  expect(Object.keys(filesIn(w.cwd))).toEqual(["b", "new"]);
});

test.for([
  ["the agent's edit", "true", "sed -i /^2$/d a; git commit -qam Work", ["-2"]],
  ["uncommitted lines", edit("a", 11, "mine"), "true", []],
])("a cherry-picked rename of a file with %s is no work", async ([, users, agents, lines], { w }) => {
  project(w);
  sh(w, users);
  await work(w, agents, "--worktree");
  sh(w, `git checkout -q a; git mv a moved; ${edit("moved", 6, "six")}; git commit -qam Rename`);
  await goOn(w, "git cherry-pick main");
  expect(await diffOf(w)).toEqual(lines);
});

test("what the user has amended stays theirs when the agent takes it in and resets", async ({ w }) => {
  project(w);
  sh(w, `${edit("a", 9, "nine")}; git commit -qam Mine --date 2020-01-01`);
  await work(w, "true", "--worktree");
  sh(w, "echo c > c; git add c; git commit -q --amend -m Better");
  await w.run("update", "fake-1");
  await goOn(w, "git reset -q HEAD~; echo more >> c");
  expect(await diffOf(w)).toEqual(["+more"]);
});

test("an agent's commit with the parent, author and second of one of the user's is no amend of that", async ({ w }) => {
  project(w);
  const commit = "git commit -qam Same --date 2020-01-01T00:00:00";
  await work(w, `${edit("a", 2, "two")}; ${commit}`, "--worktree");
  sh(w, `${edit("a", 2, "two")}; ${edit("a", 9, "nine")}; ${commit}`);
  await goOn(w, edit("b", 2, "two"), "--apply");
  expect(filesIn(w.cwd)).toEqual({ a: numbered({ 2: "two", 9: "nine" }), b: numbered({ 2: "two" }) });
});
