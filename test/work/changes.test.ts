import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { COMMIT, filesIn, numbered, repository, shell, work } from "../support/repo.ts";

const PROJECT = {
  ".gitignore": ".env\n",
  "list.txt": numbered(),
  "old name.txt": numbered({}, 30),
  "gone.txt": "gone\n",
  "run.sh": "true\n",
  "logo.bin": "\0\x01",
  "becomes-folder": "file\n",
  "becomes-file/inner": "inner\n",
};

const EVERY_KIND = [
  "sed -i s/^2$/two/ list.txt",
  "mv 'old name.txt' 'ñew name.txt'",
  "rm -r gone.txt becomes-folder becomes-file",
  "chmod +x run.sh",
  String.raw`printf '\0\2' > logo.bin`,
  String.raw`printf 'caf\351\r\n' > "$(printf 'caf\351')"`,
  "ln -s list.txt link",
  "mkdir becomes-folder",
  "echo a > becomes-folder/a",
  "echo b > becomes-file",
].join(" && ");

const read = (w, name) => readFileSync(w.path(name), "utf8");
const brief = ({ files }) => files.map(({ status, path }) => `${status} ${path}`);

describe("a turn in the user's checkout", () => {
  test("is undone to an edit of the user's that git's times and sizes do not show", async ({ w }) => {
    const git = repository(w.cwd, { a: "0\n" });
    const save = (text) => (
      w.write("a", text),
      utimesSync(w.path("a"), 1000, 1000),
      Math.floor(statSync(w.path("a")).ctimeMs / 1000)
    );
    // Git knows a file by the second of its change, so both versions must fall in one.
    for (let inOneSecond = false; !inOneSecond;) {
      const second = save("1\n");
      git(["commit", "--allow-empty", "-am."]);
      inOneSecond = save("2\n") === second;
    }
    utimesSync(w.path(".git/index"), 1000, 1000);
    await w.run("run", "fake", [shell("echo agent > a")], "--approve", "all");
    await w.run("undo", "fake-1", "--yes");
    expect(read(w, "a")).toBe("2\n");
  });

  test("has a patch with every kind of change, none of the user's, and an undo that can be taken back", async ({
    w,
  }) => {
    repository(w.cwd, PROJECT);
    w.write("list.txt", numbered({ 11: "mine" }));
    w.write("notes", "mine");
    const before = filesIn(w.cwd);
    const job = await work(w, EVERY_KIND);
    const after = filesIn(w.cwd);
    expect(job.changes).toEqual({ files: 11, added: 5, removed: 4 });

    const { data } = await w.json("diff", "fake-1");
    expect(data.files).toEqual(
      expect.arrayContaining([
        { path: "list.txt", status: "modified", added: 1, removed: 1 },
        { path: "ñew name.txt", from: "old name.txt", status: "renamed", added: 0, removed: 0 },
        { path: "logo.bin", status: "modified", added: 0, removed: 0, binary: true },
        { path: "gone.txt", status: "deleted", added: 0, removed: 1 },
      ]),
    );
    expect(data.patch).not.toContain("mine");
    const { stdout: patch, stderr } = await w.run("diff", job.id);
    expect([patch, stderr]).toEqual([data.patch, expect.stringContaining("The checkout was shared")]);

    expect((await w.run("undo", "fake-1", "--yes")).stdout).toContain(`To take this back: agentctl undo ${job.id}`);
    expect([filesIn(w.cwd), (await w.json("diff", "fake-1")).data.files]).toEqual([before, []]);
    expect((await w.run("status")).stdout).toContain(", undone");
    expect((await w.json("undo", job.id, "--yes")).data.undone).toBe(false);
    expect((await w.run("status")).stdout).not.toContain("undone");
    expect(filesIn(w.cwd)).toEqual(after);
    await w.run("undo", job.id, "--yes");
    execFileSync("git", ["apply"], { cwd: w.cwd, env: w.env, input: patch, stdio: "pipe" });
    expect(filesIn(w.cwd)).toEqual(after);
  });

  test("leaves every byte and time in .git as it was, and runs no filter", async ({ w }) => {
    const git = repository(w.cwd, PROJECT);
    w.write("list.txt", "stashed");
    git(["stash"]);
    w.write("staged", "s");
    git(["add", "staged"]);
    w.write(".gitattributes", "* filter=trap diff=trap\n");
    for (const key of ["filter.trap.clean", "filter.trap.smudge", "diff.trap.textconv", "core.fsmonitor"])
      git(["config", key, `touch ${w.folder}/ran; cat`]);
    const stateOf = () =>
      Object.entries(filesIn(w.path(".git"))).map(([name, bytes]) => [
        name,
        bytes,
        statSync(w.path(`.git/${name}`)).mtimeMs,
      ]);
    const before = stateOf();
    await work(w, "cp list.txt copy.txt && echo more >> staged");
    expect(brief((await w.json("diff", "fake-1")).data)).toEqual(["added copy.txt", "modified staged"]);
    await w.run("undo", "fake-1", "--yes");
    expect([stateOf(), existsSync(join(w.folder, "ran")), read(w, "staged")]).toEqual([before, false, "s"]);
  });

  test("is undone beside later turns and the user's edits, unless they touch its lines", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const first = await work(w, "sed -i s/^1$/first/ list.txt && echo new > made");
    w.write("list.txt", numbered({ 1: "first", 6: "mine" }));
    const second = (await w.json("send", "fake-1", [shell("sed -i s/^12$/second/ list.txt")])).data;
    const { patch } = (await w.json("diff", "fake-1")).data;
    expect(patch.match(/^\+\w+/gm)).toEqual(["+first", "+second", "+new"]);

    w.write("list.txt", numbered({ 1: "first, and mine", 6: "mine", 12: "second" }));
    const before = filesIn(w.cwd);
    expect(await w.json("undo", first.id, "--yes")).toMatchObject({
      code: 1,
      error: { code: "changes.conflict", message: expect.stringContaining("list.txt: the same lines") },
    });
    expect(filesIn(w.cwd)).toEqual(before);
    expect((await w.json("undo", "fake-1", "--yes")).data.job).toBe(second.id);
    expect(read(w, "list.txt")).toBe(numbered({ 1: "first, and mine", 6: "mine" }));
  });

  test("counts what the agent has committed, and the files of a repository that it has made", async ({ w }) => {
    repository(w.cwd, PROJECT);
    await work(
      w,
      `echo a > a && git add a && ${COMMIT} -m a && git init -q lib && git init -q lib/deep && echo b > lib/deep/b`,
    );
    expect(brief((await w.json("diff", "fake-1")).data)).toEqual(["added a", "added lib/deep/b"]);
  });

  test("that changes what git ignores neither adds nor deletes those files", async ({ w }) => {
    repository(w.cwd, PROJECT);
    w.write(".env", "KEY=1");
    w.write("notes", "mine");
    await work(w, "echo notes > .gitignore");
    expect(brief((await w.json("diff", "fake-1")).data)).toEqual(["modified .gitignore"]);
    await w.run("undo", "fake-1", "--yes");
    expect([read(w, ".env"), read(w, "notes")]).toEqual(["KEY=1", "mine"]);
  });

  test.for([
    ["line ends that git converts", (git) => git(["config", "core.autocrlf", "true"])],
    ["a split index", (git) => git(["update-index", "--split-index"])],
    ["a file that git is told to overlook", (git) => git(["update-index", "--assume-unchanged", "file.txt"])],
    ["a tracked file that is ignored", (_, w) => w.write(".git/info/exclude", "*.txt\n")],
    ["an attribute that converts", (_, w) => w.write(".gitattributes", "*.txt text eol=crlf\n")],
  ])("is undone to the byte under %s", async ([, arrange], { w }) => {
    const git = repository(w.cwd, { "file.txt": "a\n" });
    arrange(git, w);
    w.write("file.txt", "a\r\nb\r\n");
    execFileSync("touch", ["-d", "2020-01-01", w.path("file.txt")]);
    git(["commit", "--all", "--allow-empty", "-m", "More"]);
    await work(w, "echo c > file.txt");
    await w.run("undo", "fake-1", "--yes");
    expect(read(w, "file.txt")).toBe("a\r\nb\r\n");
  });

  test.for([[[]], [["--object-format=sha256"]]])(
    "is on record before the first commit, in git init %s",
    async ([flags], { w }) => {
      needs("git");
      execFileSync("git", ["init", "-q", ...flags], { cwd: w.cwd, env: w.env });
      w.write("a", "old");
      await work(w, "echo new > a");
      await w.run("undo", "fake-1", "--yes");
      expect(read(w, "a")).toBe("old");
    },
  );

  test("leaves out a file that is too large, and says so", async ({ w }) => {
    repository(w.cwd, PROJECT);
    truncateSync(w.write("huge"), 40 * 2 ** 20);
    const { stderr } = await w.run("run", "fake", [shell("echo a >> huge && echo a > small")]);
    expect(stderr).toMatch(/Not on record, as too large.*: huge\n/);
    await w.run("undo", "fake-1", "--yes");
    expect([w.has("huge"), w.has("small")]).toEqual([true, false]);
  });

  test("completes when it cannot be recorded, and the next turn is", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const { code, stderr } = await w.run("run", "fake", [shell("echo new > list.txt && mv .git/objects .git/away")]);
    expect([code, stderr]).toEqual([0, expect.stringContaining("is not on record")]);
    expect((await w.json("undo", "fake-1", "--yes")).error.message).toContain("is not on record");
    execFileSync("mv", [w.path(".git/away"), w.path(".git/objects")]);
    expect((await w.json("send", "fake-1", [shell("touch a")])).data.changes.files).toBe(1);
    expect((await w.json("diff", "fake-1")).data.notes.at(-1)).toContain("Turn 1 is not on record");
  });

  test("that the daemon's death has cut off can be undone", async ({ w }) => {
    w.useRealProcesses();
    repository(w.cwd, PROJECT);
    const id = await w.background("run", "fake", [shell("echo broken > list.txt"), { hang: true }]);
    await expect.poll(() => w.log("helper")).toHaveLength(1);
    process.kill(await w.daemonPid(), "SIGKILL");
    await expect.poll(() => w.processes()).toEqual([]);
    expect((await w.json("wait", id)).data).toMatchObject({ status: "interrupted", changes: { files: 1 } });
    expect((await w.run("undo", id, "--yes")).stdout).toContain("closed after a restart");
    expect(read(w, "list.txt")).toBe(numbered());
  });

  test("never records agentctl's own state, where that lies in the checkout", async ({ w }) => {
    repository(w.folder);
    w.write("../.gitignore", "/*\n!/project\n!/state\n");
    expect((await work(w, "touch a")).changedFiles.map(({ path }) => path)).toEqual(["project/a"]);
  });

  test("gives its room back to gc", async ({ w }) => {
    repository(w.cwd, PROJECT);
    await work(w, "echo a > a", "--close");
    const stores = () =>
      ["checkouts", "conversations"].map((kind) => readdirSync(join(w.home, "checkpoints", kind)).length);
    await w.run("gc", "--older-than", "1d");
    expect([stores(), brief((await w.json("undo", "fake-1", "--yes")).data)]).toEqual([[0, 1], ["deleted a"]]);
    await w.run("gc", "--older-than", "0");
    expect(stores()).toEqual([0, 0]);
  });
});

