import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { delegate } from "../support/test.ts";
import { World } from "../support/world.ts";

const pidOf = async (w) => (await w.json("ps")).data.conversations[0].pid;
const methods = (w) => w.log("method").map(({ method }) => method);

async function killChild(w) {
  process.kill(await pidOf(w), "SIGKILL");
  await expect.poll(() => pidOf(w)).toBe(null);
}

describe("a child that died between turns", () => {
  test.for(["resume", "load"])(
    "comes back through session/%s, with its model and mode set again",
    async (resume, { w }) => {
      w.configure({ agents: { claude: w.agent({ resume }) } });
      await w.run("run", "claude", "one", "--model", "large");
      await killChild(w);
      expect((await w.run("send", "claude-1", [{ history: true }])).stdout).toBe("2 prompts\n");
      expect(methods(w).slice(-4)).toEqual([
        `session/${resume}`,
        "session/set_config_option",
        "session/set_mode",
        "session/prompt",
      ]);
      expect((await w.run("logs", "claude-1")).stdout).not.toContain("replayed history");
    },
  );

  test("gets no prompt if its mode cannot be set again", async ({ w }) => {
    w.configure({ agents: { claude: w.agent({ resumed: "no-mode" }) } });
    await w.run("run", "claude", "one");
    await killChild(w);
    expect((await w.json("send", "claude-1", "two")).data.status).toBe("failed");
    expect(w.received("session/prompt")).toHaveLength(1);
  });

  test.for([{ resumed: "forgets" }, { resume: false }])("is lost, never blank, if %j", async (options, { w }) => {
    w.configure({ agents: { fake: w.agent(options) } });
    await w.run("run", "fake", "one");
    await killChild(w);
    for (const prompt of ["two", "three"])
      expect(await w.json("send", "fake-1", prompt)).toMatchObject({ code: 1, error: { code: "conversation.lost" } });
    expect([w.received("session/new").length, w.received("session/prompt").length]).toEqual([1, 1]);
  });
});

test("an idle child is stopped and then resumed; one that cannot resume is kept", async ({ w }) => {
  w.configure({ agents: { unresumable: w.agent({ resume: false }) }, limits: { idleTimeout: "50ms" } });
  await w.run("run", "unresumable", "one");
  await w.run("run", "fake", "one");
  await expect
    .poll(async () => (await w.json("ps")).data.conversations.map(({ pid }) => pid !== null))
    .toEqual([true, false]);
  expect((await w.run("send", "fake-1", [{ history: true }])).stdout).toBe("2 prompts\n");
});

describe("a failed start", () => {
  test.for([
    [2, undefined],
    [3, "agent.exited"],
  ])("is tried three times in all (failing %i)", async ([failStarts, code], { w }) => {
    w.configure({ agents: { fake: w.agent({ failStarts }) } });
    expect((await w.json("run", "fake", "hi")).error?.code).toBe(code);
    expect(w.received("(start)")).toHaveLength(3);
  });

  test.for(["sign-in", "login-prompt"])(
    "for want of a %s says how to sign in, and is not retried",
    async (start, { w }) => {
      w.configure({ agents: { claude: w.agent({ start }) }, limits: { startTimeout: "3s" } });
      expect((await w.json("run", "claude", "hi")).error).toEqual({
        code: "agent.auth_required",
        message: expect.stringMatching(/^claude is not signed in.*\/login/),
      });
      expect(w.received("(start)")).toHaveLength(1);
    },
  );

  test("by a missed deadline leaves no process", async ({ w }) => {
    w.configure({
      agents: { fake: w.agent({ start: "hang", stubborn: true }) },
      limits: { startTimeout: "500ms", stopGrace: "100ms" },
    });
    expect(await w.json("run", "fake", "hi")).toMatchObject({ code: 124, error: { code: "agent.start_timeout" } });
    expect(await w.agentProcesses()).toEqual([]);
  });
});

