import { chmodSync, existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { diffOf, edit, goOn, project, read, sh, usersRepository } from "../support/git-work.ts";
import { test } from "../support/in-process.ts";
import { needs, needsThat } from "../support/needs.js";
import { filesIn, jsonLines, numbered, repository, shell, work } from "../support/repo.ts";

describe("a worktree's repository", () => {
  test("has a stash, a config and branches of its own", async ({ w }) => {
    project(w);
    sh(w, "git branch other && echo stashed > a && git stash -q");
    const before = usersRepository(w);
    await work(
      w,
      "git stash; git stash pop; git config user.name Agent; git branch -D other; git tag v1",
      "--worktree",
    );
    expect([usersRepository(w), await diffOf(w)]).toEqual([before, []]);
  });

  test("borrows the user's objects with no copy, and outlasts their gc", async ({ w }) => {
    project(w);
    sh(
      w,
      "git switch -qc doomed && echo doomed > c && git add c && git commit -qm doomed && git switch -q main && git gc -q",
    );
    const { worktree } = await work(w, edit("a", 2, "two"), "--worktree");
    const [pack] = readdirSync(w.path(".git/objects/pack")).filter((name) => name.endsWith(".pack"));
    expect([
      statSync(w.path(`.git/objects/pack/${pack}`)).nlink,
      sh(w, "find .git/objects -type f", worktree.path),
    ]).toEqual([2, ".git/objects/info/alternates"]);
    sh(w, `git branch -D doomed ${worktree.branch}; echo new > b; git commit -qa --amend -m new`);
    sh(w, "git reflog expire --expire=now --all; git gc -q --prune=now");
    expect(sh(w, "git fsck --no-dangling && git show doomed:c", worktree.path)).toBe("doomed");
    expect(await diffOf(w)).toEqual(["-2", "+two"]);
  });

  test("sees the user's branches as they are at each turn's start, but keeps one that its agent has moved", async ({
    w,
  }) => {
    project(w);
    sh(w, "git branch gone && git branch moved");
    const { worktree } = await work(
      w,
      "git switch -q moved && git commit -q --allow-empty -m agent && git switch -q -",
      "--worktree",
    );
    sh(
      w,
      "git commit -q --allow-empty -m later; git branch -D gone; git branch gone/new; git branch -f moved; git tag v2",
    );
    await goOn(w, "true");
    expect(sh(w, "git for-each-ref --format='%(refname:short) %(subject)' | grep -v agentctl", worktree.path)).toBe(
      "gone/new later\nmain later\nmoved agent\nv2 later",
    );
  });

  test.for([
    ["in .git", ".git/hooks", "true"],
    [
      "in an ignored folder, as husky keeps them",
      ".husky/_",
      "git config core.hooksPath .husky/_; echo '*' > .husky/_/.gitignore",
    ],
    ["in the home", "../hooks", "git config --global core.hooksPath '~/hooks'"],
  ])("runs the user's hooks %s", async ([, folder, arrange], { w }) => {
    project(w);
    chmodSync(w.write(`${folder}/commit-msg`, '#!/bin/sh\necho Hooked >> "$1"\n'), 0o755);
    sh(w, arrange);
    const { worktree, changes } = await work(w, "git commit -q --allow-empty -m Work", "--worktree");
    expect([sh(w, `git log -1 --format=%B ${worktree.branch}`), changes.files]).toEqual(["Work\nHooked", 0]);
  });

  test("commits as the user would there, but with no signature", async ({ w }) => {
    project(w);
    w.write("../work.config", "[user]\nemail = work@example.invalid\n");
    sh(
      w,
      `git config --global includeIf.gitdir:${w.cwd}/.path ${w.folder}/work.config; git config commit.gpgSign true`,
    );
    const { worktree } = await work(w, "git commit -q --allow-empty -m Work", "--worktree");
    expect(sh(w, `git log -1 --format='%s %ae' ${worktree.branch}`)).toBe("Work work@example.invalid");
  });

  test("is made again if its agent deletes it, and the work stays its own", async ({ w }) => {
    project(w);
    sh(w, `${edit("a", 11, "mine")}; echo private > notes`);
    const { worktree } = await work(w, `${edit("a", 2, "two")}; rm -rf .git`, "--worktree");
    expect(await diffOf(w)).toEqual(["-2", "+two"]);
    expect(sh(w, "git log --format=%s", worktree.path)).toBe("A step");
  });

  test("gets its branch's name from --name, which must be free", async ({ w }) => {
    project(w);
    sh(w, "git branch agentctl/taken");
    expect((await work(w, "true", "--worktree", "--name", "parser")).worktree.branch).toBe("agentctl/parser");
    expect(await w.json("run", "fake", "hi", "--worktree", "--name", "taken")).toMatchObject({
      code: 2,
      error: { message: expect.stringContaining("has a branch agentctl/taken already") },
    });
    expect(sh(w, "git branch --list 'agentctl/*' | wc -l")).toBe("2");
  });

  test("takes one writer at a time", async ({ w }) => {
    project(w);
    const { worktree } = await work(w, "true", "--worktree");
    await w.background("send", "fake-1", [{ hang: true }]);
    const guest = (...flags) => w.json("-C", worktree.path, "run", "fake", "hi", ...flags);
    expect((await guest()).error).toMatchObject({
      code: "conversation.busy",
      message: expect.stringContaining("fake-1"),
    });
    expect((await guest("--approve", "reads")).code).toBe(0);
    await w.run("cancel", "fake-1");
    expect((await guest()).code).toBe(0);
  });
});

describe("the user's branch", () => {
  const PRIVATE = Array.from({ length: 9 }, (_, line) => `private ${line}\n`).join("");
  async function withUncommitted(w, command) {
    project(w);
    sh(w, edit("a", 11, "mine"));
    w.write("notes", PRIVATE);
    const { stdout, stderr } = await w.run(
      "run",
      "fake",
      [shell(command)],
      "--worktree",
      "--name",
      "x",
      "--output",
      "jsonl",
    );
    return { said: stdout + stderr, log: sh(w, "git log -p --format='%s by %an' main..agentctl/x") };
  }
  const WORK = edit("a", 2, "two");

  test.for([
    ["git add -A", `${WORK}; git add -A; git commit -qm Work`],
    ["an amend", `${WORK}; git commit -qa --amend -m Work`],
    ["a soft reset", `git reset -q --soft HEAD~; ${WORK}; git commit -qam Work`],
    ["a branch of its own", `git switch -qc fix; ${WORK}; git commit -qam Work`],
    ["a hard reset", `git reset -q --hard main; ${WORK}; git commit -qam Work`],
  ])("has the agent's commit and none of the user's uncommitted work, after %s", async ([, command], { w }) => {
    const { log } = await withUncommitted(w, command);
    expect(log.match(/^(\w.* by .*|[+-]\w.*)/gm)).toEqual(["Work by User", "-2", "+two"]);
    expect(await diffOf(w, "x")).toEqual(["-2", "+two"]);
    expect(sh(w, "git cat-file --batch-all-objects --batch")).not.toContain("private");
    await w.run("apply", "x");
    expect([read(w, "a"), read(w, "notes")]).toEqual([numbered({ 2: "two", 11: "mine" }), PRIVATE]);
  });

  test.for([
    ["edits a file of theirs", "echo more >> notes"],
    ["renames one", "git mv notes docs.md; echo more >> docs.md"],
    ["copies one", "cp notes notes.bak"],
  ])("stays where it was if a commit %s, and apply still works", async ([, command], { w }) => {
    const { log, said } = await withUncommitted(w, `${command}; git add -A; git commit -qm Work`);
    expect([log, said]).toEqual(["", expect.stringContaining("build on your uncommitted work in notes")]);
    expect((await w.json("apply", "x")).data.files).toHaveLength(1);
  });

  test.for([
    ["refuses a push, which would publish the user's uncommitted work", "echo private > notes", ""],
    ["can be pushed by the agent if nothing was uncommitted", "true", "Work"],
  ])("%s", async ([, arrange, pushed], { w }) => {
    project(w);
    sh(
      w,
      `git init -q --bare ../remote; git remote add origin ../unused; git config remote.origin.pushUrl ${w.folder}/remote; ${arrange}`,
    );
    await work(
      w,
      "git commit -q --allow-empty -m Work; git push -q origin HEAD || git push -q $HOME/remote HEAD || true",
      "--worktree",
    );
    expect(sh(w, "git -C ../remote for-each-ref --format='%(subject)'")).toBe(pushed);
  });

  test("is left alone once the user has moved it or checked it out", async ({ w }) => {
    project(w);
    await work(w, "git commit -q --allow-empty -m First", "--worktree", "--name", "x");
    sh(w, "git switch -q agentctl/x");
    const next = () => w.run("send", "x", [shell("git commit -q --allow-empty -m Next")]);
    expect((await next()).stderr).toContain("it is checked out in");
    sh(w, "git commit -q --allow-empty -m Mine; git switch -q main");
    expect((await next()).stderr).toContain("someone else has moved it");
    expect(sh(w, "git log -2 --format=%s agentctl/x")).toBe("Mine\nFirst");
    expect((await w.run("discard", "x")).stdout).toMatch(/removed its worktree\.[^]*Its branch stays/);
    expect(sh(w, "git log -1 --format=%s agentctl/x")).toBe("Mine");
  });

  test.for(["git add -f .env", ": > .gitignore; git add -A", "cp .env sample; git add sample"])(
    "gets no ignored file of the user's by %s",
    async (command, { w }) => {
      project(w, { ".gitignore": ".env\nbuilt\n", ".worktreeinclude": ".env\n" });
      w.write(".env", "KEY=private\n");
      await work(w, "echo new > built; git add -f built; git commit -qm Built", "--worktree", "--name", "x");
      const { stderr } = await w.run("send", "x", [shell(`${command}; git commit -qm Careless`)]);
      expect(stderr).toContain("they hold .env, which git ignores");
      expect(sh(w, "git log -1 --format=%s agentctl/x")).toBe("Built");
    },
  );

  test("gets the objects of Git LFS that its commits need", async ({ w }) => {
    needs("git-lfs");
    project(w);
    sh(w, "git lfs install --local; git lfs track '*.bin'; git add .; git commit -qm LFS");
    await work(w, "echo large > new.bin; git add .; git commit -qm Work", "--worktree", "--name", "x");
    expect((await w.json("rm", "x")).data.kept).toEqual([]);
    sh(w, "git merge -q agentctl/x");
    expect(read(w, "new.bin")).toBe("large\n");
  });
});

test("our git runs no program that a repository names", async ({ w }) => {
  project(w, { ".gitattributes": "* diff=trap merge=trap\n" });
  const trap = w.write("../trap", `#!/bin/sh\necho "$0 $*" >> ${w.folder}/ran\n`);
  chmodSync(trap, 0o755);
  const events = ["reference-transaction", "post-index-change", "post-checkout", "post-commit", "pre-auto-gc"];
  const keys = [
    "hook.trap.command",
    "core.fsmonitor",
    "core.sshCommand",
    "diff.trap.textconv",
    "merge.trap.driver",
    "gpg.program",
  ];
  const arm = [
    ...events.map((event) => `cp ${trap} .git/hooks/${event}; git config --add hook.trap.event ${event}`),
    ...keys.map((key) => `git config ${key} ${trap}`),
  ].join("; ");
  const filter = `git config filter.trap.clean ${trap}; git config filter.trap.smudge ${trap}; echo '* filter=trap' > .git/info/attributes`;
  const quietly = "git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c hook.trap.event= -c filter.trap.clean=";
  sh(w, `${edit("b", 11, "mine")}; ${arm}`);
  const inner = `git init -q inner; (cd inner; echo i > i; git add i; git commit -qm i; ${arm}; ${filter}; touch i)`;
  await work(w, `${edit("a", 2, "two")}; ${quietly} commit -qam Work; ${inner}; ${arm}; ${filter}`, "--worktree");
  sh(w, `${edit("a", 9, "nine")}; ${quietly} commit -qm Later a`);
  for (const command of ["update", "diff", "apply", "undo", "discard", "rm"])
    expect((await w.json(command, "fake-1")).error, command).toBeUndefined();
  expect([w.has("../ran") && read(w, "../ran"), w.has("inner/i")]).toEqual([false, true]);
});

describe("it works in", () => {
  async function roundTrip(w, file = "a") {
    await work(w, `${edit(file, 2, "two")}; git commit -qam Work`, "--worktree", "--name", "x");
    expect(sh(w, "git log -1 --format=%s agentctl/x; git fsck --no-dangling --connectivity-only")).toBe("Work");
    sh(w, `${edit(file, 9, "nine")}; git commit -qam Later`);
    for (const command of ["update", "apply", "discard"]) expect((await w.json(command, "x")).error).toBeUndefined();
    expect(read(w, file)).toBe(numbered({ 2: "two", 9: "nine" }));
  }
  const cloneOf = (w, flags, files) => {
    const source = join(w.folder, "source");
    project(w);
    repository(source, files)(["config", "uploadpack.allowFilter", "true"]);
    sh(w, `cd ..; rm -rf project; git clone -q ${flags} file://${source} project`);
  };

  test("a sparse and partial clone, whose remote is gone", async ({ w }) => {
    cloneOf(w, "--filter=blob:none --sparse", { a: numbered(), "far/c": "far\n" });
    sh(w, "mv ../source ../away");
    await roundTrip(w);
  });

  test("a shallow clone", async ({ w }) => {
    cloneOf(w, "--depth 1", { a: numbered() });
    await roundTrip(w);
  });

  test("a linked worktree of the user's", async ({ w }) => {
    project(w);
    sh(w, "cd ..; mv project main; git -C main worktree add -q ../project -b feature");
    await roundTrip(w);
  });

  test.for(["--object-format=sha256", "--ref-format=reftable"])("a repository made with %s", async (flag, { w }) => {
    project(w);
    const canMake = sh(w, `rm -rf .git; git init -q ${flag} 2>/dev/null && echo yes || git init -q`) === "yes";
    // Only a later git than Debian's has reftables, and CI runs these tests on one too.
    needsThat(canMake || flag.includes("reftable"), `needs a git with ${flag}`);
    sh(w, "git add .; git commit -qm First");
    await roundTrip(w);
    for (const repo of [w.cwd, `host:${w.cwd}`]) {
      sh(w, `git config --global url.file://${w.cwd}.insteadOf host:${w.cwd}`);
      const file = w.write(
        `../${repo.length}.jsonl`,
        jsonLines({ agent: "fake", repo, prompt: [shell("echo c > c")] }),
      );
      expect(JSON.parse((await w.run("batch", file)).stdout).patch).toContain("+c\n");
    }
  });

  test("a checkout whose modes git does not trust", async ({ w }) => {
    project(w);
    sh(w, "git config core.fileMode false; chmod +x a b");
    await work(w, `${edit("a", 2, "two")}; rm b`, "--apply");
    expect(filesIn(w.cwd)).toEqual({ a: `*${numbered({ 2: "two" })}` });
  });

  test("no repository of another user, and says why", async ({ w }) => {
    project(w);
    const refusal =
      'echo "fatal: detected dubious ownership; git config --global --add safe.directory $PWD" >&2; exit 128';
    chmodSync(w.write("../bin/git", `#!/bin/sh\n${refusal}`), 0o755);
    const { message } = (await w.json("run", "fake", "hi", "--worktree")).error;
    expect([message.includes("belongs to another user"), message.includes("git init")]).toEqual([true, false]);
  });
});

describe("work that exists nowhere else", () => {
  test.for([
    ["rm", "fake-1"],
    ["gc", "--older-than", "0"],
  ])("outlasts %s, and can still be applied", async (command, { w }) => {
    project(w);
    const { worktree } = await work(w, edit("a", 2, "two"), "--worktree", "--close");
    expect((await w.json(...command)).data).toMatchObject({ conversations: ["fake-1"], kept: [worktree.path] });
    expect(await diffOf(w)).toEqual(["-2", "+two"]);
    await w.run("apply", "fake-1");
    expect((await w.json(...command)).data.kept).toEqual([]);
    expect([read(w, "a"), existsSync(worktree.path), readdirSync(join(w.home, "objects"))]).toEqual([
      numbered({ 2: "two" }),
      false,
      [],
    ]);
  });

  test("includes the commits of a branch that the user has deleted", async ({ w }) => {
    project(w);
    const { worktree } = await work(w, `${edit("a", 2, "two")}; git commit -qam Work`, "--worktree");
    sh(w, `git branch -D ${worktree.branch}`);
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([worktree.path]);
  });

  test("is not applied work that the user has committed and then rewritten", async ({ w }) => {
    project(w);
    await work(w, edit("a", 2, "two"), "--apply");
    sh(w, `git commit -qam Applied; ${edit("a", "two", "deux")}; git commit -qam Rewritten`);
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
  });

  test("in a batch's clone is its commits, and not the changes that its patch has", async ({ w }) => {
    project(w);
    const lines = ["echo c > c", "echo c > c; git add c; git commit -qm Work"].map((command) => ({
      agent: "fake",
      repo: w.cwd,
      prompt: [shell(command)],
    }));
    await w.run("batch", w.write("../jobs.jsonl", jsonLines(...lines)), "--parallel", "1");
    expect((await w.json("rm", "fake-1")).data.kept).toEqual([]);
    expect(Object.values((await w.json("rm", "fake-2")).data.keptBecause)).toEqual([
      expect.stringContaining("commits"),
    ]);
    await w.run("discard", "fake-2");
    await w.run("rm", "fake-2");
    expect(readdirSync(join(w.home, "clones"))).toEqual([]);
  });
});
