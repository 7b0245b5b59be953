import { Client } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished } from "vitest";
import { connect as rpc } from "../../../fixtures/scripted-agent/rpc.js";
import { connect } from "../../../src/index.ts";
import { test } from "../../support/in-process.ts";
import { ALLOW, host, script, server } from "../../support/mcp.ts";
import { delegate, lines } from "../../support/test.ts";

const code = (number) => ({ error: { code: number } });

async function raw(w, protocolVersion = "2025-11-25") {
  const run = w.start(["mcp"]);
  const peer = rpc(run.child.stdout, run.child.stdin);
  const greeting = await peer.request("initialize", { protocolVersion, capabilities: {} });
  const start = async (...steps) =>
    (await peer.request("tools/call", { name: "agent", arguments: script(...steps), task: { ttl: 1 } })).task;
  return { ...peer, run, greeting, start };
}

describe("2025-11-25", () => {
  test("the official client runs a task with a question in it", async ({ w }) => {
    w.useRealProcesses();
    const asked = [];
    const { client } = await host(w, { onElicit: (params) => (asked.push(params), ALLOW) });
    await client.listTools();
    const stream = client.experimental.tasks.callToolStream(
      { name: "agent", arguments: script(delegate([{ ask: "make" }])) },
      undefined,
      { task: {} },
    );
    const messages = await Array.fromAsync(stream);
    const { taskId } = messages[0].task;
    expect(messages[0].task).toMatchObject({ status: "working", ttl: null });
    expect(messages.at(-2).task.status).toBe("input_required");
    expect(messages.at(-1).result.structuredContent).toMatchObject({ id: taskId, reply: "completed(allow_once;);" });
    expect(asked).toMatchObject([{ _meta: { "io.modelcontextprotocol/related-task": { taskId } } }]);
  });

  test("a cancel wakes its waits at once and holds for good, and at most 64 wait", async ({ w }) => {
    w.configure({ limits: { stopGrace: "1h" } });
    const peer = await raw(w);
    const { taskId } = await peer.start({ deaf: true }, { touch: "begun" }, { until: "go" });
    await expect.poll(() => w.has("begun")).toBe(true);
    const waits = Array.from({ length: 65 }, () => peer.request("tasks/result", { taskId }));
    expect(await Promise.race(waits)).toMatchObject(code(-32603));
    expect(await peer.request("tasks/cancel", { taskId })).toMatchObject({ status: "cancelled" });
    expect((await Promise.all(waits)).filter(({ isError }) => isError)).toHaveLength(64);

    const later = await raw(w);
    expect(await later.request("tasks/get", { taskId })).toMatchObject({ status: "cancelled" });
    expect(await later.request("tasks/cancel", { taskId })).toMatchObject(code(-32602));
    w.write("go");
  });

  test("a withdrawn wait is never answered, and its task outlives the connection", async ({ w }) => {
    w.useRealProcesses();
    const peer = await raw(w);
    const { taskId } = await peer.start({ until: "go" }, { fail: "No" });
    void peer.request("tasks/result", { taskId });
    peer.notify("notifications/cancelled", { requestId: 3 });
    w.write("go");
    await expect.poll(() => peer.request("tasks/get", { taskId })).toMatchObject({ status: "failed" });
    peer.run.child.stdin.end();
    expect(lines((await peer.run.done).stdout).map(({ id }) => id)).not.toContain(3);
    expect(await (await raw(w)).request("tasks/result", { taskId })).toMatchObject({ isError: true });
  });

  test("what is refused makes no task, and the list has every job, oldest first", async ({ w }) => {
    const peer = await raw(w);
    expect(await peer.request("tools/call", { name: "agent_list", task: {} })).toMatchObject(code(-32601));
    expect(
      await peer.request("tools/call", { name: "agent", arguments: { prompt: "x", agent: "no" }, task: {} }),
    ).toMatchObject(code(-32602));
    expect(await peer.request("tasks/list", {})).toEqual({ tasks: [] });

    await using agents = await connect({ home: w.home });
    const ids = [(await agents.run({ agent: "fake", prompt: "hi", cwd: w.cwd })).id];
    while (ids.length < 52) ids.push((await agents.send("fake-1", { prompt: "hi" })).id);
    const first = await peer.request("tasks/list", {});
    const second = await peer.request("tasks/list", { cursor: first.nextCursor });
    expect([[...first.tasks, ...second.tasks].map(({ taskId }) => taskId), second.nextCursor]).toEqual([
      ids,
      undefined,
    ]);
    for (const cursor of ["nonsense", 7])
      expect(await peer.request("tasks/list", { cursor })).toMatchObject(code(-32602));
    for (const taskId of [ids[0].slice(0, 12), "job-0000000000000000", "fake-1", undefined])
      for (const verb of ["get", "result", "cancel"])
        expect(await peer.request(`tasks/${verb}`, { taskId })).toMatchObject(code(-32602));
  });
});

