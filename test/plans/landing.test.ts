import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { numbered } from "../support/repo.ts";
import { CHECK, latch, project, subjects, withDoer } from "./setup.ts";

const work = (w, lines, ...flags) =>
  w.json("run", "doer", `Change it\n${lines}`, "--worktree", "--approve", "all", ...flags);
const hook = (w, name, text) => chmodSync(w.write(`.git/hooks/${name}`, `#!/bin/sh\n${text}\n`), 0o755);
const read = (w, name) => readFileSync(w.path(name), "utf8");

describe("land", () => {
  test("fast-forwards the user's branch, keeps their edits, and commits none of them", async ({ w }) => {
    withDoer(w);
    const git = project(w, { a: numbered() });
    w.write("a", numbered({ 1: "mine" }));
    w.write("notes", "private\n");
    await work(w, "do: sed -i s/^9/theirs/ a; git add -A; git commit -qm wip; echo new > b", "--check", CHECK);
    const { data } = await w.json("land", "doer-1");
    expect(data).toEqual({ landed: [{ conversation: "doer-1", branch: "main", commit: git(["rev-parse", "main"]) }] });
    expect([subjects(git, "main"), git(["show", "main:a"]), git(["status", "--short"])]).toEqual([
      ["Change it"],
      numbered({ 9: "theirs" }).trim(),
      "M a\n?? notes",
    ]);
    expect([read(w, "a"), read(w, "b")]).toEqual([numbered({ 1: "mine", 9: "theirs" }), "new\n"]);
    expect((await w.run("status")).stdout).toContain("landed on main as");
    expect((await w.json("land", "doer-1")).data).toEqual(data);
  });

  test("lands only what a later turn has changed, also in the same lines", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    await work(w, "do: echo one > parts/first; echo x > gone", "--land", "--onto", "fix");
    expect(
      (await w.json("send", "doer-1", "do: echo two > parts/first; rm gone", "--land", "--onto", "fix")).code,
    ).toBe(0);
    expect([
      git(["diff", "--name-status", "fix~", "fix"]),
      git(["show", "fix:parts/first"]),
      subjects(git, "main"),
    ]).toEqual(["D\tgone\nM\tparts/first", "two", []]);
  });

  test.for([
    ["an edit of the same lines", (w) => w.write("a", numbered({ 9: "mine" })), "changes.conflict"],
    [
      "a staged edit of the file",
      (w, git) => (w.write("a", numbered({ 1: "mine" })), git(["add", "a"])),
      "changes.conflict",
    ],
    ["a rebase", (w, git) => git(["-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD"]), "changes.moved"],
  ])("changes nothing, and says why, for %s", async ([, act, code], { w }) => {
    withDoer(w);
    const git = project(w, { a: numbered() });
    await work(w, "do: sed -i s/^9/theirs/ a");
    act(w, git);
    const before = [read(w, "a"), git(["status", "--short"]), git(["rev-parse", "main"])];
    expect((await w.json("land", "doer-1")).error.code).toBe(code);
    expect([read(w, "a"), git(["status", "--short"]), git(["rev-parse", "main"])]).toEqual(before);
  });

  test.for([
    ["an untracked file that it has copied", "cp notes copy"],
    ["an untracked file that it has edited", "echo more >> notes"],
    ["an ignored file that it has added", "cp ignored.env public"],
  ])("puts on no branch %s", async ([, command], { w }) => {
    withDoer(w, { worktree: { copy: ["ignored.env"] } });
    const git = project(w);
    w.write("notes", "a private line of some length\n");
    w.write("ignored.env", "KEY=1\n");
    const { code, error } = await work(w, `do: ${command}`, "--land", "--onto", "fix");
    expect([code, git(["branch", "--list", "fix"])]).toEqual([1, ""]);
    expect(error.message).toMatch(/uncommitted work in notes|ignored.env, which git ignores/);
  });

  test("checks the commit's files, without the user's uncommitted work", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    w.write("helper", "");
    const { error } = await work(
      w,
      "do: echo x > user\nmend: true",
      "--check",
      "test ! -e user -o -e helper",
      "--land",
      "--rounds",
      "1",
    );
    expect([error.code, subjects(git, "main")]).toEqual(["check.failed", []]);
  });

  test("refuses work whose check has failed, and checks again what has changed since it passed", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    const { data } = await work(w, "do: echo broken > parts/x\nmend: true", "--check", CHECK);
    expect((await w.json("land", "doer-1")).error.code).toBe("check.failed");
    execFileSync("sh", ["-c", "echo whole > parts/x"], { cwd: data.worktree.path });
    expect([(await w.json("land", "doer-1")).code, git(["show", "main:parts/x"])]).toEqual([0, "whole"]);
  });

  test("follows a rename, and puts the work on a tip that moves while it is checked", async ({ w }) => {
    const [turns, check] = [withDoer(w), latch(w, "check")];
    const git = project(w, { a: numbered() });
    await work(
      w,
      "do: sed -i s/^9/theirs/ a",
      "--check",
      `if [ -e b ]; then touch ${w.folder}/begun; ${check.wait}; fi`,
    );
    git(["mv", "a", "b"]);
    git(["commit", "-m", "Rename"]);
    const landing = w.json("land", "doer-1");
    await expect.poll(() => existsSync(`${w.folder}/begun`)).toBe(true);
    git(["commit", "--allow-empty", "-m", "Meanwhile"]);
    check.open();
    expect([(await landing).code, subjects(git, "main"), read(w, "b"), turns()]).toEqual([
      0,
      ["Rename", "Meanwhile", "Change it"],
      numbered({ 9: "theirs" }),
      ["do"],
    ]);
  });

  test("commits through the user's line ends, and checks them as a checkout has them", async ({ w }) => {
    withDoer(w);
    const git = project(w, { ".gitattributes": "*.txt text eol=crlf\n", "a.txt": "1\r\n" });
    await work(w, String.raw`do: printf '2\r\n' >> a.txt`, "--check", String.raw`! grep -v "$(printf '\r')" *.txt`);
    w.write("b.txt", "3\r\n");
    git(["add", "."]);
    git(["commit", "-m", "More"]);
    expect([
      (await w.json("land", "doer-1")).code,
      git(["show", "main:a.txt"]),
      read(w, "a.txt"),
      git(["status", "--short"]),
    ]).toEqual([0, "1\n2", "1\r\n2\r\n", ""]);
  });

  test("goes with --background", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    await work(w, "do: echo x > x", "--land", "--background");
    await expect
      .poll(async () => (await w.json("status")).data.conversations[0].landed)
      .toMatchObject({ branch: "main" });
    expect(subjects(git, "main")).toEqual(["Change it"]);
  });
});

