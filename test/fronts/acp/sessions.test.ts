import { describe, expect } from "vitest";
import { connect } from "../../../src/index.ts";
import { Editor, reason } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { delegate } from "../../support/test.ts";

const HALTING = [{ say: "before " }, { until: "go" }, { say: "after" }];
const conversation = async (w) => (await w.json("ps")).data.conversations[0];
const jobs = async (w) => (await w.json("ps", "--all")).data.jobs;

async function inMidTurn(w, options, script = HALTING) {
  const editor = await Editor.session(w, options);
  const answer = editor.prompt(script);
  await editor.hears("before");
  return { editor, answer };
}

describe("an attachment", () => {
  test("keeps others from prompting, but not from reading or cancelling", async ({ w }) => {
    const { answer } = await inMidTurn(w);
    const rival = await Editor.open(w);
    for (const verb of ["resume", "load", "close", "delete"])
      expect(await rival.reopen(verb)).toMatchObject(reason(-32602, "attachment_held"));
    for (const args of [
      ["send", "fake-1", "hi"],
      ["send", "fake-1", "hi", "--on-busy", "steer"],
      ["rm", "fake-1"],
    ])
      expect(await w.json(...args)).toMatchObject({ code: 3, error: { code: "conversation.attached" } });
    expect((await w.run("logs", "fake-1")).stdout).toContain("before");
    await w.run("cancel", "fake-1");
    expect(await answer).toEqual({ stopReason: "cancelled" });
  });

  const leavings = {
    EOF: ({ stdin }) => stdin.end(),
    SIGTERM: (child) => child.kill(),
    SIGKILL: (child) => child.kill(9),
  };
  describe.for(Object.entries(leavings))("that ends by %s", ([, leave]) => {
    test("leaves the turn running, and its question in the inbox", async ({ w }) => {
      w.useRealProcesses();
      const { editor } = await inMidTurn(w, {}, [{ say: "before " }, { ask: "make" }]);
      await editor.question();
      leave(editor.run.child);
      await expect.poll(() => conversation(w)).toMatchObject({ attached: false, state: "busy" });
      const next = await Editor.open(w);
      await next.reopen("resume");
      (await next.question()).answer("allow_once");
      await next.hears("allow_once;");
    });

    test("stops it under --cancel-on-exit", async ({ w }) => {
      w.useRealProcesses();
      leave((await inMidTurn(w, { args: ["--cancel-on-exit"] })).editor.run.child);
      await expect.poll(() => jobs(w)).toMatchObject([{ status: "cancelled" }]);
      await expect.poll(() => w.agentProcesses()).toEqual([]);
    });
  });
});

describe("resume", () => {
  test("forwards the rest of a turn, answers nothing for it, and queues one prompt", async ({ w }) => {
    await (await inMidTurn(w)).editor.leave();
    const editor = await Editor.open(w);
    await editor.reopen("resume");
    const queued = editor.prompt(" next");
    expect(await editor.prompt("third")).toMatchObject(reason(-32602, "busy"));
    expect(await editor.reopen("resume")).toHaveProperty("configOptions");
    w.write("go");
    expect([await queued, editor.said(), editor.updates("user_")]).toEqual([
      { stopReason: "end_turn" },
      "after next",
      [],
    ]);
  });

  test("can cancel that turn, and tells again of its descendants", async ({ w }) => {
    const { editor: first } = await inMidTurn(w, {}, [
      { say: "before" },
      delegate([{ touch: "deep" }, { hang: true }]),
    ]);
    await expect.poll(() => w.has("deep")).toBe(true);
    await first.leave();
    const editor = await Editor.open(w, { capabilities: { subagents: {} } });
    await editor.reopen("resume");
    expect(await editor.together(() => (editor.cancel(), editor.prompt("next")))).toEqual({ stopReason: "end_turn" });
    expect((await jobs(w)).map(({ status }) => status)).toEqual(["cancelled", "cancelled", "completed"]);
    expect(editor.updates("subagent").map(({ state }) => state.state)).toEqual(["running", "idle"]);
  });

  test("refuses an unknown session and another directory", async ({ w }) => {
    await w.run("run", "fake", "hi");
    const editor = await Editor.open(w);
    expect(await editor.reopen("resume", "fake-9")).toMatchObject({
      error: { code: -32002, data: { sessionId: "fake-9" } },
    });
    expect(await editor.reopen("load", "fake-1", { cwd: w.folder })).toMatchObject(
      reason(-32602, "workspace_mismatch"),
    );
    expect(await editor.prompt("hi")).toMatchObject({ error: { code: -32002 } });
    expect((await conversation(w)).attached).toBe(false);
  });
});

