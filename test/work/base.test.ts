import { describe, expect } from "vitest";
import { diffOf, edit, goOn, project, read, sh } from "../support/git-work.ts";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { filesIn, numbered, repository, shell, work } from "../support/repo.ts";

const CONVERSIONS = {
  "plain files": "true",
  "eol=crlf": "echo '* text eol=crlf' > .gitattributes",
  autocrlf: "git config core.autocrlf true",
  "a filter":
    "echo 'a filter=turn' > .gitattributes; for way in clean smudge; do git config filter.turn.$way 'tr a-z0-9 n-za-m5-90-4'; done",
  LFS: "git lfs install --local; git lfs track a",
};

describe.for(Object.entries(CONVERSIONS))("with %s", ([name, arrange]) => {
  function converting(w) {
    if (name === "LFS") needs("git-lfs");
    project(w);
    sh(w, `${arrange}; git add --renormalize .; git add .; git commit -q --allow-empty -m Convert`);
  }

  test.for(["git checkout -- .", "git stash", "git reset -q --hard main"])(
    "the user's uncommitted line outlasts %s in the worktree",
    async (reset, { w }) => {
      converting(w);
      sh(w, edit("a", 11, "mine"));
      await work(w, `echo scratch >> a; ${reset}; ${edit("a", 2, "two")}`, "--worktree");
      expect(await diffOf(w)).toEqual(["-2", "+two"]);
      await w.run("apply", "fake-1");
      expect(read(w, "a")).toBe(numbered({ 2: "two", 11: "mine" }));
    },
  );

  test("an update brings the user's commit, which is no part of the changes", async ({ w }) => {
    converting(w);
    const { worktree } = await work(w, edit("a", 2, "two"), "--worktree");
    sh(w, `${edit("a", 9, "nine")}; git commit -qam Later`);
    expect((await w.json("update", "fake-1")).data).toMatchObject({ branch: "main", conflicts: [] });
    expect(filesIn(worktree.path).a.replaceAll("\r", "")).toBe(numbered({ 2: "two", 9: "nine" }));
    expect([await diffOf(w), sh(w, "git status --short; git log -1 --format=%s", worktree.path)]).toEqual([
      ["-2", "+two"],
      "M a\nLater",
    ]);
  });

  test("--base starts from a commit, without the user's uncommitted work", async ({ w }) => {
    converting(w);
    sh(w, `${edit("a", 9, "nine")}; git commit -qam Later; ${edit("a", 11, "mine")}; echo mine > notes`);
    const { worktree } = await work(w, edit("a", 2, "two"), "--base", "HEAD~");
    expect([filesIn(worktree.path).a.replaceAll("\r", ""), filesIn(worktree.path).notes]).toEqual([
      numbered({ 2: "two" }),
      undefined,
    ]);
    await w.run("apply", "fake-1");
    expect(read(w, "a")).toBe(numbered({ 2: "two", 9: "nine", 11: "mine" }));
  });
});

test("the agent is told of the user's uncommitted work, and its fix may be to take that back", async ({ w }) => {
  project(w);
  sh(w, edit("a", 2, "bug"));
  await work(w, edit("a", "bug", "2"), "--apply");
  expect([read(w, "a"), w.received("session/prompt")[0].params.prompt[0].text]).toEqual([
    numbered(),
    expect.stringMatching(/^\[agentctl worktree\].* not committed is in a commit/),
  ]);
});

describe("the user's commits are not the agent's work", () => {
  test.for([
    "git rebase -q main",
    "git merge -q --no-edit main",
    "git merge -q --no-commit main",
    "git merge -q --squash main",
    "git cherry-pick main~ main",
    "git diff main~2 main | git apply",
  ])("after %s", async (command, { w }) => {
    project(w);
    sh(w, edit("b", 11, "mine"));
    const { worktree } = await work(w, `${edit("a", 2, "two")}; git commit -qam Work`, "--worktree");
    sh(w, `${edit("a", 9, "nine")}; git commit -qm One a; echo c > c; git add c; git commit -qm Two`);
    const job = await goOn(w, `${command}; ${edit("a", 5, "five")}`);
    expect(filesIn(worktree.path).c).toBe("c\n");
    expect([await diffOf(w), await diffOf(w, job.id)]).toEqual([
      ["-2", "+two", "-5", "+five"],
      ["-5", "+five"],
    ]);

    sh(w, "git revert --no-edit HEAD HEAD~");
    await w.run("apply", "fake-1");
    expect(filesIn(w.cwd)).toEqual({ a: numbered({ 2: "two", 5: "five" }), b: numbered({ 11: "mine" }) });
  });

  test("when it has resolved a conflict with them", async ({ w }) => {
    project(w);
    await work(w, `${edit("a", 2, "theirs")}; git commit -qam Work`, "--worktree");
    sh(w, `${edit("a", 2, "mine")}; git commit -qam Later`);
    await goOn(
      w,
      `git rebase main || { git checkout --ours a; ${edit("a", "mine", "both")}; git add a; GIT_EDITOR=true git rebase --continue; }`,
    );
    expect(await diffOf(w)).toEqual(["-mine", "+both"]);
    await w.run("apply", "fake-1");
    expect(read(w, "a")).toBe(numbered({ 2: "both" }));
  });

  test("but a branch that it was asked to merge is, and so are its commits that the user has merged", async ({ w }) => {
    project(w);
    sh(w, `git switch -qc feature; ${edit("b", 9, "nine")}; git commit -qam Feature; git switch -q main`);
    const { worktree } = await work(w, `${edit("a", 2, "two")}; git commit -qam Work`, "--worktree");
    sh(w, `git merge -q ${worktree.branch}`);
    await goOn(w, "git merge -q --no-edit feature");
    expect(await diffOf(w)).toEqual(["-2", "+two", "-9", "+nine"]);
  });
});

