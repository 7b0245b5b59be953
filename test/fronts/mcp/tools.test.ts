import { symlinkSync } from "node:fs";
import { PassThrough } from "node:stream";
import { describe, expect } from "vitest";
import { connect as rpc } from "../../../fixtures/scripted-agent/rpc.js";
import { serveMcp } from "../../../src/fronts/mcp/server.ts";
import { connect } from "../../../src/index.ts";
import { test } from "../../support/in-process.ts";
import { host, script } from "../../support/mcp.ts";
import { repository, shell } from "../../support/repo.ts";
import { delegate, lines } from "../../support/test.ts";
import { BLOCKED, critic } from "../../verdicts/setup.ts";

describe("the tool list", () => {
  test("offers installed agents only, and model and effort only if one takes them", async ({ w }) => {
    const { client } = await host(w);
    const schema = async () => (await client.listTools()).tools[0].inputSchema.properties;
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
      "agent",
      "agent_wait",
      "agent_status",
      "agent_cancel",
      "agent_diff",
      "agent_apply",
      "agent_land",
      "agent_plan",
      "agent_list",
      "agent_verify",
    ]);
    expect(Object.keys(await schema())).toEqual([
      "prompt",
      "agent",
      "session",
      "resume",
      "cwd",
      "approve",
      "timeout_seconds",
      "worktree",
      "sandbox",
      "check",
      "rounds",
      "protect",
      "review",
      "review_rounds",
      "background",
      "dry_run",
      "confirm_cost",
    ]);

    w.configure({ agents: { codex: w.agent({}, { useFor: "reviews" }) } });
    expect(await schema()).toMatchObject({
      model: {},
      effort: {},
      agent: { enum: ["codex", "fake"], description: expect.stringContaining("codex: reviews") },
    });
    expect((await (await host(w))("agent_list", {})).content[0].text).toBe("codex: reviews\nfake");
  });
});

describe("agent", () => {
  test("gives the Job as structure and as text, and goes on with a session", async ({ w }) => {
    w.useRealProcesses();
    const call = await host(w);
    const first = await call("agent", { prompt: "hi", agent: "", session: null });
    expect(first).toMatchObject({
      isError: false,
      structuredContent: { status: "completed", reply: "hi", conversation: "fake-1" },
    });
    expect(first.content[0].text).toMatch(/^job-\w+ \(session fake-1\): completed\n\nhi\n/);
    const second = await call("agent", { prompt: JSON.stringify([{ fail: "No" }]), session: "fake-1" });
    expect(second).toMatchObject({ isError: true, structuredContent: { turn: 2, status: "failed" } });
    expect((await call("agent_status", {})).structuredContent.jobs).toHaveLength(2);
  });

  test("cuts a long reply at 64 KiB in both, and says how to read the rest", async ({ w }) => {
    const { structuredContent: job, content } = await (await host(w))("agent", { prompt: "字".repeat(30_000) });
    expect(job).toMatchObject({
      reply: "字".repeat(21_845),
      truncated: true,
      hint: expect.stringContaining(`agentctl result ${job.id}`),
    });
    expect(content[0].text).toContain(`\n${job.reply}\n\n${job.hint}`);
    expect((await w.run("result", job.id)).stdout).toHaveLength(30_001);
  });

  test("checks its arguments before anything starts", async ({ w }) => {
    const call = await host(w);
    const cases = [
      [{}, 'needs "prompt"'],
      [{ prompt: "hi", sesion: "x" }, 'Did you mean "session"?'],
      [{ prompt: "hi", timeout_seconds: 0 }, "a whole number from 1"],
      [{ prompt: "hi", timeout_seconds: 1e6 }, "above limits.maxTimeout"],
      [{ prompt: "hi", background: "yes" }, "must be a boolean"],
      [{ prompt: "hi", agent: "fkae" }, 'Did you mean "fake"?'],
      [{ prompt: "hi", cwd: "nowhere" }, "is not a directory"],
      [{ prompt: "hi", session: "a944ec9c-9836-4588-948d-059ad6928f28" }, "not a conversation handle"],
      [{ prompt: "hi", session: "../sessions/1" }, "not a conversation handle"],
    ];
    for (const [input, advice] of cases) {
      expect(await call("agent", input)).toMatchObject({
        isError: true,
        content: [{ text: expect.stringContaining(advice) }],
      });
    }
    await expect(call("agents", {})).rejects.toMatchObject({ code: -32602 });
    expect(w.log()).toEqual([]);
  });

  test("inside a tree cannot leave the root's directory by a link", async ({ w }) => {
    symlinkSync(w.folder, w.path("exit"));
    w.write("sub/file");
    expect(
      (await w.json("run", "fake", [delegate("out", { cwd: "exit" }), delegate("in", { cwd: "sub" })])).data.reply,
    ).toBe("access.denied;completed(in);");
  });

  test("returns the running job when its time is up, and waits lose nothing", async ({ w }) => {
    await w.run("daemon", "start");
    const [input, output] = [new PassThrough(), new PassThrough()];
    const serving = serveMcp({ input, output, callSeconds: 0.1, connect: () => connect({ home: w.home }) });
    const peer = rpc(output, input);
    const call = async (name, args) => (await peer.request("tools/call", { name, arguments: args })).structuredContent;

    const job = await call("agent", {
      agent: "fake",
      cwd: w.cwd,
      prompt: JSON.stringify([{ say: "a" }, { until: "go" }, { say: "b" }]),
    });
    expect(job).toMatchObject({ settled: false, hint: expect.stringContaining(`agent_wait with job "${job.id}"`) });
    expect(await call("agent_wait", { job: job.id, timeout_seconds: 600 })).toMatchObject({ settled: false });
    w.write("go");
    await expect.poll(() => call("agent_wait", { job: job.id })).toMatchObject({ settled: true, reply: "ab" });
    input.end();
    await serving;
  });
});