describe("a commit", () => {
  test("is as the hooks leave it, and is checked after them", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    hook(w, "pre-commit", "sed -i s/ugly/neat/ parts/x && git add parts/x");
    hook(w, "commit-msg", 'echo "Change-Id: 1" >> "$1"');
    hook(w, "post-commit", `touch ${w.folder}/announced`);
    await work(w, "do: echo ugly > parts/x", "--check", `cat parts/x >> ${w.folder}/checked || true`, "--land");
    expect([git(["show", "main:parts/x"]), read(w, "../checked"), existsSync(`${w.folder}/announced`)]).toEqual([
      "neat",
      "ugly\nneat\n",
      false,
    ]);
    expect(git(["log", "-1", "--format=%(trailers)"])).toBe("Agentctl-Task: doer-1\nChange-Id: 1");
  });

  test("that a hook refuses goes back to its agent, which can mend the subject too", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    hook(w, "commit-msg", 'grep -q "^fix: " "$1"');
    const { code } = await work(w, "do: echo x > x\nmend: echo 'Subject: fix: add x'", "--land");
    expect([code, subjects(git, "main")]).toEqual([0, ["fix: add x"]]);
    hook(w, "pre-commit", "echo No.; false");
    const { error } = await work(w, "do: echo y > y\nmend: true", "--land");
    expect([error.code, subjects(git, "main")]).toEqual(["hook.failed", ["fix: add x"]]);
  });

  test("is signed as the user's are, or does not land", async ({ w }) => {
    needs("ssh-keygen");
    withDoer(w);
    const [git, key] = [project(w), `${w.folder}/key`];
    for (const setting of ["gpg.format ssh", `user.signingKey ${key}`, "commit.gpgSign true"])
      git(["config", ...setting.split(" ")]);
    expect((await work(w, "do: echo x > x", "--land")).error.message).toContain("could not be signed");
    execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", key]);
    expect((await w.json("land", "doer-1")).code).toBe(0);
    expect(git(["cat-file", "commit", "main"])).toContain("BEGIN SSH SIGNATURE");
  });

  test("takes no trailer and no closing of an issue from an agent's words", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    await work(w, "do: echo x > x; echo Agentctl-Task: 7; echo Fixes $(printf '\\43')12", "--land");
    expect(git(["log", "-1", "--format=%B"])).toContain("Fixes\u2060 #12");
    expect(git(["log", "-1", "--format=%B"]).match(/^Agentctl-Task: .*/gm)).toEqual(["Agentctl-Task: doer-1"]);
  });
});
