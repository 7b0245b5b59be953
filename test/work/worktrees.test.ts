import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { nextIn } from "../support/inbox.ts";
import { needs, SYSTEM_PATH } from "../support/needs.js";
import { COMMIT, filesIn, jsonLines, repository, shell, work } from "../support/repo.ts";
import { delegate } from "../support/test.ts";

const PROJECT = { ".gitignore": ".env\nnode_modules\n*.log\n", "a.txt": "a\n", "sub/b.txt": "b\n" };
const sh = (w, line, cwd = w.cwd) => execFileSync("sh", ["-c", line], { cwd, env: w.env, stdio: "pipe" }).toString();
const worktreesOf = (w) => (existsSync(join(w.home, "worktrees")) ? readdirSync(join(w.home, "worktrees")) : []);

function withSubmodule(w) {
  repository(join(w.folder, "library"), { "lib.txt": "lib\n" });
  const git = repository(w.cwd, PROJECT);
  git(["-c", "protocol.file.allow=always", "submodule", "add", join(w.folder, "library"), "lib"]);
  git(["commit", "-m", "Library"]);
  return git;
}

describe("a worktree is as the user's checkout is", () => {
  const CHECKOUTS = {
    "a filter with a key of its own": [
      `mkdir .git/vault && echo k > .git/vault/key && echo 'secret filter=vault' > .gitattributes && echo plain > secret
       for way in clean smudge; do git config filter.vault.$way 'test -f "$(git rev-parse --git-dir)/vault/key" && tr a-z n-za-m'; done
       git config filter.vault.required true && git add . && ${COMMIT} -m.`,
    ],
    "git-crypt": [
      `git-crypt init && echo 'secret filter=git-crypt' > .gitattributes && echo plain > secret && git add . && ${COMMIT} -m.`,
      "git-crypt",
    ],
    LFS: [
      `git lfs install --local && git lfs track secret && echo plain > secret && git add . && ${COMMIT} -m.`,
      "git-lfs",
    ],
    "a sparse checkout": ["git sparse-checkout init --cone --sparse-index && git sparse-checkout set other"],
    "a branch named agentctl": ["git branch agentctl"],
    "a file named HEAD": [`echo h > HEAD && git add . && ${COMMIT} -m. && echo more >> HEAD`],
    "Latin-1 names": [
      String.raw`echo a > "$(printf 'a\351')" && git add . && ${COMMIT} -m. && echo b > "$(printf 'b\351')"`,
    ],
    "a detached HEAD": ["git checkout --detach"],
    "a repository inside": [`git init inner && cd inner && echo i > i && git add . && ${COMMIT} -m.`],
    "a folder that has become a link": ["mv sub elsewhere && ln -s elsewhere sub"],
  };

  test.for(Object.keys(CHECKOUTS))("with %s", async (name, { w }) => {
    const [arrange, program] = CHECKOUTS[name];
    if (program) needs(program);
    repository(w.cwd, PROJECT);
    sh(w, arrange);
    const { worktree, changes } = await work(w, "true", "--worktree");
    expect([filesIn(worktree.path), changes.files]).toEqual([filesIn(w.cwd), 0]);
    expect(sh(w, "git status --short", worktree.path)).toBe("");
    const uncommitted = sh(w, "git status --short --no-renames").replace(/^...|\/$/gm, "");
    expect(sh(w, "git diff --no-renames --name-only main", worktree.path).split("\n").sort()).toEqual(
      uncommitted.replace("elsewhere", "elsewhere/b.txt").split("\n").sort(),
    );

    await w.run("send", "fake-1", [shell(`echo more >> secret && git add secret && ${COMMIT} -m.`)], "--apply");
    expect(filesIn(w.cwd)).toEqual({ ...filesIn(worktree.path), secret: expect.stringMatching(/more\n$/) });
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
  });

  test("with a submodule, which an apply moves to the agent's commit", async ({ w }) => {
    withSubmodule(w);
    w.write("lib/mine", "mine");
    const { worktree } = await work(w, `cd lib && echo more >> lib.txt && ${COMMIT} -am.`, "--worktree");
    expect(filesIn(join(worktree.path, "lib"))).toEqual({ "lib.txt": "lib\nmore\n", mine: "mine" });
    expect((await w.json("apply", "fake-1")).data.files).toMatchObject([{ path: "lib/lib.txt", added: 1 }]);
    expect(sh(w, "git -C lib status --short")).toBe("?? mine\n");
    expect([sh(w, "git status --short"), sh(w, "git -C lib ls-tree --name-only HEAD")]).toEqual([
      " M lib\n",
      "lib.txt\n",
    ]);
    await w.run("apply", "fake-1", "--revert");
    expect([sh(w, "git diff --ignore-submodules=untracked"), filesIn(w.path("lib"))]).toEqual([
      "",
      { "lib.txt": "lib\n", mine: "mine" },
    ]);
  });

  test("from a subfolder, where the agent and its check run", async ({ w }) => {
    repository(w.cwd, PROJECT);
    expect(
      (await w.run("-C", "sub", "run", "fake", [{ touch: "made" }], "--check", "test -f b.txt", "--apply")).code,
    ).toBe(0);
    expect(w.has("sub/made")).toBe(true);
  });

  test("when twenty start at once", async ({ w }) => {
    const git = repository(w.cwd, PROJECT);
    const jobs = await Promise.all(Array.from({ length: 20 }, (_, index) => work(w, `touch ${index}`, "--worktree")));
    expect(jobs.map(({ changedFiles }) => changedFiles.map(({ path }) => Number(path)))).toEqual(
      jobs.map((_, index) => [index]),
    );
    expect(git(["branch"]).split("\n")).toHaveLength(21);
  });
});