describe("update", () => {
  test("puts the agent's commits on top, also when the user has committed what was uncommitted and changed it", async ({
    w,
  }) => {
    project(w);
    sh(w, `${edit("a", 11, "draft")}; echo private > notes`);
    const { worktree } = await work(
      w,
      `${edit("a", 2, "two")}; git commit -qam Work; ${edit("b", 2, "open")}`,
      "--worktree",
    );
    sh(w, `${edit("a", "draft", "final")}; git mv b moved; git commit -qam Later`);
    expect((await w.json("update", "fake-1")).data.conflicts).toEqual([]);
    expect(filesIn(worktree.path)).toEqual({
      a: numbered({ 2: "two", 11: "final" }),
      moved: numbered({ 2: "open" }),
      notes: "private\n",
    });
    expect(sh(w, `git log --format=%s ${worktree.branch}; git ls-tree --name-only ${worktree.branch}`)).toBe(
      "Work\nLater\nA step\na\nmoved",
    );
    expect(await diffOf(w)).toEqual(["-2", "+two", "-2", "+open"]);
    expect((await w.run("update", "fake-1")).stdout).toContain("is up to date with main");
  });

  test("leaves the branch whole until a conflict's resolution is committed", async ({ w }) => {
    project(w);
    const commits = `${edit("a", 2, "theirs")}; git commit -qam First; ${edit("b", 2, "two")}; git commit -qam Second`;
    const { worktree } = await work(w, commits, "--worktree");
    const lineOnBranch = () => sh(w, `git show ${worktree.branch}:a | sed -n 2p`);
    sh(w, `${edit("a", 2, "mine")}; git commit -qam Later`);
    expect((await w.json("update", "fake-1")).data.notes).toEqual([expect.stringContaining("the conflict in a")]);
    await goOn(w, "git commit -qam Careless");
    expect(lineOnBranch()).toBe("theirs");
    await goOn(w, `git checkout main a; ${edit("a", "mine", "both")}`);
    expect(lineOnBranch()).toBe("theirs");
    await goOn(w, "git commit -qam Resolved");
    expect(lineOnBranch()).toBe("both");
  });

  test("takes out a commit that the user has dropped", async ({ w }) => {
    project(w);
    sh(w, "echo key > secret; git add .; git commit -qm Mistake --date 2020-01-01");
    const { worktree } = await work(w, `${edit("a", 2, "two")}; git commit -qam Work`, "--worktree");
    sh(w, "git reset -q --hard HEAD~");
    await w.run("update", "fake-1");
    expect(sh(w, `git log --format=%s ${worktree.branch}; git ls-tree --name-only ${worktree.branch}`)).toBe(
      "Work\nA step\na\nb",
    );
    expect(await diffOf(w)).toEqual(["-2", "+two"]);
    expect((await w.run("update", "fake-1")).stdout).toContain("is up to date with main");
  });

  test("gives a conflict to the agent", async ({ w }) => {
    project(w);
    const { worktree } = await work(w, `${edit("a", 2, "theirs")}; git commit -qam Work`, "--worktree");
    sh(w, `${edit("a", 2, "mine")}; git commit -qam Later`);
    expect(await w.json("update", "fake-1")).toMatchObject({
      code: 0,
      data: { conflicts: ["a"], job: expect.any(String) },
    });
    expect(w.received("session/prompt").at(-1).params.prompt[0].text).toMatch(
      /^\[agentctl update\][^]*\na: has both sides/,
    );
    expect(filesIn(worktree.path).a).toContain("<<<<<<< fake-1\ntheirs\n=======\nmine\n>>>>>>> main\n");
    await goOn(w, `git checkout a; ${edit("a", "mine", "both")}`, "--apply");
    expect(read(w, "a")).toBe(numbered({ 2: "both" }));
  });
});

test("an unknown base is refused before anything is made", async ({ w }) => {
  project(w);
  expect(await w.json("run", "fake", "hi", "--base", "nowhere")).toMatchObject({
    code: 2,
    error: { message: expect.stringContaining('no branch, tag or commit "nowhere"') },
  });
});

test("a submodule's uncommitted work outlasts a reset there, and a move to another commit", async ({ w }) => {
  repository(`${w.folder}/library`, { l: numbered() }, { l: numbered({ 2: "two" }) });
  project(w);
  sh(
    w,
    `git -c protocol.file.allow=always submodule -q add ../library lib; git commit -qm Library; ${edit("lib/l", 11, "mine")}`,
  );
  await w.run("run", "fake", [shell("git submodule update --force; git -C lib checkout -q main~2")], "--apply");
  expect([read(w, "lib/l"), sh(w, "git -C lib status --short; git -C lib rev-list --count HEAD")]).toEqual([
    numbered({ 11: "mine" }),
    "M l\n1",
  ]);
});
