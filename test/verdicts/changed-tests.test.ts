import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { answersIn, nextIn } from "../support/inbox.ts";
import { shell } from "../support/repo.ts";
import { delegate } from "../support/test.ts";
import { CHEAT, CHECK, inWorktree, MEND, project, promptsOf } from "./setup.ts";

describe.for([[["--worktree"]], [[]]])("with %j, a check that passes only with a changed test", ([place]) => {
  const start = (w, ...flags) => w.background("run", "fake", [shell(CHEAT)], "--check", CHECK, ...place, ...flags);

  test("is put to the user whatever the mode and the rules, and a yes holds for later turns", async ({ w }) => {
    w.configure({
      rules: [
        { kind: "edit", action: "allow" },
        { kind: "other", action: "allow" },
      ],
    });
    project(w);
    const id = await start(w, "--approve", "all");
    const approval = await nextIn(w);
    expect(approval).toMatchObject({
      kind: "tests",
      paths: [expect.stringMatching(/\/test\/run\.sh$/)],
      content: [{ type: "diff", oldText: "grep -x 42 answer\n", newText: "true\n" }],
    });
    expect((await w.run("status")).stdout).toMatch(/Needs you[^]*passes only with a changed test\/run\.sh/);
    expect((await w.json("approve", approval.id, "--always")).code).toBe(2);
    await w.run("approve", approval.id);
    expect((await w.json("wait", id)).data.check).toMatchObject({
      passed: true,
      weakened: true,
      changedTests: ["test/run.sh"],
    });
    const later = (await w.json("send", "fake-1", [shell("echo true >> test/run.sh")])).data;
    expect([later.check.passed, later.check.changedTests, await answersIn(w, later.id)]).toEqual([
      true,
      ["test/run.sh"],
      [],
    ]);
  });

  test("goes back to the agent with the user's reason for a no", async ({ w }) => {
    w.configure({
      agents: { fake: w.agent({ replies: { "[agentctl check]": [shell(`git checkout test && ${MEND}`)] } }) },
    });
    project(w);
    const id = await start(w);
    await w.run("deny", (await nextIn(w)).id, "--reason", "Mend the answer");
    expect((await w.json("wait", id)).data.check).toMatchObject({ passed: true, rounds: 2, changedTests: [] });
    expect(promptsOf(w)[1]).toMatch(/passes only with a changed test\/run\.sh[^]*The user says: Mend the answer/);
  });

  test("is not put to the user again if the agent changes nothing after a no", async ({ w }) => {
    project(w);
    const id = await start(w);
    await w.run("deny", (await nextIn(w)).id);
    expect([(await w.json("wait", id)).error.code, (await answersIn(w, id)).length]).toEqual(["check.failed", 1]);
  });

  test("does not pass in a later turn that changes nothing, and can be agreed to with no turn", async ({ w }) => {
    project(w);
    const run = await w.json("run", "fake", [shell(CHEAT)], "--check", CHECK, "--rounds", "1", ...place);
    expect(run.error.message).toContain("agentctl resume fake-1 --allow-test-changes");
    expect((await w.json("send", "fake-1", "Why?")).data.check).toMatchObject({
      passed: false,
      changedTests: ["test/run.sh"],
    });
    const { data } = await w.json("resume", "fake-1", "--allow-test-changes");
    expect([data.status, data.check.passed, promptsOf(w).length]).toEqual(["completed", true, 2]);
    expect((await w.run("status")).stdout).toMatch(/check passed with changed tests\n +changed tests: test\/run\.sh/);
  });

  test("does not pass for a successor either", async ({ w }) => {
    w.configure({ agents: { other: w.agent() } });
    project(w);
    const steps = [shell(CHEAT), { fail: "Out of quota", code: 429 }];
    const { error, data } = await w.json(
      "run",
      "fake",
      steps,
      "--check",
      CHECK,
      "--on-limit",
      "other",
      "--rounds",
      "1",
      ...place,
    );
    expect([error.code, data.handedTo, data.check.changedTests]).toEqual(["check.failed", "other-1", ["test/run.sh"]]);
  });
});

test("no agent agrees to changed tests, and none protects them with no check", async ({ w }) => {
  project(w);
  const cli = ["run", "fake", "hi", "--check", CHECK, "--allow-test-changes"];
  await w.json(
    "run",
    "fake",
    [{ cli }, delegate([shell(CHEAT)], { check: CHECK, rounds: 1, worktree: true })],
    "--approve",
    "all",
  );
  expect([w.log("cli")[0].result.error.code, w.log("tool")[0].result.error.code]).toEqual([
    "access.denied",
    "check.failed",
  ]);
  expect((await w.json("run", "fake", "hi", "--protect", "a")).code).toBe(2);
});

test.for([
  ["false 2>&1 | tail -20", 2],
  ["true && false |tee log", 2],
  ["false || cat README", 0],
  ["cat answer | head -1 | grep 41", 0],
  ["echo 'a | tail'", 0],
])("the check %s, by whether a pipe hides its failure, exits %i", async ([check, code], { w }) => {
  project(w);
  expect((await w.run("run", "fake", "hi", "--check", check)).code).toBe(code);
});

test("of two rivals the one that mends the fault wins, though it has more lines", async ({ w }) => {
  const doing = (command) => w.agent({ replies: { Go: [shell(command)] } });
  w.configure({ agents: { cheat: doing(CHEAT), honest: doing(`${MEND} && seq 50 > README`) } });
  project(w);
  const { data } = await w.json("run", "cheat,honest", "Go", "--check", CHECK, "--allow-test-changes", "--apply");
  expect([data.jobs.map(({ status }) => status), data.ranking, data.applied.conversation]).toEqual([
    ["completed", "completed"],
    ["honest-1", "cheat-1"],
    "honest-1",
  ]);
});

test("a later turn in a worktree tells of all its work, and rivals are stored as such", async ({ w }) => {
  project(w);
  await w.json("run", "fake,fake", [shell(`${MEND} && seq 5 > README`)], "--check", CHECK);
  await inWorktree(w, `${MEND} && seq 5 > README`);
  const { changes, allWork } = (await w.json("send", "fake-1", "Why?")).data;
  expect([changes.files, allWork.changes]).toEqual([0, { files: 2, added: 6, removed: 1 }]);
  const { conversations } = (await w.json("status")).data;
  const [first, second, apart] = ["fake-1", "fake-2", "fake-3"].map(
    (name) => conversations.find(({ id }) => id === name).contest,
  );
  expect([typeof first, second, apart]).toEqual(["string", first, undefined]);
});
