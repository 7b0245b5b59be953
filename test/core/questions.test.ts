import { existsSync, readFileSync } from "node:fs";
import { describe, expect } from "vitest";
import { createOrchestrator } from "../../src/index.ts";
import { test } from "../support/in-process.ts";
import { nextIn, WHICH_DATABASE } from "../support/inbox.ts";
import { delegate, lines } from "../support/test.ts";

const ask = (properties) => ({ form: "Tell me", properties });

describe("a question", () => {
  test("from depth 2 waits in the inbox, until an answer fits", async ({ w }) => {
    w.useRealProcesses();
    w.configure({ notify: "cat >> heard" });
    const job = await w.background("run", "fake", [delegate([WHICH_DATABASE])]);
    const { id, ...question } = await nextIn(w, "questions");
    expect(question).toMatchObject({ conversation: "fake-2", depth: 2, text: "Which database?" });
    expect((await w.run("approvals")).stdout).toMatch(/\[fake-2 depth 2\] Which database\?[^]*2\. SQLite/);
    expect((await w.run("ps")).stdout).toContain("waits for an answer: Which database?");
    const heard = () => (existsSync(w.path("heard")) ? readFileSync(w.path("heard"), "utf8") : "");
    await expect.poll(heard).toMatch(/\n/);
    expect(lines(heard())).toMatchObject([{ type: "question_asked", question: { id } }]);

    expect(await w.json("answer", id, "Oracle")).toMatchObject({
      code: 2,
      error: { message: '"Database" takes one of: Postgres, SQLite. The question still waits.' },
    });
    expect((await w.run("approve", id)).stderr).toContain(`agentctl answer ${id}`);
    expect((await w.run("answer", id.slice(0, 14), "sqlite")).stdout).toContain("SQLite");
    expect((await w.json("wait", job)).data.reply).toBe('completed({"db":"lite"};);');
    expect((await w.json("answer", id, "1")).error.code).toBe("question.unknown");
  });

  test.for([
    [{ type: "integer", minimum: 2 }, "1", "at least 2", "3", 3],
    [{ type: "boolean" }, "maybe", "yes or no", "y", true],
    [{ type: "string", pattern: "^v\\d$" }, "1", "must match", "v1", "v1"],
    [{ type: "string", format: "email" }, "me", "a valid email", "me@example.com", "me@example.com"],
    [{ type: "array", items: { type: "string", enum: ["a", "b"] }, maxItems: 1 }, "a,b", "at most 1", "b", ["b"]],
  ])("for %j refuses %j", async ([property, wrong, why, right, value], { w }) => {
    const job = await w.background("run", "fake", [ask({ it: property })]);
    const { id } = await nextIn(w, "questions");
    expect((await w.json("answer", id, wrong)).error.message).toContain(why);
    await w.run("answer", id, right);
    expect((await w.json("wait", job)).data.reply).toBe(`${JSON.stringify({ it: value })};`);
  });

  test("with several fields names them, also in the record of its answer", async ({ w }) => {
    const job = await w.background("run", "fake", [
      ask({ ...WHICH_DATABASE.properties, n: { type: "integer", title: "Copies" } }),
    ]);
    const { id } = await nextIn(w, "questions");
    expect((await w.run("answer", id, "1", "2", "3")).stderr).toContain("3 answers for 2 fields");
    await w.run("answer", id, "Copies=2", "sqlite");
    expect((await w.run("logs", job)).stdout).toMatch(/Tell me \(Database, Copies\)\n.*Database: SQLite; Copies: 2\n/);
  });

  test("can be declined, and is withdrawn by a cancel", async ({ w }) => {
    const job = await w.background("run", "fake", [WHICH_DATABASE, WHICH_DATABASE]);
    await w.run("deny", (await nextIn(w, "questions")).id);
    await nextIn(w, "questions");
    await w.run("cancel", job);
    const { events } = (await w.json("logs", job)).data;
    expect(events.filter(({ type }) => type === "question_resolved").map(({ question }) => question.state)).toEqual([
      "declined",
      "withdrawn",
    ]);
    expect((await w.json("approvals")).data).toEqual({ approvals: [], questions: [] });
  });

  test("with no gate is declined at once, and the agent hears that nobody is there", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ steer: true }) } });
    const { data } = await w.json("run", "fake", [WHICH_DATABASE, { steered: true }]);
    expect(data.reply).toMatch(/^(decline|cancel);steered: Nobody is there/);
  });

  test("cannot be answered from inside its tree", async ({ w }) => {
    const sibling = delegate([WHICH_DATABASE], { background: true });
    const job = await w.background("run", "fake", [sibling, { until: "go" }, { cli: ["answer", "question-0", "1"] }]);
    const { id } = await nextIn(w, "questions");
    w.write("go");
    await expect.poll(() => w.log("cli")).toMatchObject([{ result: { error: { code: "access.denied" } } }]);
    expect((await nextIn(w, "questions")).id).toBe(id);
    await w.run("cancel", job);
  });

  test("that a crash has cut off is withdrawn", async ({ w }) => {
    w.useRealDaemon();
    const job = await w.background("run", "fake", [WHICH_DATABASE]);
    await nextIn(w, "questions");
    process.kill(await w.daemonPid(), "SIGKILL");
    await expect.poll(async () => (await w.json("result", job)).data?.settled).toBe(true);
    const { events } = (await w.json("logs", job)).data;
    expect(events.findLast((event) => "question" in event).question.state).toBe("withdrawn");
  });
});

describe("onQuestion", () => {
  async function replyWith(w, onQuestion) {
    await using agents = await createOrchestrator({ agents: { fake: w.agent() }, onQuestion });
    const job = await agents.run({ agent: "fake", cwd: w.cwd, prompt: JSON.stringify([delegate([WHICH_DATABASE])]) });
    return (await job.wait()).reply;
  }

  test.for([
    ["values", ({ fields }) => ({ [fields[0].name]: "pg" }), '{"db":"pg"}'],
    ["text", async () => "SQLite", '{"db":"lite"}'],
    [
      "a second try",
      (_, __, problem) => (problem?.includes('no field "Database"') ? "2" : { Database: "x" }),
      '{"db":"lite"}',
    ],
    ["null", () => null, "decline"],
    ["a failure", () => Promise.reject(new Error("No window")), "decline"],
  ])("can answer with %s", async ([, onQuestion, heard], { w }) => {
    expect(await replyWith(w, onQuestion)).toBe(`completed(${String(heard)};);`);
  });
});
