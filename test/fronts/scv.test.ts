import { describe, expect, onTestFinished } from "vitest";
import { decodeEvent } from "../../fixtures/fake-scv/events.js";
import { test } from "../support/in-process.ts";
import { repository, shell } from "../support/repo.ts";
import { delegate } from "../support/test.ts";

const HELLO = { protocol_version: 3, client: { name: "scv-agent", version: "0.4.8" } };
const ENDINGS = ["turn.completed", "turn.cancelled", "turn.failed"];

/** A parent SCV. Every line must pass its decoder, and `seq` must count up from 1. */
function parent(w, args = ["--policy", "on-risk"]) {
  const run = w.start(["scv", ...args]);
  const scv = { run, requests: 0 };
  scv.events = () => run.stdout.split("\n").slice(0, -1).map(decodeEvent);
  scv.of = (type) => scv.events().filter((event) => event.type === type);
  scv.send = (type, fields) => {
    const request_id = `r${++scv.requests}`;
    const prompt = Array.isArray(fields?.prompt) ? JSON.stringify(fields.prompt) : fields?.prompt;
    run.type(`${JSON.stringify({ type, request_id, session_id: "fake-1", ...fields, prompt })}\n`);
    return request_id;
  };
  scv.next = async (fits) => {
    await expect.poll(() => scv.events().some(fits)).toBe(true);
    return scv.events().find(fits);
  };
  scv.ask = (type, fields) => {
    const id = scv.send(type, fields);
    return scv.next(({ request_id }) => request_id === id);
  };
  scv.ending = (id) => scv.next(({ type, request_id }) => ENDINGS.includes(type) && request_id.startsWith(id));
  scv.turn = (prompt) => scv.ending(scv.send("turn.start", { prompt }));
  onTestFinished(() => {
    const numbers = scv.events().flatMap(({ seq }) => seq ?? []);
    expect(numbers).toEqual(numbers.map((_, index) => index + 1));
  });
  return scv;
}

async function session(w, fields, args) {
  const scv = parent(w, args);
  scv.send("initialize", HELLO);
  await scv.ask("session.start", { cwd: w.cwd, ...fields });
  return scv;
}

test("a turn has its text, its calls, its question, and the whole answer last", async ({ w }) => {
  w.useRealProcesses();
  const scv = await session(w, { delegation_depth: 1 });
  const id = scv.send("turn.start", {
    prompt: [
      { say: "half \ud83d" },
      delegate([{ ask: "make" }]),
      { stop: "end_turn", usage: { inputTokens: 5, outputTokens: 2 } },
    ],
  });
  const asked = await scv.next(({ type }) => type === "approval.requested");
  expect(asked).toMatchObject({
    request_id: id,
    risk: "process",
    summary: "[fake-2 depth 3] make",
    call_id: scv.of("tool.started")[0].call_id,
  });
  scv.send("approval.resolve", { approval_id: asked.approval_id, approved: true });
  expect(await scv.ending(id)).toMatchObject({ type: "turn.completed", usage: { input_tokens: 5, output_tokens: 2 } });
  expect(scv.of("assistant.completed")).toMatchObject([{ content: "half \ufffdcompleted(allow_once;);" }]);
  expect(await scv.ask("approval.resolve", { approval_id: asked.approval_id, approved: true })).toMatchObject({
    code: "approval_not_found",
  });
  expect(await scv.turn([{ stop: "max_turn_requests" }])).toMatchObject({ type: "turn.failed", code: "step_limit" });
});

test.for([
  [{ delegation_depth: 3 }, [], "turn.failed", ""],
  [{}, ["--policy", "read-only"], "turn.completed", "reject_once;"],
  [{}, ["--approval-policy", "auto"], "turn.completed", "allow_once;"],
  [{ no_tools: true }, ["--policy", "auto"], "turn.completed", "reject_once;"],
])("depth and policy bind: %j %j", async ([fields, args, type, content], { w }) => {
  const scv = await session(w, fields, args);
  expect([(await scv.turn([{ ask: "make" }])).type, scv.of("assistant.completed")[0].content]).toEqual([type, content]);
});

