import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { delegate, lines } from "../support/test.ts";

describe("run", () => {
  test("prints the reply on stdout and progress on stderr", async ({ w }) => {
    w.useRealProcesses();
    const { code, stdout, stderr } = await w.run("run", "fake", [delegate("inner"), { say: " outer" }]);
    expect({ code, stdout }).toEqual({ code: 0, stdout: "completed(inner); outer\n" });
    expect(stderr).toContain("  fake-2 │ inner\n");
    expect(stderr).toContain('agentctl send fake-1 "…"');
  });

  test("gives the whole Job as one JSON object", async ({ w }) => {
    const usage = { inputTokens: 7, outputTokens: 0 };
    expect(await w.json("run", "fake", [{ say: "hi" }, { stop: "end_turn", usage }])).toEqual({
      code: 0,
      stderr: "",
      ok: true,
      command: "run",
      data: {
        id: expect.stringMatching(/^job-[\da-f]{16}$/),
        conversation: "fake-1",
        agent: "fake",
        parent: null,
        depth: 1,
        turn: 1,
        origin: "user",
        status: "completed",
        stopReason: "end_turn",
        settled: true,
        outcome: { job: expect.stringMatching(/^job-/), status: "completed", stopReason: "end_turn" },
        reply: "hi",
        truncated: false,
        worktree: null,
        reports: [],
        denied: 0,
        approvalTimeout: 600_000,
        usage: { own: { ...usage, cost: null }, total: { ...usage, cost: null }, unpriced: 1 },
        createdAt: expect.any(String),
        startedAt: expect.any(String),
        cancelledAt: null,
        now: null,
        endedAt: expect.any(String),
      },
    });
  });

  test("numbers its jsonl lines from 1 and ends with the result or the error", async ({ w }) => {
    const good = lines((await w.run("run", "fake", "hi", "--output", "jsonl")).stdout);
    expect(good.map(({ sequence, type, event }) => [sequence, event?.type ?? type])).toEqual([
      [1, "job_started"],
      [2, "message"],
      [3, "job_ended"],
      [4, "result"],
    ]);
    expect(good[0].event).toMatchObject({ conversation: "fake-1", depth: 1, prompt: [{ type: "text", text: "hi" }] });
    const bad = lines((await w.run("run", "nobody", "hi", "--output", "jsonl")).stdout);
    expect(bad).toMatchObject([
      { command: "run", sequence: 1, type: "error", ok: false, error: { code: "agent.unknown" } },
    ]);
  });

  test.for([
    [{ stop: "refusal" }, 1, "declined", "agent.refused"],
    [{ stop: "max_tokens" }, 1, "failed", "agent.stopped_early"],
    [{ stop: "cancelled" }, 1, "failed", "agent.stopped_early"],
    [{ fail: "A bug" }, 1, "failed", "agent.failed"],
    [{ fail: "Rate limited" }, 1, "failed", "agent.quota"],
    [{ fail: "Authentication required", code: -32000 }, 1, "failed", "agent.auth_required"],
    [{ ask: "make", quiet: true }, 1, "failed", "approval.denied"],
  ])("never takes %j for success, and keeps the text", async ([step, code, status, error], { w }) => {
    const result = await w.json("run", "fake", [{ say: "partial" }, step]);
    expect(result).toMatchObject({ code, ok: false, error: { code: error }, data: { status, reply: "partial" } });
  });

  test("fails with the exit code and the end of stderr when the child dies", async ({ w }) => {
    const { error, data } = await w.json("run", "fake", [
      { say: "so far" },
      { exit: 3, stderr: `${"noise\n".repeat(900)}out of memory` },
    ]);
    expect(error.code).toBe("agent.exited");
    expect(error.message).toMatch(/exited with code 3[^]*out of memory$/);
    expect(data.reply).toBe("so far");
  });

  test("takes the prompt from words, stdin and a file, however that was saved", async ({ w }) => {
    w.useRealProcesses();
    w.write("task.md", Buffer.from("\ufefffrom a fïle", "utf16le"));
    const { stdout } = await w.start(["run", "fake", "007", "words", "-", "--file", "task.md"], {
      input: "\ufefffrom stdin",
    }).done;
    expect(stdout).toBe("007 words\n\nfrom stdin\n\nfrom a fïle\n");
  });

  test("works in the directory of -C, against which --config resolves", async ({ w }) => {
    w.useRealProcesses();
    w.write("sub/other.json", JSON.stringify({ agents: { other: w.agent() } }));
    expect((await w.run("-C", "sub", "--config", "other.json", "run", "other", "hi")).stdout).toBe("hi\n");
    expect(w.received("session/new")[0].params.cwd).toBe(w.path("sub"));
    expect((await w.run("send", "other-1", "again")).stdout).toBe("again\n");
  });

  test("passes model and effort, and says what is on offer when one is refused", async ({ w }) => {
    await w.run("run", "fake", "hi", "--model", "large", "--effort", "high");
    expect(w.received("session/set_config_option").map(({ params }) => params.value)).toEqual(["large", "high"]);
    expect((await w.json("send", "fake-1", "unsent", "--model", "huge")).error.message).toContain(
      "It offers: small, large",
    );
    expect(w.received("session/prompt")).toHaveLength(1);
    expect((await w.json("send", "fake-1", "a mistyped model does not stick")).ok).toBe(true);
  });

  test("--close leaves no process and takes no more prompts", async ({ w }) => {
    expect((await w.run("run", "fake", [delegate("hi")], "--close", "--name", "once")).code).toBe(0);
    expect(await w.agentProcesses()).toEqual([]);
    expect(await w.json("send", "once", "more")).toMatchObject({ code: 2, error: { code: "conversation.closed" } });
    expect((await w.json("run", "fake", "hi", "--name", "once")).error.message).toContain("no handle is used twice");
  });

  test("--no-daemon supervises a whole tree and leaves nothing", async ({ w }) => {
    w.useRealProcesses();
    expect((await w.run("run", "fake", [delegate([{ cli: ["run", "fake", "deep"] }])], "--no-daemon")).stdout).toBe(
      "completed(0 deep;);\n",
    );
    expect(await w.processes()).toEqual([]);
  });
});