/** Puts a git on the PATH that runs these shell commands before the one with these words. */
function gitThatFirst(w, words, commands) {
  const script = `#!/bin/sh\ncase "$*" in *"${words}"*) ${commands};; esac; PATH=${SYSTEM_PATH} exec git "$@"`;
  chmodSync(w.write("../bin/git", script), 0o755);
}

test("Ctrl-C during a slow checkout starts nothing and leaves nothing", async ({ w }) => {
  w.useRealProcesses();
  const git = repository(w.cwd, PROJECT);
  gitThatFirst(w, "read-tree", `touch ${w.folder}/slow; exec sleep 600`);
  const run = w.start(["run", "fake", "hi", "--worktree"]);
  await expect.poll(() => w.has("../slow")).toBe(true);
  run.child.kill("SIGINT");
  expect(await run.done).toMatchObject({
    code: 130,
    stderr: expect.stringMatching(/Stopping…[^]*before anything was started/),
  });
  expect([worktreesOf(w), git(["branch"]), readdirSync(join(w.home, "objects"))]).toEqual([[], "* main", []]);
  expect([w.log(), await w.agentProcesses(), (await w.json("ps", "--all")).data.conversations]).toEqual([[], [], []]);
});

test("side by side, a checkout that fails takes the earlier ones with it", async ({ w }) => {
  const git = repository(w.cwd, PROJECT);
  gitThatFirst(w, "read-tree -m -u", `mkdir ${w.folder}/added || exit 1`);
  const { error } = await w.json("run", "fake,fake", [{ hang: true }], "--timeout", "30s");
  expect(error.code).toBe("worktree.failed");
  expect((await w.json("ps", "--all")).data.jobs).toMatchObject([{ status: "cancelled" }]);
  expect([worktreesOf(w), git(["branch"])]).toEqual([[], "* main"]);
});

