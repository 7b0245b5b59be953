// Each kind of fault that the model has found, in its smallest form.
import { describe, expect } from "vitest";
import { diffOf, edit, goOn, project, read, sh } from "../../support/git-work.ts";
import { test } from "../../support/in-process.ts";
import { filesIn, numbered, repository, work } from "../../support/repo.ts";

describe("when the agent drops the user's last commit", () => {
  function committed(w) {
    project(w);
    sh(
      w,
      `${edit("a", 9, "nine")}; ${edit("a", 11, "eleven")}; echo c > c; git add .; git commit -qm Mine --date 2020-01-01`,
    );
  }

  test.for([
    "git reset -q --hard HEAD~",
    "git reset -q --soft HEAD~",
    "git reset -q HEAD~; git stash -u",
    "git checkout -q HEAD~",
    "git reset -q --hard HEAD~; git commit -q --amend -m Root",
  ])("by %s, that is no work", async (command, { w }) => {
    committed(w);
    await work(w, `${command}; ${edit("a", 2, "two")}; git commit -qam Work`, "--apply");
    expect(await diffOf(w)).toEqual(["-2", "+two"]);
    expect([read(w, "a"), w.has("c")]).toEqual([numbered({ 2: "two", 9: "nine", 11: "eleven" }), true]);
  });

  test("an update brings it back", async ({ w }) => {
    committed(w);
    const { worktree } = await work(
      w,
      `git reset -q --hard HEAD~; ${edit("a", 2, "two")}; git commit -qam Work`,
      "--worktree",
    );
    await w.run("update", "fake-1");
    expect([await diffOf(w), sh(w, "git status --short; cat c", worktree.path)]).toEqual([["-2", "+two"], "c"]);
  });

  test("what it changes by amending that commit is work", async ({ w }) => {
    committed(w);
    await work(w, "git rm -q c; git commit -q --amend -m Better", "--apply");
    expect(w.has("c")).toBe(false);
  });
});

test.for(["--soft", "--hard"])(
  "a commit of the user's that the agent takes in and drops by %s is no work",
  async (mode, { w }) => {
    project(w);
    await work(w, "true", "--worktree");
    sh(w, `${edit("a", 9, "nine")}; echo c > c; git add .; git commit -qm Later`);
    await w.run("update", "fake-1");
    await goOn(w, `git reset -q ${mode} HEAD~; ${edit("a", 2, "two")}`);
    expect(await diffOf(w)).toEqual(["-2", "+two"]);
  },
);

test("a commit of the user's that the agent has taken in and amended stays theirs", async ({ w }) => {
  project(w);
  await work(w, "true", "--worktree");
  sh(w, `${edit("a", 9, "nine")}; git mv b moved; git commit -qam Later`);
  await w.run("update", "fake-1");
  await goOn(w, `${edit("moved", 2, "two")}; git commit -qa --amend -m Better`);
  expect(await diffOf(w)).toEqual(["-2", "+two"]);
});

test.for(["true", "git commit -qam Move --date 2020-01-01"])(
  "a reset does not take back the user's move of a submodule, after %s",
  async (commit, { w }) => {
    repository(`${w.folder}/library`, { l: numbered() });
    project(w);
    sh(w, "git -c protocol.file.allow=always submodule -q add ../library lib; git commit -qm Library");
    sh(w, `${edit("lib/l", 11, "mine")}; git -C lib commit -qam Mine; ${commit}`);
    await work(w, `git reset -q --hard HEAD~ && git submodule update && ${edit("a", 2, "two")}`, "--apply");
    expect([read(w, "a"), read(w, "lib/l"), sh(w, "git -C lib log -1 --format=%s")]).toEqual([
      numbered({ 2: "two" }),
      numbered({ 11: "mine" }),
      "Mine",
    ]);
  },
);

test("an update works after the agent has pruned the commit with the user's uncommitted work", async ({ w }) => {
  project(w);
  sh(w, "echo mine > notes");
  const prune = "git reflog expire --expire-unreachable=now --all; git gc -q --prune=now";
  await work(w, `${edit("a", 2, "two")}; git commit -qa --amend -m Work; ${prune}`, "--worktree");
  sh(w, `${edit("b", 9, "nine")}; git commit -qam Later`);
  expect([(await w.json("update", "fake-1")).code, await diffOf(w)]).toEqual([0, ["-2", "+two"]]);
});

describe("after a soft reset of the user's uncommitted work", () => {
  test("a file of theirs that is renamed is not doubled", async ({ w }) => {
    project(w);
    sh(w, "echo mine > notes");
    await work(w, "git reset -q --soft HEAD~; git mv notes moved", "--apply");
    expect([await diffOf(w), w.has("notes"), w.has("moved")]).toEqual([[], false, true]);
  });

  test("the loss of one of their lines does not make the others the agent's", async ({ w }) => {
    project(w);
    sh(w, `${edit("a", 2, "two")}; ${edit("a", 11, "mine")}`);
    await work(w, `git reset -q --soft HEAD~; ${edit("a", "two", "2")}; ${edit("a", 6, "six")}`, "--worktree");
    expect(await diffOf(w)).toEqual(["-6", "+six"]);
  });

  test.for([
    ["an edit of their line is work", edit("a", "mine", "better"), "-mine +better"],
    ["so is its deletion", "sed -i /mine/d a", "-mine"],
    ["to take it back is none", "git checkout -q main -- a", ""],
  ])("and a commit, %s", async ([, command, lines], { w }) => {
    project(w);
    sh(w, edit("a", 11, "mine"));
    await work(w, `git reset -q --soft HEAD~; git commit -qm All; ${command}`, "--worktree");
    expect((await diffOf(w)).join(" ")).toBe(lines);
  });
});