test("2025-06-18 is shown no tasks", async ({ w }) => {
  const peer = await raw(w, "2025-06-18");
  expect(peer.greeting.capabilities).toEqual({ tools: {} });
  expect((await peer.request("tools/list", {})).tools[0]).not.toHaveProperty("execution");
  expect(await peer.request("tools/call", { name: "agent", arguments: { prompt: "hi" }, task: {} })).toMatchObject({
    isError: false,
  });
  expect(await peer.request("tasks/list", {})).toMatchObject(code(-32601));
});

describe("2026-07-28", () => {
  async function modern(w, options) {
    const capabilities = { elicitation: { form: {} } };
    const client = new Client(
      { name: "host", version: "1" },
      { capabilities, versionNegotiation: { mode: "auto" }, ...options },
    );
    client.setRequestHandler("elicitation/create", () => ALLOW);
    await client.connect(new StdioClientTransport(server(w)));
    onTestFinished(() => client.close());
    return client;
  }

  test("the official client answers questions by repeating its call, which starts no second job", async ({ w }) => {
    w.useRealProcesses();
    const client = await modern(w);
    const result = await client.callTool({ name: "agent", arguments: script({ ask: "one" }, { ask: "two" }) });
    expect([client.getNegotiatedProtocolVersion(), result.structuredContent.reply]).toEqual([
      "2026-07-28",
      expect.stringMatching(/^allow_once;\s*allow_once;$/),
    ]);
    expect(w.received("session/prompt")).toHaveLength(1);
  });

  test("the official client runs and cancels tasks of the extension", async ({ w }) => {
    w.useRealProcesses();
    const tasks = new TasksClientExtension();
    await modern(w, { extensions: [tasks] });
    const start = async (...steps) =>
      (await tasks.callTool({ name: "agent", arguments: script(...steps) })).task.taskId;
    const id = await start({ ask: "make" }, { fail: "No" });
    const onUpdate = ({ inputRequests }) =>
      inputRequests && tasks.update(id, { [Object.keys(inputRequests)[0]]: ALLOW, unknown: ALLOW });
    expect(await tasks.waitFor(id, { onUpdate })).toMatchObject({
      status: "completed",
      ttlMs: null,
      result: { isError: true, structuredContent: { reply: "allow_once;" } },
    });
    const hanging = await start({ hang: true });
    for (const taskId of [hanging, hanging, id]) await tasks.cancel(taskId);
    expect([(await tasks.get(hanging)).status, (await tasks.get(id)).status]).toEqual(["cancelled", "completed"]);
  });

  test("each request is judged by what it declares", async ({ w }) => {
    w.useRealDaemon();
    const peer = await raw(w);
    const send = (method, params, capabilities = {}, version = "2026-07-28") =>
      peer.request(method, {
        ...params,
        _meta: {
          "io.modelcontextprotocol/protocolVersion": version,
          "io.modelcontextprotocol/clientCapabilities": capabilities,
        },
      });
    expect(await send("server/discover")).toMatchObject({
      resultType: "complete",
      supportedVersions: ["2026-07-28"],
      ttlMs: 0,
    });
    expect(await w.daemonPid()).toBeNull();
    expect(await peer.request("server/discover", {})).toMatchObject(code(-32602));
    expect(await send("tools/list", {}, null)).toMatchObject(code(-32602));
    expect(await send("tools/list", {}, {}, "2030-01-01")).toMatchObject(code(-32022));
    expect(await send("tasks/get", { taskId: "x" })).toMatchObject(code(-32021));
    for (const method of ["ping", "tasks/list", "tasks/result"]) expect(await send(method)).toMatchObject(code(-32601));

    const call = { name: "agent", arguments: script({ ask: "make" }) };
    const { requestState, inputRequests } = await send("tools/call", call, { elicitation: {} });
    const repeat = {
      ...call,
      requestState,
      inputResponses: { [Object.keys(inputRequests)[0]]: { action: "decline" } },
    };
    expect((await send("tools/call", repeat, { elicitation: {} })).structuredContent.reply).toBe("reject_once;");
    expect(await send("tools/call", repeat, { elicitation: {} })).toMatchObject(code(-32602));
    expect(await peer.request("ping", {})).toEqual({});
  });
});