describe("set-up", () => {
  test("copies the ignored files that are named, runs the command, and is no part of the changes", async ({ w }) => {
    repository(w.cwd, PROJECT);
    for (const name of [".env", "sub/.env", "node_modules/x/index.js", "node_modules/x/.git/HEAD", "debug.log"])
      w.write(name, name);
    w.write(".worktreeinclude", Buffer.from("\ufeff# Secrets\r\n\r\n.env  \r\n", "utf16le"));
    w.configure({
      worktree: { copy: ["node_modules/"], setup: 'cat .env > installed.log && echo "$AGENTCTL_ORIGIN" > a.txt' },
    });
    const { worktree, changedFiles } = await work(w, "touch made", "--worktree", "--apply");
    expect(filesIn(worktree.path)).toMatchObject({
      "sub/.env": "sub/.env",
      "node_modules/x/index.js": "node_modules/x/index.js",
      "installed.log": ".env",
      "a.txt": `${w.cwd}\n`,
    });
    expect([existsSync(join(worktree.path, "debug.log")), changedFiles.length, filesIn(w.cwd)["a.txt"]]).toEqual([
      false,
      1,
      "a\n",
    ]);

    rmSync(join(worktree.path, "installed.log"));
    await w.run("send", "fake-1", "hi");
    expect(existsSync(join(worktree.path, "installed.log")), "it has run again").toBe(false);
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
  });

  test("of a project needs trust, and a batch's clone gets it too", async ({ w }) => {
    withSubmodule(w);
    w.write(".env", "KEY");
    w.write(".agentctl.json", JSON.stringify({ worktree: { copy: [".env"], setup: "cp .env installed.log" } }));
    const check = ["--check", "test -f installed.log -a -f lib/lib.txt", "--rounds", "1"];
    expect(await w.run("run", "fake", "hi", "--worktree", ...check)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("ignored: worktree.setup"),
    });
    await w.run("trust");
    expect((await w.run("run", "fake", "hi", "--worktree", ...check)).code).toBe(0);
    const file = w.write(
      "../jobs.jsonl",
      jsonLines({ agent: "fake", repo: w.cwd, prompt: [shell("git init -q new && echo n > new/n")] }),
    );
    expect((await w.run("batch", file, ...check)).code).toBe(0);
    expect(JSON.parse(readFileSync(join(w.folder, "jobs.results.jsonl"), "utf8"))).toMatchObject({
      check: { passed: true },
      patch: expect.stringMatching(/^diff --git a\/new\/n b\/new\/n\n[^]*\+n\n$/),
    });
  });

  test("that fails says why, prompts nobody, and is tried again by the next prompt", async ({ w }) => {
    repository(w.cwd, PROJECT);
    w.configure({ worktree: { setup: "echo first; echo then >&2; exit 3" } });
    expect(await w.json("run", "fake", "hi", "--worktree")).toMatchObject({
      code: 1,
      error: { code: "worktree.failed", message: expect.stringContaining("exited with code 3.\nfirst\nthen\n") },
    });
    expect(w.log()).toEqual([]);
    w.configure({ worktree: { setup: "touch mended.log" } });
    expect((await w.run("send", "fake-1", "hi", "--check", "test -f mended.log")).code).toBe(0);
  });

  test.for([
    ["cancel", [], "cancelled"],
    ["timeout", ["--timeout", "1"], "timeout"],
  ])("shows in ps, and leaves no process after a %s", async ([how, flags, status], { w }) => {
    w.useRealDaemon();
    await w.run("daemon", "start");
    repository(w.cwd, PROJECT);
    needs("setsid");
    w.configure({ worktree: { setup: "(setsid sleep 600 &); touch $HOME/began; sleep 600" } });
    const id = await w.background("run", "fake", "hi", "--worktree", ...flags);
    if (how === "cancel") {
      await expect.poll(() => w.has("../began")).toBe(true);
      expect((await w.run("ps")).stdout).toMatch(/queued .*its set-up: \(setsid/);
      await w.run("cancel", id);
    }
    expect((await w.json("wait", id)).data).toMatchObject({ status, startedAt: null });
    expect([await w.agentProcesses(), w.log()]).toEqual([[], []]);
  });

  test("for a parent that may edit is a command to approve", async ({ w }) => {
    repository(w.cwd, PROJECT);
    w.configure({ worktree: { setup: "touch $HOME/ran" } });
    const id = await w.background("run", "fake", [delegate("hi", { worktree: true })], "--approve", "edits");
    const approval = await nextIn(w);
    expect([approval.command, w.has("../ran")]).toEqual(["touch $HOME/ran", false]);
    await w.run("approve", approval.id);
    expect([(await w.json("wait", id)).data.reply, w.has("../ran")]).toEqual(["completed(hi);", true]);
  });
});

