import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { answersIn } from "../support/inbox.ts";
import { filesIn, shell } from "../support/repo.ts";
import { CHECK, counting, inWorktree, MEND, project, promptsOf } from "./setup.ts";

const mendsWith = (w, command, config = {}) =>
  w.configure({ agents: { fake: w.agent({ replies: { "[agentctl check]": [shell(command)] } }) }, ...config });
const copiesOf = ({ path }) => readdirSync(join(path, "../../copies"));

describe("a worktree's check", () => {
  test("runs on what an apply would bring, with CI set, and leaves the work as it is", async ({ w }) => {
    project(w);
    w.write("mine", "uncommitted");
    const check = `${CHECK} && test "$CI" = true -a -f mine -a ! -e ignored && git status --short && rm answer`;
    const { data } = await inWorktree(w, `${MEND} && touch ignored`, "--check", check);
    expect(data.check).toMatchObject({ passed: true, before: "failed", output: "42\n M answer\n?? mine" });
    expect(data.changedFiles).toMatchObject([{ path: "answer", status: "modified" }]);
  });

  test.for([
    ["an ignored file", "touch ignored"],
    ["a new dependency", "touch node_modules/ignored"],
    ["a changed dependency", "echo 42 > node_modules/dependency"],
  ])("does not find %s that its last run has left", async ([, leave], { w }) => {
    project(w);
    w.write("node_modules/dependency", "as installed");
    mendsWith(w, "echo again >> README");
    const isLeft = "test -e ignored -o -e node_modules/ignored || grep 42 node_modules/dependency";
    const check = `${isLeft} && exit; cat node_modules/dependency; ${leave}; false`;
    const { data } = await inWorktree(w, MEND, "--check", check);
    expect(data.check).toMatchObject({ passed: false, rounds: 3, output: "as installed" });
  });

  test("keeps its set-up and its compiler's cache between rounds, and is torn down with the worktree", async ({
    w,
  }) => {
    project(w, { ".gitignore": "node_modules\ntarget\n" });
    const log = `${w.folder}/log`;
    const worktree = {
      setup: `mkdir node_modules && touch node_modules/a && echo up >> ${log}`,
      teardown: `echo down >> ${log}`,
    };
    mendsWith(w, MEND, { worktree });
    const { data } = await inWorktree(
      w,
      "echo 40 > answer",
      "--check",
      `mkdir -p target; cat answer >> target/seen; cat target/seen; ${CHECK} -q`,
    );
    expect([data.check.output, readFileSync(log, "utf8")]).toEqual(["41\n40\n42\n42", "up\nup\n"]);
    await w.run("discard", "fake-1");
    expect([readFileSync(log, "utf8"), copiesOf(data.worktree)]).toEqual(["up\nup\ndown\ndown\n", []]);
  });

  test("is set up for each set of files if the set-up builds something", async ({ w }) => {
    project(w, { ".gitignore": "dist\n" });
    w.configure({ worktree: { setup: "mkdir dist && cp answer dist" } });
    expect((await inWorktree(w, MEND, "--check", "grep 42 dist/answer")).data.check).toMatchObject({
      passed: true,
      before: "failed",
    });
  });

  test("is set up again for a changed list of dependencies, and tells the agent if that fails", async ({ w }) => {
    project(w, { "requirements.txt": "old\n" });
    mendsWith(w, "echo new > requirements.txt", {
      worktree: { setup: "! grep typo requirements.txt && cp requirements.txt ignored" },
    });
    const { data } = await inWorktree(w, "echo typo > requirements.txt", "--check", "grep new ignored");
    expect([data.check.passed, promptsOf(w)[1]]).toEqual([
      true,
      expect.stringMatching(/could not be set up[^]*> typo/),
    ]);
  });
});