describe("send", () => {
  test("goes on with the same child", async ({ w }) => {
    w.useRealProcesses();
    await w.run("run", "fake", "one");
    expect((await w.json("send", "fake-1", [{ history: true }])).data).toMatchObject({ turn: 2, reply: "2 prompts" });
    expect(w.received("(start)")).toHaveLength(1);
  });

  test("queues, fails or steers when the conversation is busy", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ steer: true }) } });
    const running = await w.background("run", "fake", [{ steered: true }]);
    await expect.poll(() => w.received("session/prompt")).toHaveLength(1);
    expect(await w.json("send", "fake-1", "no", "--on-busy", "fail")).toMatchObject({
      code: 3,
      error: { code: "conversation.busy" },
    });

    const [dropped, queued] = [
      await w.background("send", "fake-1", "dropped"),
      await w.background("send", "fake-1", "queued"),
    ];
    expect((await w.json("cancel", dropped)).data.jobs).toMatchObject([{ id: dropped, status: "cancelled" }]);
    expect((await w.json("result", running)).data.status).toBe("running");

    expect((await w.json("send", "fake-1", "turn left", "--on-busy", "steer")).data).toMatchObject({
      id: running,
      reply: "steered: turn left",
    });
    expect((await w.run("wait", queued)).stdout).toBe("queued\n");
    expect(w.received("session/prompt")).toHaveLength(2);
  });

  test("says so when an agent cannot be steered", async ({ w }) => {
    await w.background("run", "fake", [{ until: "go" }]);
    const { stdout, stderr } = await w.run("send", "fake-1", "next", "--on-busy", "steer", "--background");
    expect(stderr).toContain("could not be steered, so the prompt was queued");
    w.write("go");
    expect((await w.run("wait", stdout.trim())).stdout).toBe("next\n");
  });
});

describe("a child's environment", () => {
  test("is the root caller's, less host markers, with its agent's changes", async ({ w }) => {
    w.useRealProcesses();
    w.configure({
      agents: { top: w.agent({}, { env: { ONLY_TOP: "1" } }), fake: w.agent({}, { unsetEnv: ["DROPPED"] }) },
    });
    await w.start(["daemon", "start"], { env: { STARTER: "1" } }).done;
    const names = ["CALLER", "STARTER", "CLAUDECODE", "ONLY_TOP", "DROPPED"];
    await w.start(["run", "top", [delegate([{ env: names }])]], {
      env: { CALLER: "yes", CLAUDECODE: "1", DROPPED: "1" },
    }).done;
    expect(JSON.parse(w.log("tool")[0].result.reply)).toEqual({
      CALLER: "yes",
      STARTER: null,
      CLAUDECODE: null,
      ONLY_TOP: null,
      DROPPED: null,
    });
  });
});
