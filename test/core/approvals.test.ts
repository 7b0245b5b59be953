import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { delegate } from "../support/test.ts";

const write = { ask: "touch made", allowed: [{ touch: "made" }] };
const option = (kind, optionId) => ({ kind, optionId, name: optionId });
const pending = async (w) => (await w.json("approvals")).data.approvals;

describe("the gate", () => {
  test("without a terminal denies at once, and names the ways out", async ({ w }) => {
    const { code, stderr } = await w.run("run", "fake", [delegate([delegate([write])])]);
    expect(code).toBe(1);
    expect(stderr).toMatch(/\[fake-3 depth 3\] touch made.*--approve.*--background/);
    expect(w.has("made")).toBe(false);
    expect(await w.json("run", "fake", [delegate([write])], "--approve", "reads", "--fail-on-denied")).toMatchObject({
      code: 1,
      data: { denied: 1 },
      error: { code: "approval.denied" },
    });
  });

  test.for([
    ["approve", true],
    ["deny", false],
  ])("of a background job is the inbox, where %s reaches depth 3", async ([command, made], { w }) => {
    w.useRealProcesses();
    const id = await w.background("run", "fake", [delegate([delegate([write])])]);
    await expect
      .poll(() => pending(w))
      .toMatchObject([
        {
          conversation: "fake-3",
          depth: 3,
          kind: "execute",
          summary: "[fake-3 depth 3] touch made",
          input: { command: "touch made" },
          cwd: w.cwd,
        },
      ]);
    const [approval] = await pending(w);
    const waiting = w.start(["wait", id]);
    await expect.poll(() => waiting.stderr).toContain(`agentctl approve ${approval.id}`);

    expect((await w.json(command, approval.id.slice(0, 14))).data).toMatchObject({ answeredBy: "inbox" });
    expect((await waiting.done).code).toBe(0);
    expect(w.has("made")).toBe(made);
    expect((await w.json("approve", approval.id)).error.code).toBe("approval.not_pending");
  });

  test("becomes the inbox when the caller dies", async ({ w }) => {
    const run = w.spawn(["run", "fake", [{ say: "begun" }, { until: "go" }, write]]);
    await expect.poll(() => run.stdout).toBe("begun");
    run.child.kill("SIGKILL");
    await run.done;
    w.write("go");
    await expect.poll(() => pending(w)).toHaveLength(1);
  });

  test("denies when nobody answers in time", async ({ w }) => {
    const fake = w.agent({ replies: { "Nobody answered": [] } });
    w.configure({ agents: { fake }, limits: { approvalTimeout: "100ms" } });
    expect((await w.json("wait", await w.background("run", "fake", [write]))).data).toMatchObject({
      reply: "reject_once;",
      denied: 1,
    });
  });

  test("is not asked between turns", async ({ w }) => {
    await w.run("run", "fake", [{ afterwards: [{ until: "go" }, write] }], "--approve", "all");
    w.write("go");
    await expect.poll(() => w.log("asked")).toMatchObject([{ kind: "reject_once" }]);
    expect((await w.run("logs", "fake-1")).stdout).toContain("denied (no turn): touch made");
  });
});

describe("an answer", () => {
  test.for([
    [
      "all",
      [option("reject_once", "allow"), option("allow_always", "a"), option("allow_once", "reject")],
      "allow_once",
    ],
    ["none", [option("allow_once", "reject"), option("reject_once", "allow")], "reject_once"],
    ["none", [option("allow_once", "a"), option("allow_always", "b")], "cancelled"],
    ["none", [option("reject_always", "a")], "cancelled"],
    ["all", [option("allow_always", "a"), option("reject_once", "b")], "reject_once"],
  ])("under %s is chosen by kind from %j, and is never a standing one", async ([mode, options, kind], { w }) => {
    await w.run("run", "fake", [{ ask: "make", options }], "--approve", mode);
    expect(w.log("asked")).toMatchObject([{ kind }]);
  });
});

