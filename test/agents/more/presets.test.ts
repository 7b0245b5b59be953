import { describe, expect } from "vitest";
import { test } from "../../support/test.ts";
import { withAllAgents } from "./setup.ts";

const PATIENCE = { timeout: 90_000 };

const scriptsFor = (w) => ({
  "greet me": [{ say: "Hello from the fake model." }],
  "make one": [{ shell: "touch one" }],
  "make two": [{ shell: "touch two", sandboxed: true }],
  "write three": [{ write: w.path("three"), text: "3" }],
  "look around": [{ shell: "ls -la | head" }],
  "take your time": [{ shell: "touch running; tail -f /dev/null" }],
  "hand it on": [
    { tool: "agent", input: { agent: "fake", prompt: "from above" } },
    (result) => ({ say: `Heard it: ${result.includes("from above")}.` }),
  ],
  "break down": [{ status: 400 }],
  "run the tests": [{ shell: "until [ -e go ]; do sleep 0.1; done", background: true }, { say: "Started." }],
  "<task-notification>": [{ shell: "touch reported" }, { say: "They pass." }],
  "wait for it": [
    { tool: "agent", input: { agent: "fake", prompt: JSON.stringify([{ sleep: 70_000 }, { say: "Took a while" }]) } },
    (result) => ({ say: /Took a while/.exec(result)?.[0] ?? result }),
  ],
});

async function open(w, agent, entry = {}) {
  const { requests } = await withAllAgents(w, scriptsFor(w));
  w.configure({ agents: { [agent]: { systemPrompt: "Answer in limericks.", ...entry } }, limits: { stopGrace: "2s" } });
  const sent = (pattern) => requests.some((body) => pattern.test(JSON.stringify(body)));
  return {
    sent,
    send: (...args) => w.json("send", "it", ...args),
    first: await w.json("run", agent, "greet me", "--name", "it"),
  };
}

async function expectTextAndResume(w, { first, sent, send }) {
  expect(first).toMatchObject({ ok: true, data: { reply: "Hello from the fake model." } });
  expect(sent(/Answer in limericks/)).toBe(true);
  await w.run("daemon", "restart");
  expect(await send("greet me again")).toMatchObject({ ok: true, data: { reply: "Hello from the fake model." } });
  expect(sent(/Hello from the fake model.*greet me again/)).toBe(true);
}

async function expectDelegationAndFailure(w, { send }) {
  expect(await send("hand it on", "--approve", "none")).toMatchObject({
    ok: true,
    data: { denied: 0, reply: "Heard it: true." },
  });
  expect((await w.json("ps", "--all")).data.jobs.at(-1)).toMatchObject({ agent: "fake", depth: 2 });
  expect(await send("break down")).toMatchObject({
    code: 1,
    error: { message: expect.stringContaining("The fake model refused") },
  });
}

describe.for(["gemini", "opencode", "qwen", "copilot"])("%s", (agent) => {
  test("streams text, resumes, delegates, and fails when its model does", async ({ w }) => {
    const conversation = await open(w, agent);
    await expectTextAndResume(w, conversation);
    await expectDelegationAndFailure(w, conversation);
  });

  test("asks whatever its own settings allow, obeys the answer, and is cancelled with all that it runs", async ({
    w,
  }) => {
    const { send } = await open(w, agent);
    const pending = async () => (await w.json("approvals")).data.approvals;
    const id = await w.background("send", "it", "make one");
    await expect.poll(pending, PATIENCE).toMatchObject([{ summary: "[it depth 1] touch one" }]);
    await w.run("approve", (await pending())[0].id);
    expect([(await w.run("wait", id)).code, w.has("one")]).toEqual([0, true]);

    for (const prompt of ["make two", "write three"]) expect((await send(prompt)).data.denied).toBe(1);
    expect([w.has("two"), w.has("three")]).toEqual([false, false]);

    expect([(await send("write three", "--approve", "edits")).data.denied, w.has("three")]).toEqual([0, true]);
    expect((await send("look around", "--approve", "reads")).data.denied).toBe(0);

    await w.background("send", "it", "take your time", "--approve", "all");
    await expect.poll(() => w.has("running"), PATIENCE).toBe(true);
    expect((await w.json("cancel", "it")).data.jobs).toMatchObject([{ status: "cancelled" }]);
    expect(await w.processes()).toEqual([await w.daemonPid()]);
    // It has come back through a resume, which is where agents forget their mode.
    expect([(await send("make two", "--approve", "none")).data.denied, w.has("two")]).toEqual([1, false]);
  });
});

describe.for(["claude-cli", "codex-cli"])("%s", (agent) => {
  test("streams text, resumes, delegates, and fails when its model does", async ({ w }) => {
    const conversation = await open(w, agent);
    await expectTextAndResume(w, conversation);
    await expectDelegationAndFailure(w, conversation);
  });

  test("writes only under --approve all, whatever its own settings allow", async ({ w }) => {
    const { send } = await open(w, agent);
    // Codex prints nothing about a write that its sandbox blocks.
    for (const prompt of ["make two", "write three"])
      expect(await send(prompt)).toMatchObject({ ok: true, data: { denied: agent === "claude-cli" ? 1 : 0 } });
    expect([w.has("two"), w.has("three")]).toEqual([false, false]);
    for (const prompt of ["make two", "write three"]) await send(prompt, "--approve", "all");
    expect([w.has("two"), w.has("three")]).toEqual([true, true]);
  });
});

test("what claude-cli runs in the background belongs to its job", async ({ w }) => {
  await open(w, "claude-cli");
  const id = await w.background("send", "it", "run the tests", "--approve", "all");
  await expect
    .poll(async () => (await w.json("result", id)).data, PATIENCE)
    .toMatchObject({ status: "completed", settled: false });
  w.write("go");
  expect([(await w.run("wait", id)).stdout, w.has("reported")]).toEqual(["Started.\n\nThey pass.\n", true]);
});

// The length is the point here: a minute is the usual limit of an MCP client.
test.for(["gemini", "opencode", "claude-cli", "codex-cli"])(
  "%s waits for a child of 70 seconds in one call",
  async (agent, { w }) => {
    const { send } = await open(w, agent);
    expect((await send("wait for it")).data).toMatchObject({ reply: "Took a while", reports: [] });
  },
);

test("the format gemini reads the real CLI", async ({ w }) => {
  const conversation = await open(w, "plain", {
    protocol: "cli",
    format: "gemini",
    command: "gemini",
    env: { GEMINI_CLI_TRUST_WORKSPACE: "true" },
  });
  await expectTextAndResume(w, conversation);
  expect([(await conversation.send("make two")).data.denied, w.has("two")]).toEqual([1, false]);
});

test("gemini takes its model through the older method", async ({ w }) => {
  const { first, sent } = await open(w, "gemini", { model: "gemini-2.5-pro" });
  expect([first.ok, sent(/models\/gemini-2\.5-pro:/)]).toEqual([true, true]);
});
