import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { decode } from "../../fixtures/fake-scv/decoder.js";
import { test as base } from "../support/in-process.ts";
import { NODE_FLAGS } from "../support/snapshot.js";
import { delegate } from "../support/test.ts";
import { launcher, ROOT } from "../support/workspace.js";

/** The fake is on PATH as `scv`, so the preset is what starts it. */
const test = base.extend({
  async w({ w }, use) {
    const script = launcher(process.execPath, ...NODE_FLAGS, `${ROOT}fixtures/fake-scv/server.js`);
    writeFileSync(join(w.folder, "bin/scv"), script, { mode: 0o700 });
    Object.assign(w.env, w.agent().env);
    await use(w);
  },
});

const conversation = async (w) => (await w.json("ps")).data.conversations[0];
const startsJob = { tool: "agent", jobs: [{ job: "job-1", tool: "agent", status: "running" }] };

test.for([
  '{"type":"turn.start","request_id":"r","session_id":"S1","prompt":"\\ud83d"}',
  '{"type":"session.start","request_id":"r","cwd":"/","delegation_depth":"1"}',
  '{"type":"approval.resolve","request_id":"r","session_id":"S1","approval_id":"A"}',
  '{"type":"turn.stop","request_id":"r"}',
  "",
])("the fake rejects %s, as SCV would", (line) => expect(() => decode(line)).toThrow());

describe("an SCV", () => {
  test("serves all turns from one child, and is told its depth both ways", async ({ w }) => {
    await w.start(["run", "scv", "one", "--model", "m"], { env: { SCV_DELEGATION_DEPTH: " 1 " } }).done;
    expect((await w.json("send", "scv-1", [{ say: "two" }])).data).toMatchObject({
      reply: "two",
      usage: { own: { inputTokens: 90 } },
    });
    expect(w.received("(start)")).toMatchObject([
      { args: ["--approval-policy", "on-risk", "server", "--stdio"], depth: "2" },
    ]);
    expect(w.received("session.start")).toMatchObject([{ params: { delegation_depth: 2, model: "m", cwd: w.cwd } }]);
    expect((await w.start(["run", "fake", "hi"], { env: { SCV_DELEGATION_DEPTH: "3" } }).done).code).toBe(3);
  });

  test("gets half a surrogate pair mended", async ({ w }) => {
    expect((await w.json("run", "fake", [delegate("a\ud83d", { agent: "scv" })])).data.reply).toBe(
      "completed(a\ufffd);",
    );
  });

  test("shows text and tool activity, never tool output or another turn's events", async ({ w }) => {
    const stray = [
      { raw: { type: "assistant.delta", request_id: "another", content: "STRAY" } },
      { raw: { type: "from.the.future" } },
    ];
    const { stdout, stderr } = await w.run("run", "scv", [
      { say: "first" },
      { tool: "grep", progress: "3 files" },
      ...stray,
      { say: "second" },
    ]);
    expect(stdout).toBe("first\n\nsecond\n");
    expect(stderr).toMatch(/· grep\n.*· grep: 3 files\n/);
    expect(JSON.stringify((await w.json("logs", "scv-1")).data.events.slice(1))).not.toMatch(/TOOL OUTPUT|STRAY/);
  });

  test("has its approval relayed with its tool's name and risk", async ({ w }) => {
    const id = await w.background("run", "scv", [{ ask: "make clean" }]);
    await expect
      .poll(async () => (await w.json("approvals")).data.approvals)
      .toMatchObject([{ summary: "[scv-1 depth 1] make clean", tool: "bash", risk: "process", kind: "execute" }]);
    await w.run("approve", (await w.json("approvals")).data.approvals[0].id);
    await w.run("wait", id);
    expect(w.log("asked")).toMatchObject([{ approved: true }]);
  });

  test("is denied between calls without a question, and is read however much it reports", async ({ w }) => {
    await w.run(
      "run",
      "scv",
      [{ report: [...Array(20).fill({ say: "x".repeat(5000) }), { ask: "deploy" }], when: "go" }],
      "--approve",
      "all",
    );
    w.write("go");
    await expect.poll(() => w.log("asked")).toMatchObject([{ approved: false }]);
    expect((await w.run("logs", "scv-1")).stdout).toContain("denied (no turn): deploy");
  });

  test.for([
    [{ end: "turn.failed", code: "provider_error", message: "HTTP 429" }, "agent.quota"],
    [{ end: "turn.failed", code: "step_limit", message: "Too many" }, "agent.stopped_early"],
    [{ end: "turn.cancelled" }, "agent.stopped_early"],
  ])("fails on %j, and stays usable", async ([step, code], { w }) => {
    expect(await w.json("run", "scv", [{ say: "partial" }, step])).toMatchObject({
      error: { code },
      data: { reply: "partial" },
    });
    expect((await w.run("send", "scv-1", "again")).stdout).toBe("again\n");
  });

  test.for([
    [[], { ok: true }],
    [[{ deaf: true }], { error: { code: "conversation.lost" } }],
  ])("after a cancel, given %j", async ([steps, next], { w }) => {
    await w.background("run", "scv", [...steps, { touch: "ready" }, { hang: true }]);
    await expect.poll(() => w.has("ready")).toBe(true);
    await w.run("cancel", "scv-1");
    expect(await w.json("send", "scv-1", "again")).toMatchObject(next);
  });

  test("is refused an effort, a later model or too long a prompt before anything starts", async ({ w }) => {
    expect(await w.json("run", "scv", "hi", "--effort", "high")).toMatchObject({
      code: 2,
      error: { message: "scv takes no effort. Leave it out." },
    });
    expect((await w.json("run", "scv", "--file", w.write("long", "x".repeat(262_145)))).error.code).toBe("limit.size");
    expect(w.log()).toEqual([]);
    await w.run("run", "scv", "hi");
    expect((await w.json("send", "scv-1", "hi", "--model", "m")).error.message).toContain(
      "only for a new conversation",
    );
    expect(w.received("turn.start")).toHaveLength(1);
  });

  test("of another protocol version is named as such", async ({ w }) => {
    w.env.SCRIPTED = '{"version":4}';
    expect((await w.json("run", "scv", "hi")).error.message).toContain("does not speak SCV's protocol 3");
  });
});