describe("a worktree's changes", () => {
  test("are applied beside the user's own, with the index left alone", async ({ w }) => {
    const git = repository(w.cwd, PROJECT);
    w.write("list.txt", numbered({ 11: "before" }));
    const { worktree } = await work(
      w,
      `${EVERY_KIND} && git add -A && ${COMMIT} -m all && echo c > uncommitted`,
      "--worktree",
    );
    w.write("list.txt", numbered({ 7: "meanwhile", 11: "changed again" }));
    w.write("old name.txt", numbered({ 5: "meanwhile" }, 30));
    chmodSync(w.path("list.txt"), 0o600);
    const index = git(["ls-files", "--stage"]);

    expect((await w.run("apply", "fake-1")).code).toBe(0);
    expect(filesIn(w.cwd)).toEqual({
      ...filesIn(worktree.path),
      "list.txt": numbered({ 2: "two", 7: "meanwhile", 11: "changed again" }),
      [Buffer.from("ñew name.txt").toString("latin1")]: numbered({ 5: "meanwhile" }, 30),
    });
    expect([git(["ls-files", "--stage"]), statSync(w.path("list.txt")).mode & 0o777]).toEqual([index, 0o600]);
  });

  test.for([
    ["the same lines", "sed -i s/^2$/theirs/ list.txt", "sed -i s/^2$/mine/ list.txt", "list.txt"],
    ["an untracked file of that name", "echo theirs > new", "echo mine > new", "new"],
    ["an ignored file of that name", "echo theirs > new", "echo mine > new && echo new >> .git/info/exclude", "new"],
    ["an edit of a deleted file", "rm gone.txt", "echo mine >> gone.txt", "gone.txt"],
    ["a deletion of an edited file", "echo theirs >> gone.txt", "rm gone.txt", "gone.txt"],
    ["a binary file", "echo theirs >> logo.bin", "echo mine >> logo.bin", "logo.bin"],
    ["a folder in the way", "echo theirs > new", "mkdir new && echo mine > new/a", "new"],
    ["a link on the way", "mkdir new && echo theirs > new/a", "ln -s .. new", "new/a"],
  ])("are not applied at all over %s", async ([, theirs, mine, file], { w }) => {
    repository(w.cwd, PROJECT);
    const { worktree } = await work(w, `echo fine > a && ${theirs} && echo fine > z && git add -A`, "--worktree");
    execFileSync("sh", ["-c", mine], { cwd: w.cwd });
    const before = filesIn(w.cwd);
    const { code, error } = await w.json("apply", "fake-1");
    expect([code, error.code, error.message]).toEqual([
      1,
      "changes.conflict",
      expect.stringContaining(`\n  ${file}: `),
    ]);
    expect([filesIn(w.cwd), existsSync(join(worktree.path, "z")), w.has("../a")]).toEqual([before, true, false]);
  });

  test("go in with markers if asked, and afterwards only what is new does", async ({ w }) => {
    repository(w.cwd, PROJECT);
    await work(w, "sed -i s/^2$/theirs/ list.txt", "--worktree");
    w.write("list.txt", numbered({ 2: "mine" }));
    expect((await w.json("apply", "fake-1", "--markers")).data.marked).toEqual(["list.txt"]);
    expect(read(w, "list.txt")).toContain("<<<<<<< yours\nmine\n=======\ntheirs\n>>>>>>> fake-1\n");
    w.write("list.txt", numbered({ 2: "both" }));
    expect((await w.json("apply", "fake-1")).data.files).toEqual([]);
    await w.run("send", "fake-1", [shell("sed -i s/^9$/nine/ list.txt")], "--apply");
    expect(read(w, "list.txt")).toBe(numbered({ 2: "both", 9: "nine" }));

    w.write("list.txt", numbered());
    await w.run("apply", "fake-1", "--", "list.txt");
    expect(read(w, "list.txt"), "after the user has thrown it all away").toBe(numbered({ 2: "theirs", 9: "nine" }));
  });

  test.for([
    ["all of it", "git checkout -q . && rm new"],
    ["one file", "git checkout -q list.txt"],
  ])("are kept by rm, and applied again only by name, once the user has put back %s", async ([, putBack], { w }) => {
    repository(w.cwd, PROJECT);
    const { worktree } = await work(w, "echo x >> list.txt && echo x > new", "--apply", "--close");
    execFileSync("sh", ["-c", putBack], { cwd: w.cwd, env: w.env });
    const kept = async () => (await w.json("gc", "--older-than", "0", "--dry-run")).data.kept;
    expect(await kept()).toEqual([worktree.path]);
    expect((await w.json("apply", "fake-1")).data).toMatchObject({
      files: [],
      notes: [expect.stringMatching(/^Left out.*: list.txt/)],
    });
    await w.run("apply", "fake-1", "--", ".");
    expect([filesIn(w.cwd), await kept()]).toEqual([filesIn(worktree.path), []]);
  });

  test("conflict again after a merge with markers that the user has given up", async ({ w }) => {
    repository(w.cwd, PROJECT);
    await work(w, "sed -i s/^2$/theirs/ list.txt", "--worktree");
    for (let attempt = 0; attempt < 2; attempt++) {
      w.write("list.txt", numbered({ 2: "mine" }));
      expect((await w.json("apply", "fake-1", "--markers", "list.txt")).data.marked).toEqual(["list.txt"]);
    }
  });

  test("are taken out again by an undo and an apply, as the undo says", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const before = filesIn(w.cwd);
    await work(w, EVERY_KIND, "--apply");
    expect((await w.run("undo", "fake-1")).stdout).toContain("agentctl apply fake-1");
    await w.run("apply", "fake-1");
    expect(filesIn(w.cwd)).toEqual(before);
  });

  test.for([[[]], [["discard"]]])(
    "spare the user's uncommitted work that the agent has only cleared away, also after %s",
    async ([first], { w }) => {
      repository(w.cwd, PROJECT);
      for (const name of ["untracked", "list.txt"]) w.write(name, "mine\n");
      const before = filesIn(w.cwd);
      await work(w, "git reset -q --hard main && git clean -fdq && echo a > a", "--worktree");
      for (const command of first) await w.run(command, "fake-1");
      expect((await w.json("apply", "fake-1")).data.files).toMatchObject([{ path: "a" }]);
      expect(filesIn(w.cwd)).toEqual({ ...before, a: "a\n" });
    },
  );

  test("name the ignored files that apply leaves behind", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const { applied } = await work(w, "echo a > a && echo b > .env", "--apply");
    expect([applied.notes, w.has(".env")]).toEqual([[expect.stringMatching(/ignores them: \.env$/)], false]);
  });

  test("hold nothing that a check has made or changed", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const check = "echo $$ >> report.xml; echo tidy > list.txt";
    const { changedFiles, applied } = await work(w, "echo a > a", "--apply", "--check", check);
    for (const files of [changedFiles, applied.files]) expect(brief({ files })).toEqual(["added a"]);
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
  });

  test("can be had again after a discard, with its commits and ignored files, until it is removed", async ({ w }) => {
    const git = repository(w.cwd, PROJECT);
    const { worktree } = await work(
      w,
      `echo a > a && git add a && ${COMMIT} -m Kept && echo b > b && echo c > .env`,
      "--worktree",
    );
    const { stdout } = await w.run("discard", "fake-1");
    expect([existsSync(worktree.path), git(["branch"]), git(["worktree", "list"]).split("\n").length]).toEqual([
      false,
      "* main",
      1,
    ]);
    expect((await w.json("send", "fake-1", "hi")).error.code).toBe("conversation.closed");

    expect(stdout).toContain("agentctl apply fake-1");
    execFileSync("sh", ["-c", /git fetch .*/.exec(stdout)[0]], { cwd: w.cwd, env: w.env, stdio: "pipe" });
    expect(git(["log", "-1", "--format=%s", worktree.branch])).toBe("Kept");
    expect(filesIn(/holds is in (.*): \.env/.exec(stdout)[1])).toEqual({ ".env": "c\n" });
    expect(brief((await w.json("apply", "fake-1")).data)).toEqual(["added a", "added b"]);
    await w.run("rm", "fake-1");
    expect(readdirSync(join(w.home, "worktrees"))).toEqual([]);
  });
});

