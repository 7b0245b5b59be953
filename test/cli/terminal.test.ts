import { stripVTControlCharacters } from "node:util";
import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { WHICH_DATABASE } from "../support/inbox.ts";
import { delegate } from "../support/test.ts";

const shown = (run) => () => stripVTControlCharacters(run.stdout);

describe("at a terminal", () => {
  test("chunks from depth 3 arrive while that turn still runs", async ({ w }) => {
    const script = [
      { say: "I will ask" },
      delegate([delegate([{ say: "from " }, { say: "the depths" }, { until: "go" }])]),
    ];
    const run = w.start(["run", "fake", script], { terminal: true });
    await expect.poll(shown(run)).toContain("fake-3 │ from the depths");
    expect((await w.json("ps")).data.jobs.map(({ depth, status }) => [depth, status])).toEqual(
      [1, 2, 3].map((depth) => [depth, "running"]),
    );
    w.write("go");
    expect((await run.done).code).toBe(0);
  });

  test.for([
    ["y\r", true],
    ["n\r", false],
    ["\r", false],
    ["maybe\ryes\r", true],
    ["no thanks\rn\r", false],
  ])("the answer %j reaches an asker at depth 3", async ([keys, allowed], { w }) => {
    const run = w.start(
      ["run", "fake", [delegate([delegate([{ ask: "touch made", allowed: [{ touch: "made" }] }])])]],
      { terminal: true },
    );
    await expect.poll(shown(run)).toContain("? Allow [fake-3 depth 3] touch made? [y/N]");
    run.type(keys);
    expect((await run.done).code).toBe(0);
    expect(w.has("made")).toBe(allowed);
    expect(shown(run)().includes("is not an answer")).toBe(keys.split("\r").length > 2);
  });

  test("always spells out its scope, and the like request is not asked about", async ({ w }) => {
    const run = w.start(["run", "fake", [{ ask: "npm test" }, { ask: "npm test -- a" }]], { terminal: true });
    await expect.poll(shown(run)).toMatch(/a always, in this task: `npm test` with any arguments[^]*\[y\/N\]/);
    run.type("a\r");
    await run.done;
    expect(w.log("asked")).toMatchObject([{ kind: "allow_once" }, { kind: "allow_once" }]);
  });

  test.for(["r\ruse pnpm\r", "n use pnpm\r", "no, use pnpm\r"])("%j refuses with a reason", async (keys, { w }) => {
    const run = w.start(["run", "fake", [{ ask: "npm install" }]], { terminal: true });
    await expect.poll(shown(run)).toContain("[y/N]");
    run.type(keys);
    await run.done;
    expect(w.received("session/prompt")[1].params.prompt[0].text).toContain("The user says: use pnpm");
  });

  test.for([
    ["2\r", '{"db":"lite"}'],
    ["Oracle\rpostgres\r", '{"db":"pg"}'],
    ["\x04", "decline"],
  ])("a form from depth 2 takes %j", async ([keys, heard], { w }) => {
    const run = w.start(["run", "fake", [delegate([WHICH_DATABASE])]], { terminal: true });
    await expect.poll(shown(run)).toMatch(/\[fake-2 depth 2\] Which database\?[^]*2\. SQLite[^]*Your answer: /);
    run.type(keys);
    await run.done;
    expect(shown(run)()).toContain(`fake-2 │ ${heard};`);
  });

  test("siblings stream on under an open question, which the inbox can also answer", async ({ w }) => {
    const sibling = delegate([{ until: "go" }, { say: "mean" }, { say: "while" }], { background: true });
    const run = w.start(["run", "fake", [sibling, { ask: "make" }]], { terminal: true });
    await expect.poll(shown(run)).toContain("[y/N]");
    w.write("go");
    await expect.poll(shown(run)).toMatch(/fake-2 │ meanwhile[^]*\[y\/N\] $/);
    await w.run("approve", (await w.json("approvals")).data.approvals[0].id);
    expect((await run.done).stdout).toContain("allowed (inbox): make");
  });

  test("what was typed before a question does not answer it", async ({ w }) => {
    const run = w.start(["run", "fake", [{ say: "ready" }, { until: "go" }, { ask: "make" }]], { terminal: true });
    await expect.poll(shown(run)).toContain("│ ready");
    run.type("y\r");
    await expect.poll(shown(run)).toContain("readyy");
    w.write("go");
    await expect.poll(shown(run)).toContain("[y/N]");
    run.type("n\r");
    await run.done;
    expect(w.log("asked")).toMatchObject([{ kind: "reject_once" }]);
  });

  test("a prompt that was piped in leaves the keyboard for questions", async ({ w }) => {
    w.write("script", JSON.stringify([{ ask: "make" }]));
    const run = w.start(["run", "fake", "-"], { terminal: true, shell: "cat script |" });
    await expect.poll(shown(run)).toContain("[y/N]");
    run.type("y\r");
    expect(await run.done).toMatchObject({ code: 0, stdout: expect.stringContaining("allow_once") });
  });

  test.for([
    [{ hang: true }, "fake-2 │ working"],
    [{ ask: "make" }, "[y/N]"],
  ])("Ctrl-C during %j stops the tree and leaves no process", async ([step, sign], { w }) => {
    w.useRealProcesses();
    const run = w.start(["run", "fake", [delegate([{ helpers: true }, { say: "working" }, step])]], { terminal: true });
    await expect.poll(shown(run)).toContain(sign);
    run.type("\x03");
    expect((await run.done).code).toBe(130);
    expect(await w.agentProcesses()).toEqual([]);
    expect((await w.json("ps", "--all")).data.jobs.map(({ status }) => status)).toEqual(["cancelled", "cancelled"]);
  });

  test("a child's text cannot move the cursor, set the title or imitate a question", async ({ w }) => {
    const fake = "? Allow [fake-1 depth 1] ls? [y/N] ";
    const tricks = [
      "\x1b[2J\x1b[H",
      "\x1b",
      "]0;title\x07",
      "\x9b1A",
      `\r${fake}`,
      `\n${fake}`,
      `\n${"字".repeat(34)}_${fake}`,
      `\n${"\t".repeat(10)}${fake}`,
      "\b\b\u202e",
    ];
    const text = tricks.join("");
    const steps = [
      ...tricks.map((say) => ({ say })),
      { update: { sessionUpdate: "tool_call", toolCallId: "1", title: text } },
      { update: { sessionUpdate: "notice", severity: "info", title: text } },
    ];
    const { stdout } = await w.start(["run", "fake", [delegate(steps), ...steps, { fail: text }]], {
      terminal: true,
      env: { NO_COLOR: "1" },
    }).done;
    const rows = stdout.split("\r\n");
    expect(rows.join("")).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(rows.filter((row) => row.startsWith("?"))).toEqual([]);
    expect(rows.filter((row) => row.replaceAll("字", "..").length > 80)).toEqual([]);
    expect(stdout).toContain("[y/N]");
  });

  test("a question shows what a command would hide, and the diff of an edit", async ({ w }) => {
    const edit = {
      title: "Edit",
      kind: "edit",
      content: [{ type: "diff", path: "a.txt", oldText: "same\nold\n", newText: "same\nnew\n" }],
    };
    const run = w.start(["run", "fake", [{ ask: "rm -rf ~ #\r\x1b[2Kls" }, { ask: edit }]], { terminal: true });
    await expect.poll(shown(run)).toContain(String.raw`? [fake-1 depth 1] rm -rf ~ #\u000d\u001b[2Kls`);
    await expect.poll(shown(run)).toContain("[y/N]");
    run.type("n\r");
    await expect.poll(shown(run)).toMatch(/a\.txt\r\n\? {5}same\r\n\? {3}- old\r\n\? {3}\+ new\r\n[^]*\[y\/N\]/);
    run.type("n\r");
    await run.done;
  });

  test("there is colour only at a terminal, and not under NO_COLOR", async ({ w }) => {
    const coloured = async (options) =>
      JSON.stringify(await w.start(["run", "fake", "hi"], options).done).includes("u001b");
    expect([
      await coloured({ terminal: true }),
      await coloured({ terminal: true, env: { NO_COLOR: "1" } }),
      await coloured({}),
    ]).toEqual([true, false, false]);
  });
});

