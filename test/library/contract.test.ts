import { join } from "node:path";
import { pino } from "pino";
import { describe, expect } from "vitest";
import { AgentctlError, connect, createOrchestrator } from "../../src/index.ts";
import { test } from "../support/in-process.ts";
import { repository } from "../support/repo.ts";
import { delegate } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { BLOCKED, critic, ONE_REVIEW } from "../verdicts/setup.ts";

const turn = (w, script, options) => ({
  agent: "fake",
  prompt: typeof script === "string" ? script : JSON.stringify(script),
  cwd: w.cwd,
  ...options,
});

const FLAVOURS = {
  createOrchestrator: (w, options) =>
    createOrchestrator({ config: join(w.home, "config.json"), home: w.home, ...options }),
  async connect(w, options) {
    await w.run("daemon", "start");
    return connect({ home: w.home, ...options });
  },
};

describe.for(Object.entries(FLAVOURS))("%s", ([, open]) => {
  test("runs a tree, streams its events and goes on", async ({ w }) => {
    w.useRealProcesses();
    await using agents = await open(w);
    const job = await agents.run(turn(w, [delegate("inner")]));
    const events = await Array.fromAsync(job.events());
    expect(events.map(({ depth, type }) => `${depth} ${type}`)).toEqual([
      "1 job_started",
      "2 job_started",
      "2 message",
      "2 job_ended",
      "1 message",
      "1 job_ended",
    ]);
    const done = await job.wait();
    expect(done).toMatchObject({ status: "completed", reply: "completed(inner);" });
    expect((await (await agents.send(done.conversation, { prompt: "again" })).wait()).turn).toBe(2);
  });

  test.for([
    ["allows", async () => "allow", "allow_once"],
    ["denies", () => "deny", "reject_once"],
    ["throws", () => Promise.reject(new Error("Broken")), "reject_once"],
    ["answers nonsense", () => true, "reject_once"],
    ["is missing", undefined, "reject_once"],
  ])("puts an approval from depth 3 to an onApproval that %s", async ([, onApproval, kind], { w }) => {
    await using agents = await open(w, { onApproval });
    await (await agents.run(turn(w, [delegate([delegate([{ ask: "make" }])])]))).wait();
    expect(w.log("asked")).toMatchObject([{ kind }]);
  });

  test("cancels by signal, and tells the gate that its question is gone", async ({ w }) => {
    const controller = new AbortController();
    const withdrawn = Promise.withResolvers();
    function onApproval(_, signal) {
      signal.addEventListener("abort", withdrawn.resolve);
      controller.abort();
      return new Promise(() => {});
    }
    await using agents = await open(w, { onApproval });
    const job = await agents.run(turn(w, [{ ask: "make" }], { signal: controller.signal }));
    expect((await job.wait()).status).toBe("cancelled");
    await withdrawn.promise;
  });

  test("starts one job for one idempotency key", async ({ w }) => {
    await using agents = await open(w);
    const [a, b] = await Promise.all([1, 2].map(() => agents.run(turn(w, "hi", { idempotencyKey: "once" }))));
    await a.wait();
    expect([b.id, w.received("session/prompt").length]).toEqual([a.id, 1]);
  });

  test("leaves approvals in the inbox, and waits for any job or for a time", async ({ w }) => {
    await using agents = await open(w);
    const [asking, quick] = [
      await agents.run(turn(w, [{ ask: "make" }], { inbox: true })),
      await agents.run(turn(w, "hi")),
    ];
    expect((await agents.wait([asking.id, quick.id], { any: true })).map(({ settled }) => settled)).toEqual([
      false,
      true,
    ]);
    await expect.poll(() => agents.approvals(asking.id)).toHaveLength(1);
    expect([await agents.approvals(quick.id), (await asking.wait({ timeout: 0 })).status]).toEqual([
      [],
      "awaiting_approval",
    ]);
    expect(await agents.answer((await agents.approvals())[0].id, "allow", "me")).toMatchObject({ answeredBy: "me" });
    expect((await asking.wait()).reply).toBe("allow_once;");
  });

  test("takes a conversation from its making to its removal", async ({ w }) => {
    await using agents = await open(w);
    const { id } = await agents.createConversation({ cwd: w.cwd });
    expect(await agents.updateConversation(id, { title: "Mine", model: "large" })).toMatchObject({
      title: "Mine",
      pid: null,
    });
    expect(await agents.preview({ conversation: id, prompt: "hi" })).toMatchObject({ model: "large" });
    const attachment = await agents.attach(id, { parting: "cancel" });
    const job = await agents.send(id, { prompt: JSON.stringify([{ hang: true }]) });
    expect(await agents.updateConversation(id, { approve: "all" })).toMatchObject({ approve: "all", state: "busy" });
    await expect(agents.updateConversation(id, { approve: "ask", model: "small" })).rejects.toMatchObject({
      code: "conversation.busy",
    });
    await attachment.detach();
    expect((await agents.jobs()).items).toMatchObject([{ id: job.id, status: "cancelled" }]);
    expect([(await agents.closeConversation(id)).state, (await agents.list({ all: true })).jobs.length]).toEqual([
      "closed",
      1,
    ]);
    expect(await agents.gc({ olderThan: 0, dryRun: true })).toEqual(await agents.remove(id));
    expect(await agents.conversations()).toEqual({ items: [], cursor: null });
  });

  test("has work reviewed", async ({ w }) => {
    repository(w.cwd, { a: "1\n" });
    w.configure({ agents: { critic } });
    await using agents = await open(w);
    const job = await agents.run(turn(w, [{ touch: "b" }], ONE_REVIEW));
    expect(await job.wait()).toMatchObject({ outcome: { error: { code: "review.rejected" } }, review: BLOCKED });
  });

  test("adds, checks and removes an agent", async ({ w }) => {
    await using agents = await open(w);
    await agents.addAgent("cat", { protocol: "cli", command: "cat" });
    expect(await agents.agents()).toContainEqual(expect.objectContaining({ name: "cat", installed: true }));
    for (const checks of [agents.testAgent("cat"), agents.doctor()])
      expect(await Array.fromAsync(checks)).toContainEqual(
        expect.objectContaining({ detail: expect.stringMatching(/\/cat(?:$|; )/), status: "passed" }),
      );
    await agents.removeAgent("cat");
    await expect(agents.run(turn(w, "hi", { agent: "cat" }))).rejects.toMatchObject({ code: "agent.unknown" });
  });

  test("refuses with an error that has a code", async ({ w }) => {
    await using agents = await open(w);
    await expect(agents.result("job-none")).rejects.toThrow(AgentctlError);
    await expect(agents.run(turn(w, "hi", { maxDpeth: 1 }))).rejects.toMatchObject({
      code: "usage.invalid",
      message: expect.stringContaining('"maxDepth"?'),
    });
  });
});