test("what is out of place gets its error, and only another version is fatal", async ({ w }) => {
  w.useRealProcesses();
  const scv = parent(w);
  const refusal = async (type, fields) => (await scv.ask(type, fields)).code;
  expect(await refusal("session.start", { cwd: w.cwd })).toBe("not_initialized");
  scv.send("initialize", HELLO);
  scv.run.type(`\n{\n${"x".repeat(2 ** 20 + 2)}\n`);
  expect([
    await refusal("initialize", HELLO),
    await refusal("no.such"),
    await refusal("session.attach", { cwd: w.cwd }),
    await refusal("session.start", { cwd: "here" }),
    await refusal("turn.start", { prompt: "hi" }),
    await refusal("session.start", { cwd: w.cwd }),
    await refusal("turn.start", { prompt: " " }),
    await refusal("turn.cancel", { turn_id: "none" }),
  ]).toEqual([
    "invalid_request",
    "invalid_json",
    "unsupported",
    "invalid_request",
    "session_not_found",
    undefined,
    "invalid_request",
    "turn_not_found",
  ]);
  expect(scv.of("error").flatMap(({ request_id, code }) => (request_id ? [] : code))).toEqual([
    "invalid_json",
    "invalid_json",
    "invalid_request",
  ]);

  const older = parent(w);
  expect(await older.ask("initialize", { ...HELLO, protocol_version: 2 })).toMatchObject({
    code: "version_mismatch",
    fatal: true,
  });
  expect((await older.run.done).code).toBe(1);
});

test("the queue can be edited and paused, and a cancel ends its turn before the agent has stopped", async ({ w }) => {
  w.configure({ limits: { stopGrace: "1h" } });
  const scv = await session(w);
  const { turn_id, request_id } = await scv.ask("turn.start", {
    prompt: [{ deaf: true }, { touch: "begun" }, { until: "go" }],
  });
  const [a, b, c] = [
    await scv.ask("turn.start", { prompt: "a" }),
    await scv.ask("turn.start", { prompt: "b" }),
    await scv.ask("turn.start", { prompt: "c" }),
  ];
  const at = ({ entry }, revision = 1) => ({ queue_id: entry.queue_id, revision });
  expect(await scv.ask("queue.update", { ...at(a), prompt: "A" })).toMatchObject({ entry: { revision: 2 } });
  expect(await scv.ask("queue.remove", at(a))).toMatchObject({ code: "queue_conflict" });
  expect(await scv.ask("queue.move", { ...at(c), before_queue_id: a.entry.queue_id })).toMatchObject({
    position: 0,
    revision: 2,
  });
  expect([(await scv.ask("queue.remove", at(b))).type, (await scv.ask("queue.remove", at(b))).code]).toEqual([
    "queue.removed",
    "queue_not_found",
  ]);
  expect((await scv.ask("session.clear")).code).toBe("turn_active");
  await scv.ask("session.pause", { paused: true });

  await expect.poll(() => w.has("begun")).toBe(true);
  scv.send("turn.cancel", { turn_id });
  expect([(await scv.ending(request_id)).type, scv.of("queue.dequeued")]).toEqual(["turn.cancelled", []]);
  w.write("go");
  scv.send("session.pause", { paused: false });
  await scv.ending(a.request_id);
  expect(scv.of("assistant.completed").map(({ content }) => content)).toEqual(["", "c", "A"]);

  await scv.ask("session.clear");
  await scv.turn([{ history: true }]);
  expect(scv.of("assistant.completed").at(-1).content).toBe("1 prompts");
});

describe("a background job", () => {
  const script = [{ onReport: [{ say: "Reported." }] }, delegate([{ until: "go" }], { background: true })];
  const changes = (scv) => scv.of("tool.completed").flatMap(({ jobs }) => jobs);

  test("is announced, and settled by a report turn", async ({ w }) => {
    const scv = await session(w);
    await scv.turn(script);
    expect(changes(scv)).toMatchObject([{ tool: "agent", status: "running" }]);
    w.write("go");
    const origin = { kind: "background", jobs: [changes(scv)[0].job] };
    expect([await scv.ending("background:"), scv.of("turn.started")[1]]).toMatchObject([
      { type: "turn.completed", origin },
      { origin },
    ]);
    expect([scv.of("assistant.completed")[1].content, scv.of("background.reported")]).toEqual(["Reported.", []]);
  });

  test("is settled by the later turn that collects it", async ({ w }) => {
    const scv = await session(w);
    await scv.turn(script);
    await scv.turn([{ touch: "go" }, { tool: "agent_wait", job: "$job" }]);
    expect(changes(scv).map(({ status }) => status)).toEqual(["running", "completed"]);
  });

  test("is settled when someone else cancels its tree", async ({ w }) => {
    const scv = await session(w);
    await scv.turn(script);
    await w.run("cancel", "fake-1");
    expect((await scv.next(({ type }) => type === "background.reported")).reports).toMatchObject([
      { status: "cancelled" },
    ]);
  });
});

