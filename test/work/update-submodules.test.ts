import { expect } from "vitest";
import { diffOf, edit, goOn, project, read, sh } from "../support/git-work.ts";
import { test } from "../support/in-process.ts";
import { numbered, repository, work } from "../support/repo.ts";

const ADD = "git -c protocol.file.allow=always submodule -q add ../library";
const MOVE = `${edit("lib/l", 9, "nine")}; git -C lib commit -qam Nine; git commit -qam Move`;

function projectWithLibrary(w) {
  repository(`${w.folder}/library`, { l: numbered() });
  project(w);
  sh(w, `${ADD} lib; git commit -qm Library`);
}

test.for([
  ["forward", "true", MOVE],
  ["back", MOVE, "git -C lib checkout -q HEAD~; git commit -qam Back"],
])("an update moves a submodule %s, and that is no work", async ([, earlier, later], { w }) => {
  projectWithLibrary(w);
  sh(w, earlier);
  const { worktree } = await work(w, `${edit("a", 2, "two")}; git commit -qam Work`, "--worktree");
  sh(w, later);
  expect((await w.json("update", "fake-1")).data.notes).toEqual([]);
  const state = "git status --short; git -C lib rev-parse HEAD; cat lib/l";
  expect([sh(w, state, worktree.path), await diffOf(w)]).toEqual([sh(w, state), ["-2", "+two"]]);
  await w.run("apply", "fake-1");
  expect(sh(w, "git status --short")).toBe("M a");
});

test("the agent's commits in a submodule go on top of the user's", async ({ w }) => {
  projectWithLibrary(w);
  const { worktree } = await work(w, `${edit("lib/l", 2, "two")}; git -C lib commit -qam Two`, "--worktree");
  sh(w, MOVE);
  await w.run("update", "fake-1");
  const log = "git -C lib status --short; git -C lib log -2 --format=%s";
  expect([sh(w, log, worktree.path), await diffOf(w)]).toEqual(["Two\nNine", ["-2", "+two"]]);
  await w.run("apply", "fake-1");
  expect([sh(w, log), read(w, "lib/l")]).toEqual(["Two\nNine", numbered({ 2: "two", 9: "nine" })]);
});

test("an update names a submodule that it cannot move", async ({ w }) => {
  projectWithLibrary(w);
  await work(w, "true", "--worktree");
  sh(w, `git update-index --cacheinfo 160000,${"1".repeat(40)},lib; git commit -qm Move`);
  const { notes } = (await w.json("update", "fake-1")).data;
  expect([notes, await diffOf(w)]).toEqual([[expect.stringMatching(/lib stays at its commit: yours lacks/)], []]);
});

test("the agent's next commit does not delete a submodule that the user has added", async ({ w }) => {
  projectWithLibrary(w);
  const { worktree } = await work(w, "true", "--worktree");
  sh(w, `${ADD} deep/other; git commit -qm Other`);
  expect((await w.json("update", "fake-1")).data.notes).toEqual(["The new submodule deep/other is left empty."]);
  await goOn(w, `${edit("a", 2, "two")}; git commit -qam Work`);
  expect(sh(w, `git diff --name-only main ${worktree.branch}`)).toBe("a");
});