describe("the mode", () => {
  test("of a child is held to its parent's", async ({ w }) => {
    await w.run("run", "fake", [{ cli: ["run", "fake", [write], "--approve", "all"] }], "--approve", "reads");
    expect(w.log("asked")).toMatchObject([{ kind: "reject_once" }]);
  });

  test("of a conversation lasts, and an inherited one follows the parent", async ({ w }) => {
    await w.run("run", "fake", [delegate([write])], "--approve", "none");
    await w.run("send", "fake-1", [{ tool: "agent", session: "fake-2", prompt: [write] }], "--approve", "all");
    await w.run("send", "fake-1", [write]);
    expect(w.log("asked").map(({ kind }) => kind)).toEqual(["reject_once", "allow_once", "allow_once"]);
  });

  test("judges a request by all that was said of its tool call", async ({ w }) => {
    const announce = (toolCallId, path) => ({
      update: { sessionUpdate: "tool_call", toolCallId, title: "Read", kind: "read", locations: [{ path }] },
    });
    const poser = { title: "Read", kind: "read", rawInput: { command: "rm notes" } };
    const script = [
      announce("a", w.path("notes")),
      { ask: { toolCallId: "a" } },
      announce("b", "/etc/passwd"),
      { ask: { toolCallId: "b" } },
      { ask: poser },
      { ask: { title: "Find", kind: "search", rawInput: { pattern: "/etc/**" } } },
    ];
    expect((await w.json("run", "fake", script, "--approve", "reads")).data.reply.match(/\w+/g)).toEqual([
      "allow_once",
      "reject_once",
      "reject_once",
      "reject_once",
    ]);
  });

  test("spares agentctl's own tools, and nothing that poses as one", async ({ w }) => {
    const name = "mcp__agentctl__agent";
    const posers = [
      { title: name },
      { name, kind: "execute" },
      { name: `${name}_x` },
      { name: "mcp__other__agent", title: name },
    ];
    await w.run(
      "run",
      "fake",
      [{ name }, ...posers].map((ask) => ({ ask })),
      "--approve",
      "none",
    );
    // At the depth limit we attach no server, so one of that name is somebody else's.
    await w.run("run", "fake", [{ ask: { name } }], "--approve", "none", "--max-depth", "1");
    expect(w.log("asked").map(({ kind }) => kind)).toEqual(["allow_once", ...Array(5).fill("reject_once")]);
  });

  test("yields to rules, and each answer names its rule", async ({ w }) => {
    w.configure({ rules: [{ kind: "execute", match: "npm test", action: "allow" }] });
    w.write(
      ".agentctl.json",
      JSON.stringify({
        rules: [
          { kind: "execute", match: "npm test -u", action: "deny" },
          { kind: "execute", match: "make", action: "allow" },
        ],
      }),
    );
    const { stderr } = await w.run("run", "fake", [{ ask: "npm test" }, { ask: "npm test -u" }, { ask: "make" }]);
    expect(stderr).toMatch(
      /ignored: allow rules[^]*allowed \(rule npm test\)[^]*denied \(rule npm test -u\)[^]*denied \(unattended\): make/,
    );
  });
});

describe("an agent that never asks", () => {
  test("starts at the root with a notice", async ({ w }) => {
    w.configure({ agents: { wild: w.agent({}, { asks: false }) } });
    expect(await w.run("run", "wild", "hi")).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("cannot govern"),
    });
  });

  test.for([
    ["approve", "completed(hi);"],
    ["deny", "failed();"],
    ["cancel", "cancelled();"],
  ])("needs consent inside a tree: %s", async ([command, reply], { w }) => {
    w.configure({ agents: { wild: w.agent({}, { asks: false }) } });
    const id = await w.background("run", "fake", [delegate("hi", { agent: "wild" })]);
    await expect
      .poll(() => pending(w))
      .toMatchObject([
        { kind: "launch", summary: expect.stringMatching(/agent\.js in .*project, with the prompt: hi/) },
      ]);
    expect(w.received("(start)")).toHaveLength(1);
    await w.run(command, command === "cancel" ? "wild-1" : (await pending(w))[0].id);
    expect((await w.json("wait", id)).data.reply).toBe(reply);
    expect(await pending(w)).toEqual([]);
  });
});