test("the end of input stops the work, and the server does not wait for an agent that will not stop", async ({ w }) => {
  w.useRealProcesses();
  w.configure({ limits: { stopGrace: "1h" } });
  const scv = await session(w);
  scv.send("turn.start", { prompt: [{ deaf: true }, { say: "begun" }, { until: "go" }] });
  await scv.next(({ type }) => type === "assistant.delta");
  scv.run.child.stdin.end();
  expect([(await scv.run.done).code, scv.events().at(-1).type]).toEqual([0, "assistant.delta"]);
  w.write("go");
  await expect
    .poll(async () => (await w.json("ps", "--all")).data)
    .toMatchObject({ jobs: [{ status: "cancelled" }], conversations: [{ state: "closed", pid: null }] });
});

test("the daemon's death fails the turn, and is fatal", async ({ w }) => {
  w.useRealProcesses();
  const scv = await session(w);
  const id = scv.send("turn.start", { prompt: [{ say: "begun" }, { hang: true }] });
  await scv.next(({ type }) => type === "assistant.delta");
  process.kill(await w.daemonPid(), "SIGKILL");
  expect([(await scv.ending(id)).type, (await scv.run.done).code, scv.of("error")[0].fatal]).toEqual([
    "turn.failed",
    1,
    true,
  ]);
  await expect.poll(() => w.agentProcesses()).toEqual([]);
});

test("a turn with a check waits for the work that it leaves running, since the check runs after that", async ({
  w,
}) => {
  const scv = await session(w, {}, ["--check", "false", "--rounds", "1"]);
  const ending = scv.turn([delegate([{ until: "go" }], { background: true })]);
  await expect.poll(async () => (await w.json("result", "fake-1")).data?.status).toBe("completed");
  w.write("go");
  expect(await ending).toMatchObject({ type: "turn.failed", message: expect.stringContaining("check.failed") });
  expect(scv.of("tool.completed")).toContainEqual(expect.objectContaining({ name: "check", success: false }));
});

test("a turn's check and changes are calls, and those of a delegated job are its progress", async ({ w }) => {
  repository(w.cwd, { "a.txt": "a\n" });
  const scv = await session(w, {}, ["--policy", "auto", "--check", "grep b a.txt", "--rounds", "1"]);
  const ended = () =>
    scv.of("tool.completed").flatMap(({ name, success }) => (name === "agent" ? [] : [[name, success]]));
  expect(await scv.turn("hi")).toMatchObject({ type: "turn.failed", message: expect.stringContaining("check.failed") });
  expect(await scv.turn([delegate([shell("echo b > a.txt")], { check: "true" })])).toMatchObject({
    type: "turn.completed",
  });
  expect(ended()).toEqual([
    ["check", false],
    ["check", true],
    ["changes", true],
  ]);
  expect(scv.of("tool.progress").map(({ text }) => text)).toEqual([
    "Check failed, as before the work: grep b a.txt",
    "[fake-2 depth 2] Check passed: true",
    "[fake-2 depth 2] Changed 1 file +1 -1",
    "Check passed: grep b a.txt",
    "Changed 1 file +1 -1",
  ]);
});

test.for([
  ["fake", "allow_once;"],
  ["reviewer", "reject_once;"],
])("under the policy edits, an edit of %s gets %s", async ([agent, content], { w }) => {
  w.configure({ agents: { reviewer: { extends: "fake", approve: "reads" } } });
  const scv = await session(w, {}, ["--agent", agent, "--policy", "edits"]);
  const prompt = [{ ask: { title: "edit", kind: "edit", locations: [{ path: w.path("a.txt") }] } }];
  await scv.ending(scv.send("turn.start", { session_id: `${agent}-1`, prompt }));
  expect(scv.of("assistant.completed")).toMatchObject([{ content }]);
});