describe("an SCV's own background work", () => {
  const result = async (w, id) => (await w.json("result", id)).data;

  test.for([
    ["completed", "completed", []],
    ["failed", "failed", [{ end: "turn.failed", code: "provider_error", message: "No" }]],
    // Nobody asked for this cancel, so it counts as the agent's failure, as in a prompted turn.
    ["been cancelled by SCV", "failed", [{ end: "turn.cancelled" }]],
  ])("holds its job until its report turn has %s", async ([, status, ending], { w }) => {
    const report = [{ touch: "reporting" }, { until: "finish" }, ...ending];
    const id = await w.background("run", "scv", [startsJob, { report, when: "go" }]);
    await expect.poll(() => result(w, id)).toMatchObject({ status: "completed", settled: false });
    expect(await conversation(w)).toMatchObject({ state: "idle", working: true, backgroundJobs: 1 });
    w.write("go");
    await expect.poll(() => w.has("reporting")).toBe(true);
    expect(await conversation(w)).toMatchObject({ working: true, backgroundJobs: 1 });
    w.write("finish");
    await w.run("wait", id);
    expect(await result(w, id)).toMatchObject({ settled: true, outcome: { status }, reports: [{ status }] });
    expect(await conversation(w)).toMatchObject({ working: false, backgroundJobs: 0 });
  });

  test("still counts after a failed report that will be tried again", async ({ w }) => {
    const retry = { end: "turn.failed", code: "provider_error", message: "No", origin: { retry_seconds: 30 } };
    const id = await w.background("run", "scv", [startsJob, { report: [{ touch: "reporting" }, retry], when: "." }]);
    await expect.poll(() => w.has("reporting")).toBe(true);
    await w.run("send", "scv-1", "behind the report");
    expect([(await conversation(w)).backgroundJobs, (await result(w, id)).settled]).toEqual([1, false]);
  });

  test("keeps it from eviction and from a restart", async ({ w }) => {
    w.useRealDaemon();
    w.configure({ limits: { maxChildren: 1 } });
    const own = await w.background("run", "scv", [startsJob, { report: [], when: "finish" }]);
    await expect.poll(async () => (await result(w, own)).status).toBe("completed");
    const restart = w.start(["daemon", "restart", "--when-idle"]);
    await expect.poll(() => restart.stderr).toContain("Waiting");
    const id = await w.background("run", "fake", "hi");
    expect((await result(w, id)).status).toBe("queued");
    await w.run("cancel", id);
    expect(await conversation(w)).toMatchObject({ working: true, pid: expect.any(Number) });
    w.write("finish");
    expect((await restart.done).code).toBe(0);
  });

  test("is told to stop if it begins with no job open", async ({ w }) => {
    await w.run("run", "scv", [{ report: [{ hang: true }], when: "go", origin: { kind: "novel" } }]);
    w.write("go");
    await expect.poll(() => w.received("turn.cancel")).toHaveLength(1);
    expect((await w.run("logs", "scv-1")).stdout).toContain("began more work with no job open");
  });

  test("makes a prompt wait, which a cancel takes out of the queue; cancelling the conversation ends it all", async ({
    w,
  }) => {
    // SCV begins the report as the first turn ends, which is before the second prompt can reach it.
    await w.background("run", "scv", [startsJob, { report: [{ hang: true }], when: "." }, { until: "go" }]);
    const id = await w.background("send", "scv-1", "never run");
    w.write("go");
    await expect.poll(() => w.received("turn.start")).toHaveLength(2);
    await w.run("cancel", id);
    expect([w.received("queue.remove").length, (await conversation(w)).working]).toEqual([1, true]);
    await w.run("cancel", "scv-1");
    expect(await w.agentProcesses()).toEqual([]);
  });
});

test("a tree of ACP, SCV and a one-shot CLI relays an approval and cancels cleanly", async ({ w }) => {
  w.useRealProcesses();
  const relay = { protocol: "cli", command: "sh", args: ["-c", "exec agentctl run fake -"], asks: true };
  w.configure({ agents: { relay }, limits: { maxDepth: 4 } });
  const bottom = [{ ask: "make" }, { helpers: true }, { touch: "ready" }, { hang: true }];
  const run = w.start(["run", "fake", [delegate([{ cli: ["run", "relay", bottom] }], { agent: "scv" })]], {
    terminal: true,
    env: { NO_COLOR: "1" },
  });
  await expect.poll(() => run.stdout).toContain("? Allow [fake-2 depth 4] make? [y/N]");
  run.type("y\r");
  await expect.poll(() => w.has("ready")).toBe(true);
  run.type("\x03");
  expect((await run.done).code).toBe(130);
  expect(w.log("asked")).toMatchObject([{ kind: "allow_once" }]);
  expect((await w.json("ps", "--all")).data.jobs.map(({ agent, status }) => `${agent} ${status}`)).toEqual(
    ["fake", "scv", "relay", "fake"].map((agent) => `${agent} cancelled`),
  );
  expect(await w.agentProcesses()).toEqual([]);
});