describe("a verdict", () => {
  test("that is known is not computed again, for a rival, a later turn or the apply", async ({ w }) => {
    project(w);
    const { command, runs } = counting(w);
    await w.json("run", "fake,fake", [shell(MEND)], "--check", command);
    expect((await w.json("send", "fake-1", "Why?")).data.check).toMatchObject({ passed: true, before: "failed" });
    expect([(await w.json("apply", "fake-1")).code, runs()]).toEqual([0, ["41", "42"]]);
  });

  test("is sought again after each later turn, until --no-check", async ({ w }) => {
    project(w);
    await inWorktree(w, MEND, "--rounds", "1");
    expect((await w.json("send", "fake-1", [shell("echo 43 > answer")])).error.code).toBe("check.failed");
    const asked = await w.run("send", "fake-1", "Why?", "--rounds", "3", "--approve", "reads");
    expect([asked.code, asked.stderr.includes("agentctl apply"), promptsOf(w).at(-1)]).toEqual([1, false, "Why?"]);
    expect((await w.json("send", "fake-1", "Enough", "--no-check")).code).toBe(0);
  });

  test.for([[["--worktree"]], [[]]])(
    "with %j is out of date once the files differ, and holds again when they do not",
    async ([flags], { w }) => {
      project(w);
      const { worktree } = (await w.json("run", "fake", [shell(MEND)], "--check", CHECK, ...flags)).data;
      const answer = join(worktree?.path ?? w.cwd, "answer");
      writeFileSync(answer, "43\n");
      expect((await w.run("status")).stdout).toContain("check out of date");
      expect((await w.json("receipt", "fake-1")).data.check).toMatchObject({ outdated: true });
      if (worktree) expect((await w.json("apply", "fake-1")).error.code).toBe("check.failed");
      writeFileSync(answer, "42\n");
      expect((await w.run("result", "fake-1")).stderr).toContain("Check passed");
    },
  );

  test.for([[["--worktree"]], [[]]])(
    "with %j tells the agent and the user of a failure that is older than the work",
    async ([flags], { w }) => {
      project(w);
      w.write("ignored.env", "");
      const { error, data } = await w.json("run", "fake", [shell("echo more > README")], "--check", CHECK, ...flags);
      expect([error.message, data.check.before]).toEqual([
        expect.stringContaining("It fails without the work too"),
        "failed",
      ]);
      expect(promptsOf(w).slice(1)).toEqual([
        expect.stringMatching(/already failed before your work[^]*change nothing more and say why/),
      ]);
      expect((await w.run("status")).stdout).toContain("as before the work");
    },
  );

  test("in the user's checkout does not blame the past for want of an ignored file, and leaves no copy", async ({
    w,
  }) => {
    project(w, { answer: "42\n" });
    w.write("ignored.env", "");
    const { data } = await w.json(
      "run",
      "fake",
      [shell("echo 0 > answer")],
      "--check",
      `test -f ignored.env && ${CHECK}`,
      "--rounds",
      "1",
    );
    expect([data.check.before, readdirSync(`${w.folder}/state/copies`)]).toEqual(["passed", []]);
  });

  test("calls a check flaky that fails and then passes on the same files", async ({ w }) => {
    project(w);
    const { command, runs } = counting(w, `test $(wc -l < ${w.folder}/runs) = 3`);
    const { code, data } = await inWorktree(w, MEND, "--check", command);
    expect([code, data.check.flaky, runs()]).toEqual([0, true, ["41", "42", "42"]]);
    expect((await w.run("status")).stdout).toContain("check passed (flaky)");
  });

  test("pays for no round after one that has changed nothing", async ({ w }) => {
    project(w);
    const { command, runs } = counting(w);
    const { data } = await inWorktree(w, "echo 40 > answer", "--check", command, "--rounds", "9");
    expect([data.check.rounds, promptsOf(w).length, runs()]).toEqual([2, 2, ["41", "40", "40"]]);
  });

  test("gives up the files before the work if they hang, and checks the work", async ({ w }) => {
    project(w);
    const { data } = await inWorktree(w, MEND, "--check", `${CHECK} || sleep 600`, "--timeout", "15");
    expect([data.check.passed, data.check.before]).toEqual([true, undefined]);
  });

  test("does not make a success of work that was not done", async ({ w }) => {
    project(w, { answer: "42\n" });
    await w.json("run", "fake", [{ say: "I cannot reach the database." }], "--worktree", "--check", CHECK);
    const { stdout } = await w.run("status");
    expect(stdout).toMatch(/It says: I cannot reach the database\.\n +nothing was done\n/);
    expect(stdout).not.toMatch(/passed|apply/);
  });
});

