import { chmodSync, readdirSync, statSync, watch } from "node:fs";
import { describe, expect, onTestFinished } from "vitest";
import { edit, goOn, project, read, sh } from "../support/git-work.ts";
import { test } from "../support/in-process.ts";
import { filesIn, numbered, shell, work } from "../support/repo.ts";

const BOTH = `${edit("a", 2, "two")}; ${edit("b", 2, "two")}`;
const inCheckout = async (w) => (await w.json("status")).data.conversations.map(({ inCheckout: counts }) => counts)[0];

test("what the user has taken out is named, kept, and stays out of later applies", async ({ w }) => {
  project(w);
  const { worktree } = await work(w, BOTH, "--apply");
  expect(await inCheckout(w)).toEqual({ applied: 2, takenOut: 0, pending: 0 });
  sh(w, `git checkout a; ${edit("a", 3, "mine")}`);
  expect((await w.run("status")).stdout).toContain("1 file in your checkout, 1 file left out");
  const { applied } = await goOn(w, `${edit("a", 9, "nine")}; ${edit("b", 9, "nine")}`, "--apply");
  expect([read(w, "a"), read(w, "b")]).toEqual([numbered({ 3: "mine", 9: "nine" }), numbered({ 2: "two", 9: "nine" })]);
  expect(applied.notes).toEqual([expect.stringMatching(/^Left out.*: a$/)]);
  expect((await w.json("rm", "fake-1")).data.kept).toEqual([worktree.path]);
});

test("a new file that the user has deleted stays out, also when the agent changes it again", async ({ w }) => {
  project(w);
  await work(w, "echo one > new", "--apply");
  sh(w, "rm new");
  await goOn(w, `echo two > new; ${edit("a", 2, "two")}`, "--apply");
  expect([w.has("new"), read(w, "a")]).toEqual([false, numbered({ 2: "two" })]);
  await w.run("apply", "fake-1", "new");
  expect(read(w, "new")).toBe("two\n");
});

test("paths choose the files, from the directory or from the top", async ({ w }) => {
  project(w, { "sub/c": "c\n" });
  await work(w, `${BOTH}; echo more >> sub/c`, "--worktree");
  const apply = async (...paths) =>
    (await w.json("-C", "sub", "apply", "fake-1", "--", ...paths)).data?.files.map(({ path }) => path);
  expect([await apply("."), await apply("a"), await apply("nothing")]).toEqual([["sub/c"], ["a"], undefined]);
  expect((await w.run("status")).stdout).toContain("2 files in your checkout, 1 file still to apply");
});

test("--revert takes out the last apply, and leaves what the user has done since", async ({ w }) => {
  project(w, { key: "secret\n" });
  chmodSync(w.path("key"), 0o600);
  await work(w, edit("a", 2, "two"), "--apply");
  await goOn(w, `${edit("a", 5, "five")}; rm key`, "--apply");
  sh(w, edit("a", 11, "mine"));
  await w.run("apply", "fake-1", "--revert");
  expect([read(w, "a"), statSync(w.path("key")).mode & 0o777]).toEqual([numbered({ 2: "two", 11: "mine" }), 0o600]);
  await w.run("apply", "fake-1", "--revert");
  expect([read(w, "a"), (await w.json("apply", "fake-1", "--revert")).code]).toEqual([numbered({ 11: "mine" }), 2]);
  await w.run("apply", "fake-1");
  expect(read(w, "a")).toBe(numbered({ 2: "two", 5: "five", 11: "mine" }));
});

test("a private file that is renamed stays private", async ({ w }) => {
  project(w, { key: "secret\n" });
  chmodSync(w.path("key"), 0o600);
  await work(w, "git mv key moved; (umask 077; echo new > new)", "--apply");
  expect(["moved", "new"].map((name) => statSync(w.path(name)).mode & 0o777)).toEqual([0o600, 0o600]);
});