test.for([{}, { subagents: {} }])(
  "load replays what was shown, then goes on without a gap: %j",
  async (capabilities, { w }) => {
    const first = await Editor.session(w, { capabilities });
    const asked = first.prompt([{ say: "one" }, delegate([{ say: "two" }, { ask: "make" }, { cost: 1 }])]);
    (await first.question()).answer("allow_once");
    await asked;
    void first.prompt(HALTING);
    await first.hears("before");
    const history = ({ messages }) =>
      messages.filter(({ params }) =>
        /^(agent_|tool_|subagent|session_message|usage)/.test(params?.update?.sessionUpdate),
      );
    const shown = history(first);
    await first.leave();

    const editor = await Editor.open(w, { capabilities });
    await editor.reopen("load");
    expect(history(editor)).toEqual(shown);
    expect([editor.updates("user_message").length, editor.questions]).toEqual([2, []]);
    w.write("go");
    await editor.hears("after");
    expect(editor.said()).toBe(`${first.said()}after`);
  },
);

test("list pages by 50, filters by directory and attaches nothing", async ({ w }) => {
  await w.run("daemon", "start");
  await using agents = await connect({ home: w.home });
  for (let count = 0; count < 52; count++)
    await agents.createConversation({ agent: "fake", cwd: count === 0 ? w.folder : w.cwd });
  const editor = await Editor.open(w);
  const first = await editor.request("session/list", { cwd: w.cwd });
  await agents.remove("fake-3");
  const second = await editor.request("session/list", { cwd: w.cwd, cursor: first.nextCursor });
  expect([first.sessions.length, first.sessions[0].sessionId]).toEqual([50, "fake-52"]);
  expect(second).toEqual({ sessions: [expect.objectContaining({ sessionId: "fake-2" })] });
  for (const cursor of ["", "50", `${first.nextCursor}!`])
    expect(await editor.request("session/list", { cursor })).toMatchObject({ error: { code: -32602 } });
  expect((await agents.conversation("fake-2")).attached).toBe(false);
});

test("close stops the work and keeps the session, and delete removes it", async ({ w }) => {
  const { editor, answer } = await inMidTurn(w);
  expect([await editor.reopen("close"), await answer]).toEqual([{}, { stopReason: "cancelled" }]);
  expect(await w.agentProcesses()).toEqual([]);
  expect(await editor.prompt("hi")).toMatchObject({ error: { code: -32002 } });
  await editor.reopen("resume");
  await editor.prompt([{ history: true }]);
  expect(editor.said()).toContain("2 prompts");
  for (const _ of [1, 2]) expect(await editor.reopen("delete")).toEqual({});
  expect((await w.json("ps", "--all")).data).toEqual({ jobs: [], conversations: [] });
});

test("a reader that has stopped is dropped, a frozen one loses its lease, and both turns are stored whole", async ({
  w,
}) => {
  w.useRealProcesses();
  const [stopped, frozen] = [await Editor.session(w), await Editor.session(w)];
  const exited = new Promise((resolve) => stopped.run.child.on("exit", resolve));
  stopped.run.child.stdout.pause();
  void stopped.prompt([{ flood: 100, size: 100_000 }]);
  const answer = frozen.prompt(HALTING);
  await frozen.hears("before");
  frozen.run.child.kill("SIGSTOP");
  w.write("go");

  expect(await exited).toBe(1);
  stopped.run.child.stdout.destroy();
  expect((await w.json("ps")).data.conversations.map(({ attached }) => attached)).toEqual([false, false]);
  const flood = (await jobs(w)).find((job) => job.conversation === stopped.sessionId);
  expect((await w.json("result", flood.id)).data.reply.length).toBe(10_000_000);
  frozen.run.child.kill("SIGCONT");
  expect([await answer, frozen.said()]).toEqual([{ stopReason: "end_turn" }, "before after"]);
});