test("of a long output the agent gets the first failure, and a file with all of it that it may read", async ({ w }) => {
  const lines = String.raw`echo setting up; printf '\033[31mnot ok 1 - adds\033[0m\n  expected 5\n'; seq -f 'ok %g - a test with no error' 2 4000; false`;
  w.configure({ agents: { fake: w.agent({ replies: { "[agentctl check]": [{ say: "Read." }] } }) } });
  const { id, check } = (await w.json("run", "fake", "hi", "--check", lines, "--rounds", "2")).data;
  expect(check.output).toMatch(
    /^setting up\nnot ok 1 - adds\n {2}expected 5\n[^]*\[…\][^]*ok 4000 - a test with no error$/,
  );
  expect([check.output.length <= 16_384, promptsOf(w)[1].includes(check.outputFile)]).toEqual([true, true]);
  expect(readFileSync(check.outputFile, "utf8").split("\n")).toHaveLength(4003);
  const read = { ask: { title: "Read", kind: "read", locations: [{ path: check.outputFile }] } };
  const later = (await w.json("send", "fake-1", [read], "--rounds", "1")).data;
  expect([await answersIn(w, id), await answersIn(w, later.id)]).toEqual([[], ["allow (mode ask)"]]);
  await w.run("rm", "fake-1");
  expect(existsSync(check.outputFile)).toBe(false);
});

describe("apply", () => {
  const FILES = {
    "lib.sh": "old() { :; }\n",
    "test/run.sh": "set -e; . ./lib.sh; for f in use*.sh; do . ./$f; done\n",
    "use.sh": "old\n",
  };
  async function rivals(w) {
    project(w, FILES);
    await inWorktree(w, "sed -i s/old/new/ lib.sh use.sh");
    await inWorktree(w, "echo old > use-too.sh");
  }

  test("refuses the second of two results that pass alone and fail together", async ({ w }) => {
    await rivals(w);
    expect((await w.json("apply", "fake-1")).code).toBe(0);
    const before = filesIn(w.cwd);
    const { code, error } = await w.json("apply", "fake-2");
    expect([code, error.code, filesIn(w.cwd)]).toEqual([1, "check.failed", before]);
    expect(error.message).toMatch(/--force[^]*old: not found/);
    expect([(await w.json("apply", "fake-2", "--force")).code, w.has("use-too.sh")]).toEqual([0, true]);
  });

  test.for([
    ["echo 40 > answer", false, 1],
    ["echo 40 > answer", true, 1],
    [MEND, false, 0],
    [MEND, true, 0],
  ])("with markers checks the work alone: `%s`, discarded: %s", async ([command, discards, code], { w }) => {
    project(w);
    await w.json("run", "fake", [shell(command), { fail: "No" }], "--worktree", "--check", CHECK);
    if (discards) await w.run("discard", "fake-1");
    w.write("answer", "mine\n");
    const result = await w.json("apply", "fake-1", "--markers");
    expect([result.code, filesIn(w.cwd).answer.includes("<<<<<<<")]).toEqual([code, code === 0]);
    expect(result.error?.message ?? result.data.notes.at(-1)).toMatch(code ? /alone, the check/ : /alone passes/);
  });

  test("refuses one of them also if both come at once", async ({ w }) => {
    await rivals(w);
    const both = await Promise.all(["fake-1", "fake-2"].map((id) => w.json("apply", id)));
    expect(both.map(({ code }) => code).sort((a, b) => a - b)).toEqual([0, 1]);
  });

  test.for([
    [MEND, 0],
    ["echo 40 > answer", 1],
    ["echo true > test/run.sh", 1],
  ])("checks work whose turn was cut off after `%s`, also once it is discarded", async ([command, code], { w }) => {
    project(w);
    const { worktree } = (await w.json("run", "fake", [shell(command), { fail: "No" }], "--worktree", "--check", CHECK))
      .data;
    await w.run("discard", "fake-1");
    expect([(await w.json("apply", "fake-1")).code, copiesOf(worktree)]).toEqual([code, []]);
  });
});

test("a cancel stops the check of an apply in the background, and nothing is applied", async ({ w }) => {
  project(w);
  const check = `test ! -e mine || { touch ${w.folder}/began; sleep 600; }`;
  const id = await w.background("run", "fake", [{ until: w.path("../go") }, shell(MEND)], "--check", check, "--apply");
  w.write("mine");
  w.write("../go");
  await expect.poll(() => w.has("../began")).toBe(true);
  await w.run("cancel", id);
  expect([(await w.json("result", id)).data.applyError.code, filesIn(w.cwd).answer]).toEqual([
    "operation.cancelled",
    "41\n",
  ]);
});
