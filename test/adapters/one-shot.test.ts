import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { needs } from "../support/needs.js";
import { NODE_FLAGS } from "../support/snapshot.js";
import { delegate } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";

function useFormat(w, format, entry) {
  w.configure({
    agents: {
      shot: {
        ...w.agent({}, entry),
        protocol: "cli",
        format,
        args: [...NODE_FLAGS, `${ROOT}fixtures/fake-cli/cli.js`],
      },
    },
    limits: { stopGrace: "300ms" },
  });
}
const argsOf = (w) => w.received("(start)").at(-1).args.join(" ");

/** For each format: a turn whose figures say that 100 tokens were used in it, and a failure. */
const OUTPUT = {
  claude: {
    turn: (n) => [
      { session_id: "id-1", type: "system" },
      { type: "assistant", message: { id: "m", content: [{ type: "text", text: "hello" }] } },
      { type: "result", subtype: "success", result: "hello", usage: { input_tokens: 100 }, total_cost_usd: 0.25 * n },
    ],
    failure: { type: "result", subtype: "success", is_error: true, result: "API Error: 400 No" },
    resume: "--resume id-1",
  },
  codex: {
    turn: (n) => [
      { type: "thread.started", thread_id: "id-1" },
      { type: "item.completed", item: { id: "item_0", type: "error", message: "A mere warning" } },
      { type: "item.completed", item: { id: "item_1", type: "agent_message", text: "hello" } },
      { type: "turn.completed", usage: { input_tokens: 100 * n } },
    ],
    failure: { type: "turn.failed", error: { message: "API Error: 400 No" } },
    resume: "resume id-1 -",
  },
  gemini: {
    turn: () => [
      { type: "init", session_id: "id-1" },
      { type: "message", role: "user", content: "the prompt" },
      { type: "message", role: "assistant", content: "hello", delta: true },
      { type: "result", status: "success", stats: { input_tokens: 100 } },
    ],
    failure: { type: "result", status: "error", error: { message: "API Error: 400 No" } },
    resume: "--resume id-1",
  },
};

describe.for(Object.entries(OUTPUT))("the format %s", ([format, { turn, failure, resume }]) => {
  test("resumes by the agent's own flag, also after a restart, and counts each turn once", async ({ w }) => {
    w.useRealDaemon();
    useFormat(w, format);
    const first = (await w.json("run", "shot", [{ print: ["a banner", "42", ...turn(1)] }])).data;
    expect([first.reply, first.usage.own.inputTokens, await w.agentProcesses()]).toEqual(["hello", 100, []]);
    await w.run("daemon", "restart");
    expect((await w.json("send", "shot-1", [{ print: turn(2) }])).data.usage).toEqual(first.usage);
    expect(argsOf(w)).toContain(resume);
    expect(
      (await w.json("send", "shot-1", [{ stderr: "No conversation found with session ID: id-1", exit: 1 }])).error.code,
    ).toBe("conversation.lost");
  });

  test("never takes a failure for success", async ({ w }) => {
    useFormat(w, format);
    const failures = [
      [{ print: [failure] }, "400 No"],
      [{ print: turn(1), exit: 2, stderr: "Boom" }, "code 2"],
      [{ print: turn(1).slice(0, -1) }, "without giving a result"],
    ];
    for (const [script, words] of failures)
      expect(await w.json("run", "shot", [script])).toMatchObject({
        code: 1,
        error: { message: expect.stringContaining(words) },
      });
  });

  test("gets its loose flags only under --approve all", async ({ w }) => {
    useFormat(w, format);
    const loose = {};
    for (const mode of ["none", "reads", "ask", "all"]) {
      const { args } = (await w.json("run", "shot", "hi", "--approve", mode, "--dry-run")).data;
      loose[mode] = /yolo|workspace-write|dangerously|bypass|"allow":\["Bash/.test(args.join(" "));
    }
    expect(loose).toEqual({ none: false, reads: false, ask: false, all: true });
  });

  test.for([{ stay: true }, { helper: true }])("ends its job after the result, even if %j", async (habit, { w }) => {
    useFormat(w, format);
    expect(await w.run("run", "shot", [{ print: turn(1), ...habit }])).toMatchObject({ code: 0, stdout: "hello\n" });
    expect(await w.agentProcesses()).toEqual([]);
  });
});

test("what a one-shot CLI refused is reported as denied, and fails its job", async ({ w }) => {
  useFormat(w, "claude");
  const result = {
    type: "result",
    result: "I could not",
    permission_denials: [{ tool_name: "Bash", tool_input: { command: "touch x" } }],
  };
  const { code, stderr } = await w.run("run", "shot", [{ print: [result] }]);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/cannot pause to ask[^]*denied \(cannot ask\): touch x/)]);
});

test("a session id that could pass for a flag is not used", async ({ w }) => {
  useFormat(w, "gemini");
  const print = [
    { type: "init", session_id: "--yolo" },
    { type: "result", status: "success" },
  ];
  await w.run("run", "shot", [{ print }]);
  expect((await w.run("send", "shot-1", [{ print }])).stderr).toContain("sees this prompt alone");
  expect(argsOf(w)).not.toContain("--yolo");
});

describe("the format text", () => {
  const command = (w, script) =>
    w.configure({ agents: { shell: { protocol: "cli", command: "sh", args: ["-c", script] } } });

  test("makes any command an agent, which no mode governs", async ({ w }) => {
    command(w, "tr a-z A-Z");
    expect(await w.run("run", "shell", "$(loud); `yes`")).toMatchObject({
      code: 0,
      stdout: "$(LOUD); `YES`\n",
      stderr: expect.stringContaining("cannot govern"),
    });
    expect((await w.json("run", "fake", [delegate("hi", { agent: "shell" })])).data).toMatchObject({
      reply: "failed();",
      denied: 1,
    });
    expect((await w.json("run", "shell", "hi", "--model", "m")).code).toBe(2);
  });

  test("is not run again to be handed a report", async ({ w }) => {
    command(w, "agentctl run fake hi --background");
    expect((await w.json("run", "shell", "go")).data).toMatchObject({ status: "completed", reports: [] });
    expect(w.received("session/prompt")).toHaveLength(1);
  });

  test("fails by its exit code, keeping what it printed", async ({ w }) => {
    command(w, "echo half; echo broken >&2; exit 4");
    expect(await w.json("run", "shell", "hi")).toMatchObject({
      data: { reply: "half\n" },
      error: { message: expect.stringMatching(/code 4[^]*broken/) },
    });
  });

  test("is stopped by a timeout, even if it ignores SIGTERM", async ({ w }) => {
    needs("setsid");
    command(w, "trap '' TERM; setsid sleep 600 & sleep 600");
    expect((await w.run("run", "shell", "hi", "--timeout", "0.3")).code).toBe(124);
    expect(await w.agentProcesses()).toEqual([]);
  });
});