test.for([
  ["on another branch", "git switch -qc other", [], "changes.moved"],
  ["in the middle of a rebase", "GIT_SEQUENCE_EDITOR='sed -i s/^pick/edit/' git rebase -i --root", [], "changes.moved"],
  [
    "in the middle of a merge",
    "git switch -qc other; git commit -q --allow-empty -m.; git switch -q -; git merge --no-ff --no-commit other",
    [],
    "changes.moved",
  ],
  ["after a failed check", "true", ["--check", "false", "--rounds", "1"], "check.failed"],
])("only --force applies %s", async ([, arrange, flags, code], { w }) => {
  project(w);
  await work(w, edit("a", 2, "two"), "--worktree", ...flags);
  sh(w, arrange);
  expect([await w.json("apply", "fake-1"), read(w, "a")]).toMatchObject([{ code: 1, error: { code } }, numbered()]);
  await w.run("apply", "fake-1", "--force");
  expect(read(w, "a")).toBe(numbered({ 2: "two" }));
});

test.for([
  ["--mine", { logo: "\0mine", "new/inner": "mine\n", a: numbered({ 2: "mine", 9: "nine" }) }],
  ["--theirs", { logo: "\0theirs", new: "theirs\n", a: numbered({ 2: "theirs", 9: "nine" }) }],
])("%s settles a conflict that takes no markers, and a revert takes that back", async ([flag, expected], { w }) => {
  project(w, { logo: "\0" });
  await work(
    w,
    `printf theirs >> logo; echo theirs > new; ${edit("a", 2, "theirs")}; ${edit("a", 9, "nine")}`,
    "--worktree",
  );
  sh(w, `printf mine >> logo; mkdir new; echo mine > new/inner; ${edit("a", 2, "mine")}`);
  const before = filesIn(w.cwd);
  expect((await w.json("apply", "fake-1", "--markers")).error.message).toMatch(/--mine.*--theirs/);
  await w.run("apply", "fake-1", flag);
  expect(filesIn(w.cwd)).toEqual({ b: numbered(), ...expected });
  await w.run("apply", "fake-1", "--revert");
  expect(filesIn(w.cwd)).toEqual(before);
});

describe("--apply with --background", () => {
  test("is done by the time that the job settles", async ({ w }) => {
    project(w);
    const id = await w.background("run", "fake", [shell(edit("a", 2, "two"))], "--apply");
    expect([(await w.json("wait", id)).data.applied.files, read(w, "a")]).toMatchObject([
      [{ path: "a" }],
      numbered({ 2: "two" }),
    ]);
  });

  test("applies no job that has failed, and says why another could not be", async ({ w }) => {
    project(w);
    await w.run("wait", await w.background("run", "fake", [shell(BOTH), { fail: "No" }], "--apply"));
    sh(w, edit("b", 2, "mine"));
    const id = await w.background("send", "fake-1", "hi", "--apply");
    expect([await w.json("wait", id), read(w, "a")]).toMatchObject([
      { code: 1, error: { code: "changes.conflict" } },
      numbered(),
    ]);
    expect((await w.run("status")).stdout).toContain("not applied (changes.conflict)");
  });
});

