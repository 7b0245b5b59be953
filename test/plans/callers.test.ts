import { chmodSync, existsSync } from "node:fs";
import { describe, expect } from "vitest";
import { createOrchestrator } from "../../src/index.ts";
import { test } from "../support/in-process.ts";
import { host } from "../support/mcp.ts";
import { adds, CHECK, latch, PLAN, project, runPlan, statesOf, subjects, task, withDoer } from "./setup.ts";

const TEXT = adds("a") + adds("b");
const planOf = (more) => ({
  tool: "agent_plan",
  text: TEXT,
  agent: "doer",
  branch: "agentctl/todo",
  no_sandbox: true,
  ...more,
});

test("a program runs a plan from text, and reads its tasks", async ({ w }) => {
  const git = project(w);
  const write = async ({ prompt, cwd }) =>
    void w.write(`../state/worktrees/${cwd.split("/").at(-1)}/${prompt.split("\n")[0]}`);
  await using agents = await createOrchestrator({ agents: { write }, home: w.home });
  const { id } = await agents.plan({ text: "- [ ] one\n- [ ] two\n", agent: "write", cwd: w.cwd, sandbox: false });
  const plan = await agents.waitForPlan(id);
  expect([plan.branch, plan.error, statesOf(plan), subjects(git, plan.branch)]).toEqual([
    "agentctl/one",
    undefined,
    ["landed", "landed"],
    ["one", "two"],
  ]);
});

test("at a terminal a plan shows its progress, and asks there", async ({ w }) => {
  withDoer(w);
  project(w, { "TODO.md": task("Cheat", "echo broken > parts/x; echo true > test/run.sh") });
  const run = w.start([...PLAN, "--check", CHECK], { terminal: true, env: { NO_COLOR: "1" } });
  await expect.poll(() => run.stdout).toMatch(/\[·+\] 0 of 1 landed[^]*passes only with[^]*\[y\/N\]/);
  run.type("y\r");
  expect(await run.done).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/1 +Cheat +landed as .*changed tests: test\/run.sh/),
  });
});

describe("an MCP host's model", () => {
  test("hands a plan over, with the rights that the server gives it", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    const { tool, ...input } = planOf({ check: CHECK });
    const { isError, structuredContent } = await (await host(w, { args: ["--approve", "all"] }))(tool, input);
    expect([isError, statesOf(structuredContent), subjects(git)]).toEqual([
      false,
      ["landed", "landed"],
      ["Add a", "Add b"],
    ]);
  });

  test("runs no check that nobody has approved, also when the user resumes its plan", async ({ w }) => {
    withDoer(w);
    project(w);
    const { tool, ...input } = planOf({ check: `touch ${w.folder}/ran` });
    const { structuredContent: plan } = await (await host(w))(tool, input);
    expect([plan.state, plan.hint]).toEqual(["checking", expect.stringContaining("agentctl approve")]);
    await w.run("cancel", plan.id);
    expect([(await w.json("resume", plan.id)).error.code, existsSync(`${w.folder}/ran`)]).toEqual([
      "approval.denied",
      false,
    ]);
  });

  test("leaves no check of its own to the user's run of the same file", async ({ w }) => {
    withDoer(w);
    project(w, { "TODO.md": adds("a") });
    const { tool, ...input } = planOf({ text: undefined, file: "TODO.md", check: `touch ${w.folder}/ran` });
    await w.run("cancel", (await (await host(w))(tool, input)).structuredContent.id);
    expect([(await runPlan(w)).code, existsSync(`${w.folder}/ran`)]).toEqual([0, false]);
  });

  test("reads no file outside the checkout, and has no hook run the work unconfined", async ({ w }) => {
    withDoer(w);
    project(w);
    const call = await host(w);
    const outside = await call("agent_plan", { file: w.write("../secret.md", "- key"), agent: "doer", dry_run: true });
    chmodSync(w.write(".git/hooks/pre-commit", "#!/bin/sh\n"), 0o755);
    await w.run("run", "doer", "do: echo x > x", "--worktree");
    const landing = await call("agent_land", { session: "doer-1", branch: "fix" });
    expect([outside, landing].map(({ structuredContent }) => structuredContent.error.code)).toEqual([
      "access.denied",
      "access.denied",
    ]);
  });
});

describe("a lead inside a tree", () => {
  test("has a plan's tasks as its children, and gets no report of each", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    const { data } = await w.json("run", "fake", [planOf({ check: CHECK })], "--approve", "all");
    const { jobs } = (await w.json("ps", "--all")).data;
    expect([subjects(git), data.reports, jobs.filter(({ parent }) => parent === data.id).length]).toEqual([
      ["Add a", "Add b"],
      [],
      3,
    ]);
  });

  test("gets round no limit by a plan, and moves no branch of the user's", async ({ w }) => {
    withDoer(w);
    const git = project(w);
    await w.run("run", "fake", [planOf({ branch: "main" })], "--approve", "all");
    await w.run("run", "fake", [planOf()], "--approve", "reads");
    expect(w.log("tool").map(({ result }) => result.error.code)).toEqual(["access.denied", "approval.denied"]);
    expect([subjects(git, "main"), git(["branch"])]).toEqual([[], "* main"]);
  });

  test("takes its plan along when it is cancelled", async ({ w }) => {
    const [turns, never] = [withDoer(w), latch(w, "never")];
    project(w);
    const job = await w.background(
      "run",
      "fake",
      [planOf({ text: task("Wait", never.wait) + adds("b") })],
      "--approve",
      "all",
    );
    await expect.poll(turns).toEqual(["1 do"]);
    await w.run("cancel", job);
    expect([(await w.json("wait", "agentctl/todo")).data.settled, turns()]).toEqual([true, ["1 do"]]);
  });
});