describe("silence", () => {
  test("after some text is a stall, and the text is kept", async ({ w }) => {
    await w.run("run", "fake", "warm");
    w.configure({ limits: { stallTimeout: "1s" } });
    expect(await w.json("send", "fake-1", [{ say: "so far" }, { hang: true }])).toMatchObject({
      code: 124,
      error: { code: "job.stalled" },
      data: { reply: "so far" },
    });
  });

  test("is a stall also with an open tool call, if the agent has talked past that", async ({ w }) => {
    await w.run("run", "fake", "warm");
    w.configure({ limits: { stallTimeout: "1s" } });
    const neverClosed = { update: { sessionUpdate: "tool_call", toolCallId: "1", title: "build" } };
    expect((await w.json("send", "fake-1", [neverClosed, { say: "Next" }, { hang: true }])).error.code).toBe(
      "job.stalled",
    );
  });

  test("inside a tool call, an approval or a wait for a descendant is none", async ({ w }) => {
    const inTool = [{ update: { sessionUpdate: "tool_call", toolCallId: "1", title: "build" } }, { hang: true }];
    w.configure({ limits: { stallTimeout: "3s" } });
    await w.background("run", "fake", [delegate(inTool)]);
    await w.background("run", "fake", [{ ask: "make" }]);
    await expect.poll(() => w.received("session/prompt")).toHaveLength(3);
    // By the time this one has stalled, the others have been silent for longer.
    expect((await w.run("run", "fake", [{ hang: true }])).code).toBe(124);
    expect((await w.json("ps")).data.jobs.map(({ status }) => status).toSorted()).toEqual([
      "awaiting_approval",
      "running",
      "running",
    ]);
  });
});

describe("a child's output", () => {
  test.for([
    ["in the same read as", []],
    ["just after", [{ sleep: 20 }]],
  ])("that comes %s the end of a turn stays with that turn", async ([, delay], { w }) => {
    const { data } = await w.json("run", "fake", [
      { say: "on time" },
      { afterwards: [...delay, { say: ", and late" }] },
    ]);
    await expect.poll(async () => (await w.run("result", data.id)).stdout).toBe("on time, and late\n");
    expect((await w.run("send", "fake-1", "next")).stdout).toBe("next\n");
  });

  test("that comes with the end of a turn is not given to a prompt that was queued behind it", async ({ w }) => {
    const first = await w.background("run", "fake", [{ until: "go" }, { afterwards: [{ say: "late" }] }]);
    const second = await w.background("send", "fake-1", "next");
    w.write("go");
    expect((await w.json("wait", first, second)).data.jobs.map(({ reply }) => reply)).toEqual(["late", "next"]);
  });

  test("may have noise in it, which is logged and skipped", async ({ w }) => {
    w.useRealProcesses();
    w.configure({ agents: { fake: w.agent({ noise: true }) } });
    expect((await w.run("run", "fake", [{ update: { sessionUpdate: "from_the_future" } }, { say: "hi" }])).stdout).toBe(
      "hi\n",
    );
    expect((await w.run("daemon", "logs")).stdout).toMatch(/Scripted Agent[^]*"42"/);
  });

  test("keeps its ACP content, and tool calls left open are closed", async ({ w }) => {
    const call = {
      toolCallId: "1",
      title: "Edit",
      kind: "edit",
      locations: [{ path: "/a", line: 3 }],
      content: [{ type: "diff", path: "/a", oldText: "x", newText: "y" }],
    };
    const entries = [{ content: "Step", priority: "high", status: "pending" }];
    const image = { type: "image", mimeType: "image/png", data: "AA==" };
    const updates = [
      { sessionUpdate: "tool_call", ...call },
      { sessionUpdate: "plan", entries },
      { sessionUpdate: "agent_thought_chunk", content: image, messageId: "m" },
    ];
    await w.run(
      "run",
      "fake",
      updates.map((update) => ({ update })),
    );
    const { events } = (await w.json("logs", "fake-1")).data;
    expect(events.slice(1, -1)).toMatchObject([
      { type: "tool", status: "pending", ...call },
      { type: "plan", entries },
      { type: "thought", messageId: "m", content: image },
      { type: "tool", toolCallId: "1", title: "Edit", status: "failed" },
    ]);
    expect((await w.json("logs", "fake-1", "--after", String(events.at(-2).seq))).data.events).toEqual([events.at(-1)]);
  });

  test("that would overflow the stack costs no other job anything", async () => {
    await using world = await World.open();
    const bottomless = `${"[".repeat(100_000)}${"]".repeat(100_000)}`;
    const job = await world.run({ schema: { type: "array", items: { $ref: "#" } } });
    const { host, finish } = world.child("fake-1");
    host.update({ type: "tool", toolCallId: "1", rawInput: JSON.parse(bottomless) });
    expect(
      await host.ask({ kind: "read", title: "", command: null, paths: [`/no${"/a".repeat(30_000)}`], content: [] }),
    ).toBe("deny");
    host.update({ type: "message", messageId: "m", text: bottomless });
    finish();
    await expect.poll(() => world.child("fake-1").prompts).toHaveLength(2);
    expect(JSON.stringify(await world.events(job.id))).toMatch(
      /nested too deeply.*does not fit the schema \(it is nested/,
    );
    finish();
    expect(await job.wait()).toMatchObject({ error: { code: "schema.mismatch" } });
  });
});