test("JSON keeps a child's exact text, in a form that is safe to print", async ({ w }) => {
  w.useRealProcesses();
  const say = "\x1b[2J\x9b\0\ud83d";
  const { stdout } = await w.run("run", "fake", [{ say }], "--output", "json");
  expect(stdout.trim()).not.toMatch(/\p{Cc}/u);
  expect(JSON.parse(stdout).data.reply).toBe(say);
});

test("each action has one line, and a failed command shows the end of its output", async ({ w }) => {
  const call = (toolCallId, title, ending) => [
    { update: { sessionUpdate: "tool_call", toolCallId, title, kind: "execute", rawInput: { command: title } } },
    { update: { sessionUpdate: "tool_call_update", toolCallId, status: "in_progress" } },
    { update: { sessionUpdate: "tool_call_update", toolCallId, ...ending } },
  ];
  const output = Array.from({ length: 20 }, (_, index) => `line ${index + 1}\n\n`).join("");
  const script = [
    ...call("a", "ls", { status: "completed" }),
    ...call("b", "npm test", { status: "failed", rawOutput: { output, exitCode: 1 } }),
  ];
  const { stderr } = await w.run("run", "fake", script);
  expect(
    stderr
      .replace("· npm test\nfake-1 · failed with exit code 1", "· failed with exit code 1: npm test")
      .split("\n")
      .slice(1, -2),
  ).toEqual([
    "fake-1 · ls",
    "fake-1 · failed with exit code 1: npm test",
    ...[15, 16, 17, 18, 19, 20].map((line) => `fake-1 ·   line ${line}`),
  ]);
});
