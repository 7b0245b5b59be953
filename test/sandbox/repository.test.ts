import { chmodSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { diffOf, edit, project, read, sh, usersRepository } from "../support/git-work.ts";
import { needs } from "../support/needs.js";
import { filesIn, numbered, repository } from "../support/repo.ts";
import { confined, REFUSED, test } from "../support/sandbox.ts";

const unattended = (w, commands) => confined(w, commands, "--worktree", "--name", "x", "--approve", "all");
const goOn = (w, ...commands) =>
  w.json(
    "send",
    "x",
    commands.map((line) => ({ sh: line })),
  );

test("every everyday git command works in a sandboxed worktree, with the user's hooks and no signature", async ({
  w,
}) => {
  project(w);
  chmodSync(w.write(".husky/_/commit-msg", '#!/bin/sh\necho Hooked >> "$1"\n'), 0o755);
  sh(
    w,
    "echo '*' > .husky/_/.gitignore; git switch -qc other; echo c > c; git add c; git commit -qm Other; git switch -q main",
  );
  sh(w, `git config core.hooksPath .husky/_; git config commit.gpgSign true; ${edit("b", 11, "mine")}`);
  await unattended(w, [
    `${edit("a", 2, "two")}; git stash -q; git stash pop -q; git commit -qam Work`,
    "git cherry-pick other >/dev/null; git rebase -q --force-rebase main; git tag v1; git gc -q",
    "git config core.hooksPath .husky/_; touch .husky/_/new; git worktree add -q inner -b inner; git worktree remove inner",
    "git status --short; git fsck --no-dangling",
  ]);
  expect(w.outputs()).toEqual(["", "", "", ""]);
  expect(sh(w, "git log --format=%B main..agentctl/x").split(/\n+/)).toEqual(["Other", "Work", "Hooked"]);
  expect(await diffOf(w, "x")).toEqual(["-2", "+two", "+c"]);
});

test("nothing that it does to its repository reaches the user's", async ({ w }) => {
  project(w);
  sh(
    w,
    "git gc -q; git config remote.origin.url https://me:planted@example.invalid/repo; echo stashed > a; git stash -q",
  );
  const before = usersRepository(w);
  const objects = "$(cat .git/objects/info/alternates)";
  await unattended(w, [
    `chmod u+w ${objects}/pack/*.pack || rm -r ${objects}/pack`,
    `ln ${objects}/pack/*.pack mine`,
    `cat .git/config ${w.cwd}/.git/config | grep planted`,
    `${edit("a", 2, "two")}; git commit -qam Work; rm -r .git/refs/heads .git/logs`,
    `ln -s ${w.cwd}/.git/refs/heads .git/refs/heads; echo ${w.cwd}/.git > .git/commondir`,
  ]);
  expect(w.outputs().slice(0, 3)).toEqual([
    REFUSED,
    expect.stringMatching(/^failed: /),
    expect.stringMatching(/^failed: (?![^]*planted)/),
  ]);
  await goOn(w, 'rm -rf "$(git rev-parse --git-common-dir)"');
  expect([usersRepository(w), await diffOf(w, "x")]).toEqual([before, ["-2", "+two"]]);
});

test("the commit of the user's uncommitted work has no file that the sandbox hides", async ({ w }) => {
  project(w);
  for (const name of ["secret", "notes"]) w.write(name, "mine\n");
  w.configure({ sandbox: { hide: ["secret"] } });
  await unattended(w, ["git show --name-only --format="]);
  expect(w.outputs()).toEqual(["notes"]);
});

test("a filter runs in the sandbox, also when agentctl itself needs it", async ({ w }) => {
  project(w, {
    ".gitattributes": "a filter=turn\n",
    "turn.sh": `touch ${w.folder}/outside 2>/dev/null\ntr a-z0-9 n-za-m5-90-4\n`,
  });
  sh(
    w,
    "for way in clean smudge; do git config filter.turn.$way 'sh turn.sh'; done; git add --renormalize .; git commit -qm Turn",
  );
  sh(w, `${edit("a", 11, "mine")}; rm ../outside`);
  await unattended(w, [`rm a; git checkout -q a; cat a`, `git reset -q --hard main; ${edit("a", 2, "two")}`]);
  await w.run("apply", "x");
  expect([w.outputs()[0], read(w, "a"), w.has("../outside")]).toEqual([
    numbered({ 11: "mine" }).trim(),
    numbered({ 2: "two", 11: "mine" }),
    false,
  ]);
});

test.for([
  ["git-lfs", "git lfs install --local; git lfs track a"],
  ["git-crypt", "git-crypt init; echo 'a filter=git-crypt' > .gitattributes"],
])("%s works there", async ([program, arrange], { w }) => {
  needs(program);
  project(w);
  sh(w, `${arrange}; git add --renormalize .; git add .; git commit -qm Filter; ${edit("b", 11, "mine")}`);
  await unattended(w, [`rm a; git checkout -q a; ${edit("a", 2, "two")}; git commit -qam Work; git status --short`]);
  sh(w, "git merge -q agentctl/x");
  expect([w.outputs(), read(w, "a")]).toEqual([[""], numbered({ 2: "two" })]);
});

test("a child's worktree and its branch stay within its parent's", async ({ w }) => {
  repository(join(w.folder, "library"), { l: "l\n" });
  project(w);
  sh(w, "git -c protocol.file.allow=always submodule -q add ../library lib; git commit -qm Library");
  const child = [{ sh: `git -C lib log --format=%s; ${edit("a", 2, "two")}; git commit -qam Child` }];
  const script = [
    { tool: "agent", agent: "fake", prompt: child, worktree: true },
    { sh: "git merge -q $(git branch --list 'agentctl/fake*')" },
  ];
  await w.run("run", "fake", script, "--unattended", "--name", "x");
  expect([w.outputs(), sh(w, "git branch --list 'agentctl/*' --format='%(refname:short) %(subject)'")]).toEqual([
    ["A step", ""],
    "agentctl/x Child",
  ]);
  expect((await w.json("rm", "x")).data.kept).toEqual([]);
  expect([readdirSync(join(w.home, "worktrees")), existsSync(w.path(".git/worktrees")), filesIn(w.cwd).a]).toEqual([
    [],
    false,
    numbered(),
  ]);
});
