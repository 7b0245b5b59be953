import { describe, expect } from "vitest";
import { Editor, reason } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { NODE_FLAGS } from "../../support/snapshot.js";
import { delegate } from "../../support/test.ts";
import { BIN } from "../../support/workspace.js";

const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });
const call = (fields) => update("tool_call", { toolCallId: "1", title: "Edit", kind: "edit", ...fields });
const lastStatuses = (editor) => [
  ...new Map(editor.updates("tool_call").map(({ toolCallId, status }) => [toolCallId, status])).values(),
];

test("a turn streams as it happens, and nothing of it follows its response", async ({ w }) => {
  const commands = [{ name: "review", description: "Review", input: { hint: "what" } }];
  w.configure({ agents: { fake: w.agent({ commands }) } });
  const editor = await Editor.session(w);
  const answer = editor.prompt([
    update("agent_thought_chunk", { content: { type: "text", text: "Hm" } }),
    update("plan", { entries: [{ content: "Edit", status: "odd" }] }),
    call({
      content: [{ type: "terminal", terminalId: "t" }, { type: "diff", path: "/a", newText: "b" }, 7],
      locations: [{}],
    }),
    { say: "ha", messageId: "m" },
    { say: "ha", messageId: "m" },
    { until: "go" },
    { cost: 0.5 },
  ]);
  await editor.hears("haha");
  w.write("go");
  expect(await answer).toEqual({ stopReason: "end_turn" });
  expect(editor.messages.at(-1)).toHaveProperty("result.stopReason");
  expect(editor.updates("agent_thought")).toMatchObject([{ content: { text: "Hm" } }]);
  expect(editor.updates("plan")).toMatchObject([{ entries: [{ content: "Edit" }] }]);
  expect(editor.updates("tool_call")).toMatchObject([{ content: [{ type: "diff" }] }, { status: "failed" }]);
  expect(editor.updates("usage")).toMatchObject([{ used: 1, size: 9, cost: { amount: 0.5, currency: "USD" } }]);
  expect(editor.updates("available_commands")).toMatchObject([{ availableCommands: commands }]);

  // The same ids again, in a turn without a word.
  expect(await editor.prompt([call({ status: "completed" })])).toEqual({ stopReason: "end_turn" });
  expect(lastStatuses(editor)).toEqual(["failed", "completed"]);
  expect(new Set(editor.updates("agent_message").map(({ messageId }) => messageId)).size).toBe(1);
});

test.for([
  [[{ stop: "refusal" }], { stopReason: "refusal" }],
  [[{ stop: "max_tokens" }], { stopReason: "max_tokens" }],
  [[{ fail: "Broken" }], reason(-32603, "agent.failed")],
  [[call(), { exit: 3 }], reason(-32603, "agent.exited")],
])("a failure is never a success: %j", async ([script, answer], { w }) => {
  const editor = await Editor.session(w);
  expect(await editor.prompt(script)).toMatchObject(answer);
  expect(lastStatuses(editor).filter((status) => status !== "failed")).toEqual([]);
});

test("large text is split whole, and large output is cut with a note", async ({ w }) => {
  w.useRealProcesses();
  const editor = await Editor.session(w);
  const long = `a${"😀\u0001".repeat(150_000)}`;
  const content = [{ type: "content", content: { type: "text", text: long } }];
  const entries = Array(3000).fill({ content: "x".repeat(100), status: "pending", priority: "low" });
  await editor.prompt([
    { say: long },
    call({ status: "completed", content, rawOutput: { long }, title: long }),
    update("plan", { entries }),
  ]);
  expect(editor.said() === long).toBe(true);
  expect(editor.updates("agent_message").every(({ content: { text } }) => text.isWellFormed())).toBe(true);
  expect(editor.updates("tool_call")[0].content[0].content.text).toMatch(/^a😀.*was cut/s);
});

