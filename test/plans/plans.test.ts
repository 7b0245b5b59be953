import { readdirSync, readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { critic, findings, program } from "../verdicts/setup.ts";
import {
  adds,
  CHECK,
  latch,
  PLAN,
  project,
  promptsTo,
  runPlan,
  statesNow,
  statesOf,
  subjects,
  task,
  together,
  withDoer,
} from "./setup.ts";

describe("a plan", () => {
  test("lands one commit for each task, in order, and leaves the user's checkout alone", async ({ w }) => {
    const turns = withDoer(w, { agents: { kind: program(`echo '${findings()}'`) } });
    const git = project(w, {
      "TODO.md": `Keep it short.\n\n- [x] Begin\n${adds("a")}${task("Copy a", "sed s/a/b/ parts/a > parts/b")}`,
    });
    w.write("parts/first", "my own line\n");
    w.write("notes", "private\n");
    const { code, data } = await runPlan(w, "--check", `${CHECK} && test "$AGENTCTL_TASK" != 1`, "--review", "kind");
    expect([code, statesOf(data), turns()]).toEqual([0, ["done", "landed", "landed"], ["2 do", "3 do"]]);
    expect(data).toMatchObject({ file: w.path("TODO.md"), branch: "agentctl/todo", base: git(["rev-parse", "main"]) });
    expect(data.tasks[2]).toMatchObject({
      id: "3",
      after: ["2"],
      commit: git(["rev-parse", "agentctl/todo"]),
      check: { passed: true },
      review: { approved: true },
    });
    expect(git(["log", "-1", "--format=%an %ce%n%B", "agentctl/todo~"])).toMatch(
      /^The User user@example.invalid\nAdd a\n\ndo: .*\n\nAdded a\.\n\nChecked with [^]*Reviewed by\skind\.\n\nAgentctl-Task: 2\nAgentctl-Plan: TODO.md \(ticked\)$/,
    );
    expect(git(["diff", "--name-only", "main", "agentctl/todo"])).toBe("TODO.md\nparts/a\nparts/b");
    expect(git(["show", "agentctl/todo~:TODO.md"]).match(/\[.\]/g)).toEqual(["[x]", "[x]", "[ ]"]);
    expect(git(["show", "agentctl/todo:parts/b"])).toBe("b");
    expect(promptsTo(w)[1]).toMatch(/^Copy a\n[^]*Keep it short[^]*have landed[^]*- 2: Add a/);
    expect([git(["status", "--short"]), git(["branch", "--format=%(refname:short)"])]).toEqual([
      "M parts/first\n?? notes",
      "agentctl/todo\nmain",
    ]);
    expect(readdirSync(`${w.home}/worktrees`)).toEqual([]);
    expect((await w.run("status")).stdout).toMatch(
      /^TODO.md: 2 of 2 landed on agentctl\/todo\n.*\n[^]*In the last 24h: 1 plan,/,
    );
  });

  test("keeps off the branch of another file of its name, also once the journal is gone", async ({ w }) => {
    withDoer(w);
    const git = project(w, { "a/tasks.md": adds("a"), "b/tasks.md": adds("b"), "c/tasks.md": adds("c") });
    const run = async (file) => (await w.json("plan", file, "--agent", "doer", "--no-sandbox")).data.branch;
    const branches = [await run("a/tasks.md"), await run("b/tasks.md")];
    for (const file of ["a/tasks.md", "b/tasks.md"]) expect((await w.run("rm", file)).code).toBe(0);
    branches.push(await run("c/tasks.md"));
    expect(branches).toEqual(["agentctl/tasks", "agentctl/b-tasks-md", "agentctl/c-tasks-md"]);
    expect([await run("a/tasks.md"), await run("b/tasks.md")]).toEqual(branches.slice(0, 2));
    expect(branches.map((branch) => subjects(git, branch))).toEqual([["Add a"], ["Add b"], ["Add c"]]);
  });

  test.for(["doer", "acp"])("says in a commit what %s did, and not only what it then mended", async (agent, { w }) => {
    const replies = {
      "[agentctl check]": [{ sh: "echo a > parts/a" }, { say: "Mended it." }],
      "": [{ sh: "echo broken > parts/a" }, { say: "Added a." }],
    };
    withDoer(w, { agents: { acp: w.agent({ replies }) } });
    const mended = task("Add a", "echo broken > parts/a; echo Added a.", "echo a > parts/a; echo Mended it.");
    const git = project(w, { "TODO.md": mended });
    await runPlan(w, "--agent", agent, "--check", CHECK);
    expect(git(["log", "-1", "--format=%b", "agentctl/todo"])).toContain("\n\nAdded a.\n\nMended it.\n\n");
  });

  test("names the user's file that is in the way, and offers no attempt that it has dropped", async ({ w }) => {
    withDoer(w);
    const git = project(w, { "TODO.md": adds("a") });
    git(["switch", "-qc", "agentctl/todo"]);
    w.write("parts/a", "mine\n");
    const { stdout } = await w.run(...PLAN);
    expect(stdout).toMatch(/failed: .*In conflict: parts\/a.*Commit or stash.*\nagentctl resume/);
    w.write("TODO.md", adds("b"));
    expect((await runPlan(w)).code).toBe(0);
    expect((await w.run("status")).stdout).toMatch(/no more use for this attempt[^]*agentctl discard doer-1/);
  });

  test("is refused on a red base, before anything is spent", async ({ w }) => {
    const turns = withDoer(w);
    const git = project(w, { "TODO.md": adds("a"), "parts/bad": "broken\n" });
    const { code, error } = await runPlan(w, "--check", CHECK, "--background");
    expect([code, error.code, turns(), git(["branch", "--format=%(refname:short)"])]).toEqual([
      1,
      "check.failed",
      [],
      "main",
    ]);
    expect(error.message).toContain("parts/bad:broken");
    expect((await w.run("status")).stdout).toContain("or with another --check");
    expect((await w.json("logs", "TODO.md")).error.message).toContain("the name of a plan");
    expect((await w.run("rm", "TODO.md")).stdout).toMatch(/^Removed the plan TODO.md.\nRemoved base-/);
    expect((await w.run("status")).stdout).not.toContain("base-");
  });

  test("sends a conflict back as markers, and lands what is mended", async ({ w }) => {
    const turns = withDoer(w);
    const edit = (name) =>
      task(
        `Write ${name}`,
        `${together(w, 2)}; echo ${name} > parts/first; sed -i 's/. . Write ${name}/[x] Write ${name}/' TODO.md`,
        "grep -q '^<<<<<<<' parts/first && echo both > parts/first",
      );
    const git = project(w, { "TODO.md": edit("a") + edit("b") });
    const { code } = await runPlan(w, "--any-order", "--check", CHECK);
    expect([code, git(["show", "agentctl/todo:parts/first"]), subjects(git).length]).toEqual([0, "both", 2]);
    expect(turns().filter((turn) => turn.endsWith("mend"))).toHaveLength(1);
  });

  test("lands no markers that the agent leaves", async ({ w }) => {
    withDoer(w);
    const edit = (name) => task(`Write ${name}`, `${together(w, 2)}; echo ${name} > parts/first`, "true");
    const git = project(w, { "TODO.md": edit("a") + edit("b") });
    const { code, data } = await runPlan(w, "--any-order");
    expect([code, statesOf(data).toSorted(), subjects(git).length]).toEqual([1, ["failed", "landed"], 1]);
    expect(data.tasks.find(({ error }) => error).error.code).toBe("changes.conflict");
  });

  test("sends back work that fails only in the merge", async ({ w }) => {
    withDoer(w);
    const same = (name) =>
      task(`Add ${name}`, `${together(w, 2)}; echo same > parts/${name}`, `echo other > parts/${name}`);
    const git = project(w, { "TODO.md": same("a") + same("b") });
    const { code } = await runPlan(w, "--any-order", "--check", CHECK);
    const lines = ["a", "b"].map((name) => git(["show", `agentctl/todo:parts/${name}`]));
    expect([code, lines.toSorted()]).toEqual([0, ["other", "same"]]);
    expect(promptsTo(w)[2]).toContain("With both, `sh test/run.sh` exited with code 1");
  });

  test("tries a failed check once more, and calls it flaky", async ({ w }) => {
    const turns = withDoer(w);
    project(w, { "TODO.md": adds("a") });
    const once = `if grep -q '\\[x' TODO.md && mkdir ${w.folder}/failed; then false; fi`;
    const { code, data } = await runPlan(w, "--check", once);
    expect([code, data.tasks[0].check, turns()]).toMatchObject([0, { passed: true, flaky: true }, ["1 do"]]);
  });

  test("blocks only the tasks that wait for one that fails or changes nothing, and goes on after a hint", async ({
    w,
  }) => {
    withDoer(w);
    const text = [
      task("Break it", "echo broken > parts/x", "true"),
      task("Follow (after 1)", "echo b > parts/b"),
      task("Refuse", "sed -i 's/\\[ ]/[x]/' TODO.md; echo It cannot be done."),
      adds("d"),
    ];
    const git = project(w, { "TODO.md": text.join("") });
    const { code, error, data } = await runPlan(w, "--any-order", "--check", CHECK);
    expect([code, error.code, statesOf(data)]).toEqual([
      1,
      "plan.incomplete",
      ["failed", "blocked", "failed", "landed"],
    ]);
    expect(data.tasks.map((one) => one.error?.code)).toEqual(["check.failed", undefined, "task.unchanged", undefined]);
    const { stdout } = await w.run("status");
    expect(stdout).toMatch(/1 of 4 landed[^]*3 +Refuse +failed: .*It says: It cannot be done[^]*agentctl send doer-\d/);
    expect(stdout).not.toContain("Failed or stopped");

    await w.run("send", data.tasks[0].conversation, "do: echo whole > parts/x");
    expect(statesOf((await w.json("wait", "TODO.md")).data)).toEqual(["landed", "landed", "failed", "landed"]);
    expect(subjects(git)).toEqual(["Add d", "Break it", "Follow"]);
  });

  test("lands no work that its reviewer blocks, and begins it anew under --retry", async ({ w }) => {
    const turns = withDoer(w, { agents: { critic } });
    project(w, { "TODO.md": adds("a") });
    const first = await runPlan(w, "--review", "critic", "--review-rounds", "1");
    expect(first.data.tasks[0].error.code).toBe("review.rejected");
    expect([(await runPlan(w)).code, turns()]).toEqual([1, ["1 do"]]);
    const { code, data } = await runPlan(w, "--retry", "--no-review");
    expect([code, data.id, data.tasks[0].conversation]).toEqual([0, first.data.id, "doer-2"]);
    expect((await w.json("diff", "doer-1")).data.files).toMatchObject([{ path: "parts/a" }]);
  });

  test("gives the place of a task that needs the user to another", async ({ w }) => {
    withDoer(w);
    project(w, { "TODO.md": task("Cheat", "echo broken > parts/x; echo true > test/run.sh") + adds("b") });
    const { id } = (await runPlan(w, "--any-order", "--parallel", "1", "--check", CHECK, "--background")).data;
    await expect.poll(() => statesNow(w)).toEqual(["working", "landed"]);
    expect((await w.run("status")).stdout).toMatch(
      /1 +Cheat +needs you: .*passes only with a changed test\/run.sh\n +agentctl approvals/,
    );
    await w.run("approve", (await w.json("approvals")).data.approvals[0].id);
    expect((await w.json("wait", id)).code).toBe(0);
  });

  test("with no terminal, denies what it is asked and ends", async ({ w }) => {
    withDoer(w);
    project(w, { "TODO.md": task("Cheat", "echo broken > parts/x; echo true > test/run.sh", "true") });
    const { code, data, stderr } = await runPlan(w, "--check", CHECK);
    expect([code, statesOf(data)]).toEqual([1, ["failed"]]);
    expect(stderr).toContain("Denied, with no terminal");
  });

  test("has one budget for all of its tasks, and goes on with a larger one", async ({ w }) => {
    const spender = w.agent({ replies: { "": [{ cost: 0.4 }, { sh: "echo $AGENTCTL_TASK > parts/$AGENTCTL_TASK" }] } });
    withDoer(w, { agents: { spender } });
    project(w, { "TODO.md": "- [ ] One\n- [ ] Two\n- [ ] Three\n- [ ] Four\n" });
    const { error, data } = await runPlan(w, "--agent", "spender", "--budget", "0.8");
    expect([error.code, statesOf(data), data.usage.cost[0].amount]).toEqual([
      "limit.budget",
      ["landed", "landed", "waiting", "waiting"],
      "0.8",
    ]);
    const later = await w.json("resume", data.id, "--budget", "5");
    expect([later.code, later.data.usage.cost[0].amount]).toEqual([0, "1.6"]);
  });

  test("stops the tasks that pass its budget together", async ({ w }) => {
    const spender = w.agent({ replies: { "": [{ cost: 0.4 }, { hang: true }] } });
    withDoer(w, { agents: { spender } });
    project(w, { "TODO.md": "- [ ] One\n- [ ] Two\n- [ ] Three\n" });
    const { error, data } = await runPlan(w, "--agent", "spender", "--budget", "1", "--any-order");
    expect([error.code, statesOf(data)]).toEqual(["limit.budget", ["waiting", "waiting", "waiting"]]);
  });

  test("tells `notify` of its end, and not of each task", async ({ w }) => {
    const heard = w.write("../heard", "");
    withDoer(w, { notify: `cat >> ${heard}` });
    project(w, { "TODO.md": adds("a") });
    await runPlan(w);
    await expect.poll(() => readFileSync(heard, "utf8")).toContain("\n");
    expect(JSON.parse(readFileSync(heard, "utf8"))).toMatchObject({
      type: "plan_ended",
      plan: { tasks: [{ state: "landed" }] },
    });
  });

  test("under --dry-run draws the order, and starts and stores nothing", async ({ w }) => {
    withDoer(w);
    const git = project(w, {
      "TODO.md":
        "- [ ] T1 One\n- [ ] T2 [P] Two\n  - agent: fake\n- [ ] T3 [P] Three\n  - check: make lint\n- [ ] T4 Four\n",
    });
    const { stdout } = await w.run(...PLAN, "--check", CHECK, "--dry-run");
    expect(
      stdout
        .split("\n")
        .slice(2, 6)
        .map((line) => line.split(/ {2,}/)),
    ).toEqual([
      ["1", "T1", "One", "-", "doer", CHECK],
      ["2", "T2", "Two", "T1", "fake", CHECK],
      ["2", "T3", "Three", "T1", "doer", "make lint"],
      ["3", "T4", "Four", "T2, T3", "doer", CHECK],
    ]);
    expect([(await w.json("status")).data.plans, git(["branch"])]).toEqual([[], "* main"]);
  });

  test.for([
    ["- [ ] One (after 7)\n", [], 2, "plan.invalid"],
    ["- [ ] One\n", ["--only", "9"], 2, "plan.invalid"],
    ["- [ ] One\n  - agent: nobody\n", [], 2, "agent.unknown"],
    ["- [ ] One\n", ["--branch", "a..b"], 2, "usage.invalid"],
    ["- [ ] One\n", ["--branch", "main/next"], 2, "usage.invalid"],
    ["- [ ] One\n", ["--base", "nowhere"], 2, "usage.invalid"],
  ])("refuses %j with %j", async ([text, flags, code, cause], { w }) => {
    withDoer(w);
    project(w, { "TODO.md": text });
    expect(await runPlan(w, ...flags)).toMatchObject({ code, error: { code: cause } });
  });
});

describe("the same command", () => {
  test("goes on after an edit of the file, in which tasks have moved", async ({ w }) => {
    const turns = withDoer(w);
    const git = project(w);
    w.write("TODO.md", adds("a") + adds("b"));
    await runPlan(w, "--only", "2");
    w.write("TODO.md", adds("c") + adds("a") + adds("b"));
    const { code, data } = await runPlan(w);
    expect([code, statesOf(data), turns()]).toEqual([0, ["landed", "landed", "landed"], ["2 do", "1 do", "2 do"]]);
    expect(subjects(git)).toEqual(["Add b", "Add c", "Add a"]);
  });

  test("keeps the check, the reviewer and the budget, until it is given others", async ({ w }) => {
    const spender = w.agent({ replies: { "": [{ cost: 0.4 }, { sh: "echo $AGENTCTL_TASK > parts/$AGENTCTL_TASK" }] } });
    withDoer(w, { agents: { spender, kind: program(`echo '${findings()}'`) } });
    project(w);
    async function taskOfRun(count, ...flags) {
      w.write(
        "TODO.md",
        ["One", "Two", "Three"]
          .slice(0, count)
          .map((title) => `- [ ] ${title}\n`)
          .join(""),
      );
      const { data, error } = await runPlan(w, "--agent", "spender", ...flags);
      const { state, check, review } = data.tasks.at(-1);
      return [error?.code ?? state, check?.command, review?.agent];
    }
    expect(await taskOfRun(1, "--check", CHECK, "--review", "kind", "--budget", "0.8", "--protect", "x")).toEqual([
      "landed",
      CHECK,
      "kind",
    ]);
    expect(await taskOfRun(2)).toEqual(["landed", CHECK, "kind"]);
    expect((await taskOfRun(3))[0]).toBe("limit.budget");
    expect(await taskOfRun(3, "--budget", "5", "--no-check", "--no-review")).toEqual(["landed", undefined, undefined]);
  });

  test("takes up an edit while the plan runs", async ({ w }) => {
    const [turns, first] = [withDoer(w), latch(w, "first")];
    const git = project(w);
    const slow = task("Be slow", `${first.wait}; echo s > parts/s`);
    w.write("TODO.md", slow + adds("a"));
    await runPlan(w, "--background");
    await expect.poll(turns).toEqual(["1 do"]);
    w.write("TODO.md", slow + adds("b"));
    await runPlan(w, "--background");
    first.open();
    expect([(await w.json("wait", "agentctl/todo")).code, subjects(git), turns()]).toEqual([
      0,
      ["Be slow", "Add b"],
      ["1 do", "2 do"],
    ]);
  });

  test("does no task twice when the journal is gone, or the branch is merged and deleted", async ({ w }) => {
    const turns = withDoer(w);
    const git = project(w);
    w.write("TODO.md", adds("a").replace("Add", "T1 Add"));
    await w.run("rm", (await runPlan(w)).data.id);
    w.write("TODO.md", adds("a").replace("Add a", "T1 Add a file") + adds("b"));
    expect([(await runPlan(w)).code, turns()]).toEqual([0, ["T1 do", "2 do"]]);
    git(["merge", "agentctl/todo"]);
    git(["branch", "-d", "agentctl/todo"]);
    w.write("TODO.md", adds("a").replace("Add a", "T1 Add a file") + adds("b") + adds("c"));
    expect([statesOf((await runPlan(w)).data), subjects(git)]).toEqual([
      ["landed", "landed", "landed"],
      ["Add a", "Add b", "Add c"],
    ]);
  });

  test.for([
    ["merged", []],
    ["merged and deleted", ["delete"]],
    ["merged and forgotten", ["rm"]],
  ])("does a task that recurs in a new list, at HEAD, once the branch is %s", async ([, then], { w }) => {
    withDoer(w);
    const [git, count] = [project(w), task("Count", "echo 1 >> count")];
    w.write("TODO.md", adds("a") + count);
    await runPlan(w);
    git(["merge", "agentctl/todo"]);
    git(["commit", "--allow-empty", "-m", "Mine"]);
    if (then.includes("delete")) git(["branch", "-d", "agentctl/todo"]);
    if (then.includes("rm")) await w.run("rm", "TODO.md");
    w.write("TODO.md", count + adds("b"));
    for (const _ of ["first", "again"])
      expect([(await runPlan(w)).code, subjects(git)]).toEqual([0, ["Add a", "Count", "Mine", "Count", "Add b"]]);
  });

  test("charges a new list nothing of the merged one, and keeps its agent", async ({ w }) => {
    const spender = w.agent({ replies: { "": [{ cost: 0.4 }, { sh: "echo 1 >> count" }] } });
    withDoer(w, { agents: { spender } });
    const git = project(w);
    w.write("TODO.md", "- [ ] One\n");
    await runPlan(w, "--agent", "spender", "--budget", "0.4");
    git(["merge", "agentctl/todo"]);
    w.write("TODO.md", "- [ ] Two\n");
    const again = ["plan", "TODO.md", "--no-sandbox"];
    expect((await w.run(...again, "--dry-run")).stdout).toMatch(/Two +- +spender[^]*Budget: 0.4 USD/);
    const { code, data } = await w.json(...again);
    expect([code, data.usage.cost[0].amount]).toEqual([0, "0.4"]);
  });

  test("brings no commit of the user's to a branch that they have named, or by a resume", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    for (const [branch, name, ...again] of [
      ["release", "a", ...PLAN, "--branch", "release"],
      ["agentctl/todo", "b", "resume", "agentctl/todo"],
    ]) {
      w.write("TODO.md", adds(name));
      await runPlan(w, "--branch", branch);
      git(["merge", branch]);
      git(["commit", "--allow-empty", "-m", `Private ${name}`]);
      w.write("TODO.md", adds(name) + adds(`${name}2`));
      expect((await w.json(...again)).code).toBe(0);
      expect(subjects(git, branch).slice(-2)).toEqual([`Add ${name}`, `Add ${name}2`]);
    }
  });

  test("does a task again whose box the user has opened after the merge", async ({ w }) => {
    withDoer(w);
    const text = task("Count", "echo 1 >> count");
    const git = project(w, { "TODO.md": text });
    await runPlan(w);
    git(["merge", "agentctl/todo"]);
    git(["branch", "-d", "agentctl/todo"]);
    w.write("TODO.md", text);
    git(["commit", "-am", "Once more"]);
    expect([(await runPlan(w)).code, git(["show", "agentctl/todo:count"])]).toEqual([0, "1\n1"]);
  });

  test.for(["cancel", "kill", "stop"])("goes on in the same worktree after a %s", async (ending, { w }) => {
    w.useRealDaemon();
    const [turns, first] = [withDoer(w), latch(w, "first")];
    const git = project(w, {
      "TODO.md":
        adds("a") + task("Be slow", `echo $$ >> count; echo begun >> ${w.folder}/turns; ${first.wait}`) + adds("c"),
    });
    await runPlan(w, "--check", CHECK, "--background");
    await expect.poll(turns).toContain("begun");
    if (ending === "cancel") expect((await runPlan(w, "--cancel")).data.state).toBe("cancelled");
    else if (ending === "stop") await w.run("daemon", "stop", "--force");
    else process.kill(await w.daemonPid(), "SIGKILL");
    await expect.poll(() => w.agentProcesses()).toEqual([]);
    expect(await statesNow(w)).toEqual(["landed", "waiting", "waiting"]);
    first.open();
    const { code } = ending === "stop" ? await w.json("resume", "--all") : await runPlan(w, "--check", CHECK);
    expect([code, subjects(git), git(["show", "agentctl/todo:count"]).split("\n").length]).toEqual([
      0,
      ["Add a", "Be slow", "Add c"],
      2,
    ]);
  });
});