describe("the user's uncommitted lines stay off the branch", () => {
  test("when they have renamed the file, and the agent rebases", async ({ w }) => {
    project(w);
    sh(w, edit("a", 11, "mine"));
    const { worktree } = await work(w, `${edit("a", 2, "two")}; git commit -qam Work`, "--worktree");
    sh(w, "git mv a moved; git commit -qm Rename");
    await goOn(w, "git rebase -q main");
    expect(`${sh(w, `git show ${worktree.branch}:moved`)}\n`).toBe(numbered({ 2: "two" }));
    expect(await diffOf(w)).toEqual(["-2", "+two"]);
  });

  test("when the agent renames the file, and adds more than it had", async ({ w }) => {
    project(w);
    sh(w, "echo private > notes");
    const { worktree } = await work(w, "git mv notes moved; seq 50 >> moved; git commit -qam Work", "--worktree");
    expect(sh(w, `git log -p ${worktree.branch}`)).not.toContain("private");
  });
});

test("a file that the user has renamed after an apply is a conflict, and does not count as rejected", async ({ w }) => {
  project(w);
  await work(w, edit("a", 2, "two"), "--apply");
  sh(w, "git mv a moved");
  await goOn(w, edit("a", 9, "nine"));
  expect((await w.json("apply", "fake-1")).error.message).toContain("a: to be changed, but missing here");
});

describe("a rename does not bring back", () => {
  test("a file that the user has deleted or renamed", async ({ w }) => {
    project(w);
    await work(w, "git mv a theirs", "--worktree");
    sh(w, "git mv a mine");
    expect((await w.json("apply", "fake-1")).error.message).toContain("a: to be renamed, but missing here");
    await w.run("apply", "fake-1", "--theirs");
    expect(Object.keys(filesIn(w.cwd))).toEqual(["b", "mine", "theirs"]);
  });

  test("a change that the user has taken out, in a second copy of the file", async ({ w }) => {
    project(w);
    await work(w, edit("a", 2, "two"), "--apply");
    sh(w, "git checkout a");
    await goOn(w, "git mv a moved", "--apply");
    expect(filesIn(w.cwd)).toEqual({ b: numbered(), moved: numbered() });
  });

  test("a new file that the user has taken out", async ({ w }) => {
    project(w);
    await work(w, "echo one > new", "--apply");
    sh(w, "rm new");
    const { applied } = await goOn(w, `mv new newer; ${edit("a", 2, "two")}`, "--apply");
    expect([w.has("newer"), read(w, "a")]).toEqual([false, numbered({ 2: "two" })]);
    expect(applied.notes).toEqual([expect.stringMatching(/^Left out.*: newer$/)]);
    await w.run("apply", "fake-1", "newer");
    expect(read(w, "newer")).toBe("one\n");
  });
});

describe("an update across a rename", () => {
  async function updated(w, agents, users) {
    const { worktree } = await work(w, `${agents}; git commit -qam Work`, "--worktree");
    sh(w, `${users}; git commit -qm Later --date 2020-01-01`);
    const { conflicts } = (await w.json("update", "fake-1")).data;
    return { conflicts, status: sh(w, "git status --short", worktree.path), ...worktree };
  }

  test.for([
    ["the agent's", `${edit("a", 2, "two")}; git mv a moved`, `${edit("a", 9, "nine")}; git add a`],
    ["the user's", edit("a", 2, "two"), `${edit("a", 9, "nine")}; git add a; git mv a moved`],
  ])("of %s has both edits in the files and on the branch", async ([, agents, users], { w }) => {
    project(w);
    const { conflicts, status, branch } = await updated(w, agents, users);
    expect([conflicts, status, await diffOf(w)]).toEqual([[], "", ["-2", "+two"]]);
    expect(sh(w, `git ls-tree --name-only ${branch}`)).toBe("b\nmoved");
    expect(`${sh(w, `git show ${branch}:moved`)}\n`).toBe(numbered({ 2: "two", 9: "nine" }));
  });

  test("takes the user's uncommitted lines along, and keeps them off the branch", async ({ w }) => {
    project(w);
    sh(w, edit("a", 11, "mine"));
    const { status, branch, path } = await updated(w, edit("a", 2, "two"), "git mv a moved");
    expect([status, sh(w, "grep mine moved", path), await diffOf(w)]).toEqual(["", "mine", ["-2", "+two"]]);
    expect(`${sh(w, `git show ${branch}:moved`)}\n`).toBe(numbered({ 2: "two" }));
  });

  test.for([
    ["git mv a theirs", "git mv a mine", "theirs"],
    ["git mv a theirs", "git rm -q a", "theirs"],
    ["git rm -q a", "git mv a mine", "a"],
  ])("has a conflict between %s and %s", async ([agents, users, path], { w }) => {
    project(w);
    expect((await updated(w, agents, users)).conflicts).toEqual([path]);
  });
});