describe("a daemon that dies in the middle of an apply", () => {
  const NAMES = Array.from({ length: 3000 }, (_, index) => `many/${String(index).padStart(4, "0")}`);

  /** Resolves once the daemon is gone, and has left a part. */
  async function killedMidway(w, start) {
    w.useRealProcesses();
    project(w, Object.fromEntries(NAMES.map((name) => [name, `${name}\n1\n2\n3\n`])));
    sh(w, "echo mine >> many/0000; echo mine >> many/2999");
    const before = filesIn(w.cwd);
    const { worktree } = await work(w, "sed -i s/^many/new/ many/*; rm b; echo c > c", "--worktree");
    const pid = await w.daemonPid();
    const watcher = watch(w.path("many"), () => (watcher.close(), process.kill(pid, "SIGKILL")));
    onTestFinished(() => watcher.close());
    await start();
    await expect.poll(() => w.processes()).toEqual([]);
    return { before, whole: filesIn(worktree.path) };
  }
  const isHalf = (w) => read(w, NAMES[0]).startsWith("new") && read(w, NAMES.at(-1)).startsWith("many");

  test("has it taken back by the next, beside what the user has done meanwhile", async ({ w }) => {
    const { before, whole } = await killedMidway(w, () => w.run("apply", "fake-1"));
    const settled = isHalf(w) ? [before] : [before, whole];
    sh(w, "echo later >> many/0000");
    await w.run("status");
    expect(settled.map((files) => ({ ...files, "many/0000": `${files["many/0000"]}later\n` }))).toContainEqual(
      filesIn(w.cwd),
    );
    expect(readdirSync(w.cwd).filter((name) => name.startsWith(".agentctl"))).toEqual([]);
    await w.run("apply", "fake-1");
    expect(filesIn(w.cwd)).toEqual({ ...whole, "many/0000": `${whole["many/0000"]}later\n` });
  });

  test("has it made by the next, if a job was to be applied", async ({ w }) => {
    const { whole } = await killedMidway(w, () => w.run("send", "fake-1", "hi", "--apply", "--background"));
    expect((await w.json("wait", "fake-1")).code).toBe(0);
    expect(filesIn(w.cwd)).toEqual(whole);
  });
});

test("a job tells of its apply as that stands now", async ({ w }) => {
  project(w);
  await work(w, "true", "--worktree");
  sh(w, "git switch -qc other");
  await goOn(w, BOTH, "--apply", "--background");
  expect((await w.json("wait", "fake-1")).error.code).toBe("changes.moved");
  await w.run("apply", "fake-1", "--force");
  expect(await w.json("result", "fake-1")).toMatchObject({ code: 0, data: { applied: { files: [{}, {}] } } });
  await w.run("apply", "fake-1", "--revert");
  expect((await w.json("result", "fake-1")).data).not.toHaveProperty("applied");
});

test("a token can neither have its job applied nor choose a base", async ({ w }) => {
  w.useRealProcesses();
  project(w);
  const { url } = (await w.json("web", "--port", "0")).data;
  const headers = { authorization: `Bearer ${(await w.json("tokens", "create", "t")).data.token}` };
  for (const option of [{ apply: true }, { base: "HEAD" }]) {
    const body = JSON.stringify({ agent: "fake", prompt: "hi", ...option });
    const answer = await fetch(`${url}/api/v1/jobs`, { method: "POST", headers, body });
    expect([answer.status, (await answer.json()).error.code]).toEqual([403, "access.denied"]);
  }
});

describe("a file that the user has never committed, and that the agent", () => {
  test("deletes is named by the apply, and outlasts rm", async ({ w }) => {
    project(w);
    w.write("notes", "mine\n");
    const { applied, worktree } = await work(w, "rm notes b", "--apply");
    expect(applied.notes).toEqual([expect.stringMatching(/^Deleted with your uncommitted work.*: notes$/)]);
    expect((await w.json("rm", "fake-1")).data.keptBecause[worktree.path]).toMatch(/the last copy .* \(notes\)$/);
    await w.run("apply", "fake-1", "--revert");
    expect(read(w, "notes")).toBe("mine\n");
  });

  test("renames keeps no worktree", async ({ w }) => {
    project(w);
    w.write("notes", "mine\n");
    await work(w, "mv notes moved", "--apply");
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
  });
});

test.for([
  ["an update", (w) => w.run("update", "fake-1")],
  ["the agent's merge", (w) => goOn(w, "git merge main || true")],
])("conflict markers from %s are applied only with --markers", async ([, conflict], { w }) => {
  project(w);
  await work(w, `${edit("a", 2, "theirs")}; git commit -qam Work`, "--worktree");
  sh(w, `${edit("a", 2, "mine")}; git commit -qam Later`);
  await conflict(w);
  expect((await w.json("apply", "fake-1")).error.message).toContain("a: its agent has left conflict markers");
  expect(read(w, "a")).toBe(numbered({ 2: "mine" }));
  await w.run("apply", "fake-1", "--markers");
  expect(read(w, "a")).toContain("<<<<<<<");
});
