import { readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { describe, expect } from "vitest";
import { answersIn, nextIn } from "../support/inbox.ts";
import { repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { PATIENCE, withRealAgents } from "./setup.ts";

const heard = ({ requests }, words) => JSON.stringify(requests).includes(words);

/** Claude adds a function, gets it wrong once, and has Codex review the change. */
async function withFeature(w) {
  repository(w.cwd, {
    Makefile: "check:\n\t@node sum.test.js\n",
    "README.md": "# Sums\n",
    "sum.js": "exports.sum = (a, b) => a + b;\n",
    "sum.test.js":
      'const { sum } = require("./sum.js");\nconst is = (a, b) => a === b || (console.log(`${a} is not ${b}`), process.exit(1));\nis(sum(1, 2), 3);\n',
  });
  const read = (name) => ({ call: "Read", input: { file_path: w.path(name) } });
  const edit = (name, old_string, new_string) => ({
    call: "Edit",
    input: { file_path: w.path(name), old_string, new_string },
  });
  return withRealAgents(w, {
    "add a mean": [
      { shell: "ls -la" },
      { shell: "git status --short && git log --oneline -5" },
      read("sum.js"),
      read("sum.test.js"),
      { shell: "grep -rn sum --include=*.js . | head -20" },
      edit("sum.test.js", "is(sum(1, 2), 3);", 'is(sum(1, 2), 3);\nis(require("./sum.js").mean(2, 4), 3);'),
      edit("sum.js", "a + b;", "a + b;\nexports.mean = (a, b) => a + b / 2;"),
      { shell: "make check" },
      edit("sum.js", "a + b / 2", "(a + b) / 2"),
      { shell: "make check 2>&1 | tail -5" },
      read("README.md"),
      edit("README.md", "# Sums", "# Sums and means"),
      { write: w.path("docs/mean.md"), text: "The mean of two numbers.\n" },
      { shell: "git diff --stat" },
      { tool: "agent", input: { agent: "codex", prompt: "review the change" } },
      { say: "The mean is in, and reviewed." },
    ],
    "review the change": [
      { shell: "git diff" },
      { shell: "sed -n 1,20p sum.js" },
      { shell: "make check" },
      { say: "The change is sound." },
    ],
  });
}

/** Answers each question at the terminal with these keys. Returns what was asked, and the lines that stay on the screen. */
async function answering(w, keys, ...args) {
  const run = w.start(args, { terminal: true });
  const shown = () => stripVTControlCharacters(run.stdout);
  const asked = () => [...shown().matchAll(/^\? \[\S+ depth \d\] (.*)\r\n[^]*?\[y\/N\] /gm)].map(([, what]) => what);
  let answered = 0;
  run.child.stdout.on("data", () => {
    for (; answered < asked().length; answered++) run.type(keys);
  });
  expect((await run.done).code).toBe(0);
  return { asked: asked(), lines: shown().split("\r\n").slice(0, -1) };
}

describe("a feature by Claude and its review by Codex", () => {
  test("take one question under `edits`, if its answer is always", async ({ w }) => {
    await withFeature(w);
    const { asked, lines } = await answering(w, "a\r", "run", "claude", "add a mean", "--approve", "edits");
    expect(asked).toEqual(["make check"]);
    expect([readFileSync(w.path("sum.js"), "utf8"), w.has("docs/mean.md")]).toEqual([
      expect.stringContaining("(a + b) / 2"),
      true,
    ]);

    const count = (words) => lines.filter((line) => line.includes(words)).length;
    const once = [
      "ls -la",
      "git diff --stat",
      "docs/mean.md",
      "4 is not 3",
      "Delegate to codex",
      "Read file 'sum.js'",
      "The change is sound.",
    ];
    expect(once.filter((words) => count(words) !== 1)).toEqual([]);
    expect(lines.filter((line) => /^(\S+ [·│])?\s*$/.test(line))).toEqual([]);
  });

  test("ask about no command that only reads, under the default mode", async ({ w }) => {
    await withFeature(w);
    const { asked } = await answering(w, "y\r", "run", "claude", "add a mean");
    expect(asked.filter((what) => !/^(Edit|Write) /.test(what))).toEqual([
      "make check",
      "make check 2>&1 | tail -5",
      "make check",
    ]);
    expect(asked).toHaveLength(8);
  });
});

describe.for(["claude", "codex"])("%s", (agent) => {
  test("can run `git diff` under `reads`", async ({ w }) => {
    repository(w.cwd, { "a.txt": "before\n" });
    w.write("a.txt", "afterwards\n");
    const model = await withRealAgents(w, { review: [{ shell: "git diff" }] });
    expect((await w.json("run", agent, "review", "--approve", "reads")).data.denied).toBe(0);
    expect(heard(model, "+afterwards")).toBe(true);
  });

  test("edits unasked under `edits`, but not what governs", async ({ w }) => {
    const writes = ["notes.md", ".agentctl.json"].map((name) => ({ write: w.path(name), text: "{}" }));
    await withRealAgents(w, { "take notes": writes });
    const { data } = await w.json("run", agent, "take notes", "--approve", "edits");
    expect(await answersIn(w, data.id)).toEqual(["allow (mode edits)", "deny (unattended)"]);
    expect([w.has("notes.md"), w.has(".agentctl.json")]).toEqual([true, false]);
  });

  test("hears why it was refused, and its job goes on", async ({ w }) => {
    await withRealAgents(w, {
      "set it up": [{ shell: "touch wrong" }],
      "The user says: touch the right one": [{ shell: "touch right" }, { say: "As you say." }],
    });
    const id = await w.background("run", agent, "set it up");
    await w.run("deny", (await nextIn(w, "approvals", PATIENCE)).id, "--reason", "touch the right one");
    await w.run("approve", (await nextIn(w, "approvals", PATIENCE)).id);
    expect(await w.json("wait", id)).toMatchObject({
      code: 0,
      data: { reply: expect.stringContaining("As you say.") },
    });
    expect([w.has("wrong"), w.has("right"), (await w.json("ps", "--all")).data.jobs.length]).toEqual([false, true, 1]);
  });

  test("hears that nobody answered", async ({ w }) => {
    await withRealAgents(w, { "set it up": [{ shell: "touch late" }], "Nobody answered": [{ say: "I left it." }] });
    const { code, stdout, stderr } = await w.run(
      "wait",
      await w.background("run", agent, "set it up", "--approval-timeout", "200ms"),
    );
    expect([code, stdout, stderr]).toEqual([
      0,
      expect.stringContaining("I left it."),
      expect.stringContaining("nobody answered in time"),
    ]);
  });
});

test("Claude runs a command where its request says, whatever an earlier `cd` and its settings say", async ({ w }) => {
  w.write("src/a");
  w.write(".claude/settings.json", JSON.stringify({ env: { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "0" } }));
  await withRealAgents(w, { wander: [{ shell: "cd src && ls" }, { shell: "touch here" }] });
  await w.run("run", "claude", "wander", "--approve", "all");
  expect([w.has("here"), w.has("src/here")]).toEqual([true, false]);
});

describe("Claude's question", () => {
  const options = ["Postgres", "SQLite"].map((label) => ({ label, description: `Use ${label}` }));
  const questions = [{ question: "Which database?", header: "Database", options, multiSelect: false }];
  const scripts = {
    "hand it on": [{ tool: "agent", input: { agent: "claude", prompt: "choose a store" } }],
    "choose a store": [{ call: "AskUserQuestion", input: { questions } }],
  };

  test.for([
    ["2", "SQLite"],
    ["a plain file", "a plain file"],
  ])("comes up from below Codex, and takes %j", async ([typed, told], { w }) => {
    const model = await withRealAgents(w, scripts);
    const id = await w.background("run", "codex", "hand it on");
    const question = await nextIn(w, "questions", PATIENCE);
    expect(question).toMatchObject({ depth: 2, text: "Which database?", fields: [{ type: "choice", open: true }] });
    await w.run("answer", question.id, typed);
    expect((await w.run("wait", id)).code).toBe(0);
    expect(heard(model, `=\\"${told}\\"`)).toBe(true);
  });

  test("is not left waiting where nobody is there", async ({ w }) => {
    const model = await withRealAgents(w, scripts);
    expect((await w.run("run", "claude", "choose a store")).code).toBe(0);
    expect(heard(model, "Nobody is there")).toBe(true);
  });
});

test("Claude's plan is shown whole when it asks to leave plan mode", async ({ w }) => {
  const plan = `# The plan\n\n${"1. A step that takes many words to say.\n".repeat(30)}The end.`;
  await withRealAgents(w, {
    "plan it": [
      { call: "EnterPlanMode", input: {} },
      { call: "ExitPlanMode", input: { plan } },
    ],
  });
  await w.background("run", "claude", "plan it");
  await nextIn(w, "approvals", PATIENCE);
  expect((await w.run("approvals")).stdout.replaceAll(/^ {4}/gm, "")).toContain(plan);
});