test("agent_wait takes several jobs, and waits for all of them or for any", async ({ w }) => {
  const call = await host(w);
  const start = async (...steps) =>
    (await call("agent", { ...script(...steps), background: true })).structuredContent.id;
  const jobs = [await start({ until: "go" }, { say: "slow" }), await start({ fail: "No" })];
  expect(await call("agent_wait", { jobs, any: true })).toMatchObject({
    isError: false,
    structuredContent: { jobs: [{ settled: false }, { status: "failed" }] },
  });
  w.write("go");
  expect((await call("agent_wait", { jobs })).structuredContent.jobs).toMatchObject([
    { reply: "slow" },
    { settled: true },
  ]);
});

test("the agent tool promises an outside host no report", async ({ w }) => {
  const { client } = await host(w);
  const [{ description }] = (await client.listTools()).tools;
  expect(description).toContain("Nothing is sent to you later");
  expect(description).not.toContain("is sent to you as a new message");
});

test("a call that waits sends progress, without a tool's output", async ({ w }) => {
  const heard = [];
  const tool = { sessionUpdate: "tool_call", toolCallId: "1", title: "npm test", rawOutput: "private" };
  const answer = (await host(w))("agent", script({ update: tool }, { until: "go" }), {
    onprogress: (note) => heard.push(note),
  });
  await expect.poll(() => heard.at(-1)?.message).toBe("[fake-1 depth 1] npm test");
  w.write("go");
  await answer;
  expect(heard.map(({ progress }) => progress)).toEqual(heard.map((_, index) => index + 1));
});

test("agent_cancel stops a job, and is safe to repeat", async ({ w }) => {
  const call = await host(w);
  const { id } = (await call("agent", { prompt: JSON.stringify([{ hang: true }]), background: true }))
    .structuredContent;
  for (const _ of [1, 2])
    expect(await call("agent_cancel", { job: id })).toMatchObject({
      isError: false,
      structuredContent: { status: "cancelled" },
    });
  expect(await w.agentProcesses()).toEqual([]);
});

test("the server answers bad lines, keeps huge ids, and starts no daemon to say hello", async ({ w }) => {
  w.useRealProcesses();
  const input = [
    "not json",
    '{"jsonrpc":"2.0","id":5}',
    '{"jsonrpc":"2.0","id":1,"method":"resources/list"}',
    '{"jsonrpc":"2.0","method":"notifications/initialized"}',
    '{"jsonrpc":"2.0","id":900719925474099312345,"method":"initialize","params":{"protocolVersion":"2025-06-18"}}',
  ];
  const { stdout } = await w.start(["mcp"], { input: input.join("\n") }).done;
  expect(lines(stdout).map(({ error, result }) => error?.code ?? result.protocolVersion)).toEqual([
    -32700,
    -32600,
    -32601,
    "2025-06-18",
  ]);
  expect(stdout).toContain('"id":900719925474099312345');
  expect(await w.processes()).toEqual([]);
});

test("a role is offered with its use and its ceiling, and keeps to that", async ({ w }) => {
  w.configure({
    agents: {
      fake: w.agent({}, { approve: "edits" }),
      reviewer: { extends: "fake", approve: "reads", useFor: "reviews" },
    },
  });
  const call = await host(w, { args: ["--approve", "all"] });
  const line = 'reviewer (at most the mode "reads"): reviews';
  expect((await call.client.listTools()).tools[0].inputSchema.properties).toMatchObject({
    agent: { enum: ["fake", "reviewer"], description: expect.stringContaining(line) },
    approve: { enum: ["none", "reads", "ask", "edits"] },
  });
  expect(await call("agent_list", {})).toMatchObject({
    content: [{ text: expect.stringContaining(line) }],
    structuredContent: { agents: [{ approve: "edits" }, { name: "reviewer", useFor: "reviews", approve: "reads" }] },
  });
  const edit = script({ ask: { title: "edit", kind: "edit", locations: [{ path: w.path("a.txt") }] } });
  const replyOf = async (agent) => (await call("agent", { ...edit, agent, approve: "edits" })).structuredContent.reply;
  expect([await replyOf("fake"), await replyOf("reviewer")]).toEqual(["allow_once;", "reject_once;"]);
});

test("a host's model is told a job's check and changes", async ({ w }) => {
  repository(w.cwd, { "a.txt": "a\n" });
  const call = await host(w, { args: ["--approve", "all"] });
  expect(await call("agent", { ...script(shell("echo b > a.txt")), check: "grep b a.txt" })).toMatchObject({
    content: [{ text: expect.stringContaining("Its check: passed.\nIts changes: 1 file +1 -1.\nM a.txt") }],
    structuredContent: { check: { passed: true }, changes: { files: 1 } },
  });
});

test("a host's model is told what a reviewer has blocked", async ({ w }) => {
  repository(w.cwd, { a: "a\n" });
  w.configure({ agents: { critic } });
  const call = await host(w, { args: ["--approve", "all"] });
  expect(await call("agent", { ...script(shell("echo b > a")), agent: "fake", review: "critic" })).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining("It is wrong.") }],
    structuredContent: { review: BLOCKED },
  });
});