test("all four refuse while an agent works there", async ({ w }) => {
  repository(w.cwd, PROJECT);
  await work(w, "touch a", "--worktree");
  await work(w, "touch b");
  const codes = async (...commands) =>
    (await Promise.all(commands.map((command) => w.json(...command.split(" "))))).map(({ error }) => error?.code);
  const busy = "conversation.busy";

  const id = await w.background("run", "fake", [{ hang: true }]);
  expect(await codes("apply fake-1", "undo fake-2", "diff fake-3", `diff ${id}`, "diff fake-2")).toEqual([
    busy,
    busy,
    busy,
    busy,
    undefined,
  ]);
  await w.run("cancel", id);
  await w.background("send", "fake-1", [{ hang: true }]);
  expect(await codes("apply fake-1", "undo fake-1", "diff fake-1", "discard fake-1")).toEqual([busy, busy, busy, busy]);
  expect([w.has("a"), w.has("b")]).toEqual([false, true]);
});

test("where there is no record, each says why", async ({ w }) => {
  await work(w, "touch a");
  const refusal = async (...args) => (await w.json(...args)).error.message;
  for (const command of ["diff", "undo"]) expect(await refusal(command, "fake-1")).toContain("not in a git repository");
  for (const command of ["apply", "discard"]) expect(await refusal(command, "fake-1")).toContain("has no worktree");
  expect(await refusal("run", "fake", "hi", "--patch", "out.patch")).toContain("not in a git repository");
  expect(await refusal("send", "fake-1", "hi", "--apply")).toContain("has no worktree");

  repository(w.cwd, PROJECT);
  w.configure({ checkpoints: false });
  expect(await work(w, "touch b")).not.toHaveProperty("changes");
  expect(await refusal("undo", "fake-2")).toContain('"checkpoints": false');
  expect(existsSync(join(w.home, "checkpoints"))).toBe(false);
  expect((await work(w, "touch c", "--worktree")).changes.files).toBe(1);
});

