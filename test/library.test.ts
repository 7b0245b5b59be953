import { describe, expect } from "vitest";
import { AgentctlError, connect, createOrchestrator } from "../src/index.ts";
import { delegate, test } from "./support/test.ts";
import { ROOT } from "./support/workspace.js";

const turn = (w, script, options) => ({
  agent: "fake",
  prompt: typeof script === "string" ? script : JSON.stringify(script),
  cwd: w.cwd,
  ...options,
});

const FLAVOURS = {
  createOrchestrator: (w, options) => createOrchestrator({ ...w.configure(), ...options }),
  async connect(w, options) {
    await w.run("daemon", "start");
    return connect({ home: w.home, ...options });
  },
};

describe.for(Object.entries(FLAVOURS))("%s", ([, open]) => {
  test("runs a tree, streams its events and goes on", async ({ w }) => {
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

  test("refuses with an error that has a code", async ({ w }) => {
    await using agents = await open(w);
    await expect(agents.result("job-0")).rejects.toThrow(AgentctlError);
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

  test("reads no user config unless asked, and lets its program exit once closed", async ({ w }) => {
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