describe("rm", () => {
  test.for([
    ["an edit", "echo x >> a.txt", "neither applied nor committed to a branch of yours (a.txt)"],
    ["an ignored file", "echo x > results.log", "ignored files that were written there (results.log)"],
    ["a file in an ignored folder", "mkdir -p node_modules/a && echo x > node_modules/a/b", "(node_modules/)"],
    ["an edit that git is told to overlook", "git update-index --skip-worktree a.txt && echo x >> a.txt", "(a.txt)"],
    ["a version that is only staged", "echo x >> a.txt && git add a.txt && echo a > a.txt", "only staged (a.txt)"],
    [
      "a commit on another branch",
      `git switch -qc try && ${COMMIT} --allow-empty -m. && git switch -q -`,
      "commits on no branch",
    ],
    ["a stash", "echo x >> a.txt && git -c user.name=a -c user.email=a@b stash -q", "a stash"],
    ["a commit in a submodule", `cd lib && ${COMMIT} --allow-empty -m.`, "commits of their own (lib)"],
    ["an edit in a submodule", "echo x >> lib/lib.txt", "(lib/lib.txt)"],
    ["an edit and no repository", "echo x >> a.txt && rm -rf .git", "(a.txt)"],
  ])("keeps a worktree with %s, and says so", async ([, command, reason], { w }) => {
    withSubmodule(w);
    const { worktree } = await work(w, command, "--worktree", "--close");
    const before = filesIn(worktree.path);
    expect((await w.json("gc", "--older-than", "0", "--dry-run")).data.kept).toEqual([worktree.path]);
    const { stdout } = await w.run("rm", "fake-1");
    expect([stdout, filesIn(worktree.path)]).toEqual([expect.stringContaining(reason), before]);
  });

  test.for([
    ["only the user's own changes", "true"],
    ["committed work", `echo x > new && git add new && ${COMMIT} -m.`],
    [
      "a commit on no branch, which the user's branch has",
      `git checkout -q --detach && echo x > new && git add new && ${COMMIT} -m.`,
    ],
    ["what the agent's tests have cached", "mkdir node_modules node_modules/.cache && echo x > node_modules/.cache/a"],
    ["an ignored file that the check has written", "true", "--check", "echo x > report.log"],
    ["applied work", "echo x >> a.txt && echo x > new", "--apply"],
  ])("removes one with %s", async ([, command, ...flags], { w }) => {
    const git = withSubmodule(w);
    for (const name of ["a.txt", "mine", "lib/lib.txt"]) w.write(name, "mine\n");
    const { worktree } = await work(w, command, "--worktree", ...flags);
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
    expect([worktreesOf(w), git(["worktree", "list"]).includes(worktree.path)]).toEqual([[], false]);
    expect(git(["branch"])).toContain(worktree.branch);
  });

  test("and discard are refused while another conversation works in the worktree", async ({ w }) => {
    repository(w.cwd, PROJECT);
    const { worktree } = await work(w, "true", "--worktree", "--close");
    await w.background("-C", join(worktree.path, "sub"), "run", "fake", [{ hang: true }]);
    for (const command of ["rm", "discard"])
      expect((await w.json(command, "fake-1")).error).toMatchObject({
        code: "conversation.busy",
        message: expect.stringContaining("fake-2"),
      });
    expect((await w.json("gc", "--older-than", "0")).data.conversations).toEqual([]);
    writeFileSync(join(worktree.path, "still-there"), "");
  });
});