test("--patch writes the changes even of a job that fails, and a bad path stops it before it starts", async ({ w }) => {
  repository(w.cwd, PROJECT);
  expect((await w.json("run", "fake", "hi", "--patch", "no/such/folder")).code).toBe(2);
  expect((await w.json("run", "fake", "hi", "--patch", "a", "--background")).code).toBe(2);
  expect(w.log()).toEqual([]);
  expect((await w.run("run", "fake", [shell("echo a > a"), { fail: "No" }], "--patch", "~/out.patch")).code).toBe(1);
  expect(read(w, "../out.patch")).toBe((await w.run("diff", "fake-1")).stdout);
  expect(read(w, "../out.patch")).toContain("+++ b/a\n");
});

test("at a terminal the patch is coloured, and a file's escapes are only shown", async ({ w }) => {
  repository(w.cwd, PROJECT);
  await work(w, String.raw`printf '\033[2Jx\n' > "$(printf 'a\033[2J\nb')" && printf '\0\2' > logo.bin`);
  const shown = async (...flags) => (await w.start(["diff", "fake-1", ...flags], { terminal: true }).done).stdout;
  const [patch, stat] = [await shown(), await shown("--stat")];
  expect(patch).toContain("\x1b[32m+\\u001b[2Jx\x1b[39m");
  expect(stat).toContain("A a\\u001b[2J\\nb ");
  expect([(patch + stat).includes("\x1b[2J"), patch.includes("literal")]).toEqual([false, false]);
  expect((await w.run("diff", "fake-1")).stdout).toContain("+\x1b[2Jx\n");
});