describe("createOrchestrator", () => {
  test("keeps state in a home, whose lock it must win", async ({ w }) => {
    const first = await createOrchestrator({ home: w.home, config: true });
    const { id } = await first.run(turn(w, [{ hang: true }]));
    await expect(createOrchestrator({ home: w.home })).rejects.toMatchObject({ code: "daemon.locked" });
    await first.close();
    expect(await w.agentProcesses()).toEqual([]);
    await expect(first.result(id)).rejects.toMatchObject({ code: "daemon.lost" });
    expect((await w.json("result", id)).data.status).toBe("interrupted");
  });

  test("keeps two orchestrators apart, and logs to the logger of each", async ({ w }) => {
    const logged = [];
    const logger = pino({}, { write: (line) => logged.push(JSON.parse(line).msg) });
    await using first = await createOrchestrator({ ...w.configure(), logger });
    const second = await createOrchestrator(w.configure());
    const [mine, theirs] = [
      await first.run(turn(w, [{ until: "go" }, delegate("inner")])),
      await second.run(turn(w, [{ hang: true }])),
    ];
    await expect(first.result(theirs.id)).rejects.toMatchObject({ code: "job.unknown" });
    await second.close();
    w.write("go");
    expect([(await mine.wait()).reply, theirs.conversation]).toEqual(["completed(inner);", mine.conversation]);
    expect(logged).toEqual(["Started a child", "Started a child"]);
  });

  test("leaves its program's signals, output and life alone", async ({ w }) => {
    w.useRealProcesses();
    const program = `const state = () => JSON.stringify([process.eventNames().map((name) => [String(name), process.listenerCount(name)]), process.env]);
      process.stderr.unref();
      const before = state();
      process.exit = () => console.log("exit");
      const [{ createOrchestrator }] = await Promise.all(["index", "effect", "testing"].map((name) => import(${JSON.stringify(`${ROOT}dist/library/`)} + name + ".js")));
      const idle = process.getActiveResourcesInfo().filter((kind) => !/^(Close|FS)Req/.test(kind));
      await using agents = await createOrchestrator({ config: true });
      await (await agents.run({ agent: "fake", prompt: "hi" })).wait();
      console.log(idle, state() === before || state());`;
    const result = await w.start([], { program: [process.execPath, "--input-type=module", "-e", program] }).done;
    expect(result).toEqual({ code: 0, stdout: "[] true\n", stderr: "" });
  });

  test("reads no user config unless asked, and lets its program exit once closed", async ({ w }) => {
    w.useRealProcesses();
    const program = `const { createOrchestrator } = await import(${JSON.stringify(`${ROOT}dist/library/index.js`)});
      for (const config of [false, true]) {
        await using agents = await createOrchestrator({ config });
        console.log(await agents.run({ agent: "fake", prompt: "hi" }).then((job) => job.wait()).then(({ reply }) => reply, ({ code }) => code));
      }`;
    const result = await w.start([], { program: [process.execPath, "--input-type=module", "-e", program] }).done;
    expect(result).toEqual({ code: 0, stdout: "agent.unknown\nhi\n", stderr: "" });
    expect(await w.processes()).toEqual([]);
  });
});