describe("descendants", () => {
  const tree = [delegate([{ say: "two " }, delegate([{ say: "three " }, { ask: "make" }])])];

  test("are tool calls to a plain client", async ({ w }) => {
    const editor = await Editor.session(w);
    const answer = editor.prompt(tree);
    const question = await editor.question();
    expect(question).toMatchObject({ sessionId: "fake-1", toolCall: { title: "[fake-3 depth 3] make" } });
    expect(JSON.stringify(editor.updates("tool_call_update"))).toContain("three ");
    question.answer("reject_once");
    await answer;
    expect(w.log("asked")).toMatchObject([{ kind: "reject_once" }]);
    expect(lastStatuses(editor)).toEqual(["completed", "completed", "failed"]);
    expect(editor.updates("subagent")).toEqual([]);
  });

  test("are child sessions to a client that declares subagents", async ({ w }) => {
    const editor = await Editor.session(w, { capabilities: { subagents: {} } });
    const answer = editor.prompt(tree);
    const question = await editor.question();
    expect([question.sessionId, editor.said("fake-2"), editor.said("fake-3")]).toEqual(["fake-3", "two ", "three "]);
    expect(editor.updates("session_message", "fake-3")).toMatchObject([{ senderSessionId: "fake-2" }]);
    for (const refused of [editor.prompt("hi", "fake-3"), editor.request("session/close", { sessionId: "fake-2" })])
      expect(await refused).toMatchObject({ error: { code: -32602 } });
    expect((await editor.request("session/list", {})).sessions).toHaveLength(1);

    editor.cancel("fake-3");
    expect(await answer).toEqual({ stopReason: "end_turn" });
    const states = (parent) =>
      editor.updates("subagent_update", parent).map(({ state }) => state.stopReason ?? state.state);
    expect(states("fake-1")).toEqual(["running", "end_turn"]);
    expect(states("fake-2")).toEqual(["running", "requires_action", "running", "cancelled"]);
    expect(editor.messages).toContainEqual(
      expect.objectContaining({ method: "$/cancel_request", params: { requestId: question.id } }),
    );
  });

  test("in the background end their call with the turn, and their report follows unasked", async ({ w }) => {
    const editor = await Editor.session(w);
    const inner = [{ say: "begun" }, { touch: "begun" }, { until: "go" }, { say: "late" }];
    await editor.prompt([
      { onReport: [{ say: "Reported." }] },
      delegate(inner, { background: true }),
      { until: "begun" },
    ]);
    expect(lastStatuses(editor)).toEqual(["completed"]);
    editor.cancel();
    w.write("go");
    await editor.hears("Reported.");
    expect(lastStatuses(editor).every((status) => status === "completed")).toBe(true);
    expect(JSON.stringify(editor.updates("tool_call").at(-1))).toContain("late");
  });
});

test("through acp, scv and acp again, text streams, one question comes, and depth and cost count once", async ({
  w,
}) => {
  const front = (protocol, agent) => ({
    protocol,
    command: process.execPath,
    args: [...NODE_FLAGS, BIN, protocol, "--agent", agent],
  });
  const agents = { outer: front("scv", "inner"), inner: front("acp", "fake") };
  w.configure({ agents });
  const editor = await Editor.session(w, { args: ["--agent", "outer"] });
  const answer = editor.prompt([{ say: "early;" }, { ask: "make" }, { cost: 0.25 }, delegate("deeper")]);
  await editor.hears("early;");
  const question = await editor.question();
  expect(question.toolCall.title).toBe("[fake-1 depth 3] make");
  question.answer("allow_once");
  expect(await answer).toEqual({ stopReason: "end_turn" });
  expect([editor.said(), editor.questions.length]).toEqual(["early;\n\nallow_once;no tools;", 1]);
  const { jobs } = (await w.json("ps", "--all")).data;
  expect(jobs.map(({ depth, origin }) => `${depth} ${origin}`)).toEqual(["1 user", "2 agent", "3 agent"]);
  expect(jobs[0].usage.total.cost).toEqual([{ amount: "0.25", currency: "USD" }]);

  w.configure({ agents, limits: { maxDepth: 2 } });
  const shallow = await Editor.session(w, { args: ["--agent", "outer"] });
  expect((await shallow.prompt("hi")).error.message).toContain("stops at depth 2");
});
