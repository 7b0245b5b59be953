import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { delegate } from "../support/test.ts";
import { World } from "../support/world.ts";

const inBackground = (script) => delegate(script, { background: true });
const reports = (w) =>
  w
    .received("session/prompt")
    .map(({ params }) => params.prompt[0].text)
    .filter((text) => text.startsWith("[agentctl report]"));

describe("a background job", () => {
  test("returns at once and is collected by any unique prefix", async ({ w }) => {
    const { stdout, stderr } = await w.run(
      "run",
      "fake",
      [{ say: "half" }, { until: "go" }, { say: " done" }],
      "--background",
    );
    const id = stdout.trim();
    expect(stderr).toContain(`agentctl wait ${id}`);
    await expect
      .poll(() => w.run("result", id))
      .toMatchObject({ code: 4, stdout: "half\n", stderr: expect.stringContaining(`agentctl wait ${id}`) });
    expect(await w.json("wait", id, "--timeout", "0.05")).toMatchObject({ code: 4, data: { status: "running" } });
    w.write("go");
    expect(await w.run("wait", id.slice(4, 10))).toMatchObject({ code: 0, stdout: "half done\n" });
  });

  test("can be collected after a restart, with its agent gone from the config", async ({ w }) => {
    w.useRealDaemon();
    w.configure({ agents: { gone: w.agent() } });
    const { data } = await w.json("wait", await w.background("run", "gone", "kept"));
    w.configure();
    await w.run("daemon", "restart");
    expect((await w.json("result", data.id)).data).toEqual(data);
  });

  test("is left running by an interrupted wait", async ({ w }) => {
    const id = await w.background("run", "fake", [{ ask: "make" }]);
    const waiting = w.spawn(["wait", id]);
    await expect.poll(() => waiting.stderr).toContain("Waiting for an answer");
    waiting.child.kill("SIGINT");
    expect(await waiting.done).toMatchObject({
      code: 130,
      stderr: expect.stringContaining(`The work goes on. Collect it with: agentctl wait ${id}`),
    });
    expect((await w.json("result", id)).data.status).toBe("awaiting_approval");
  });

  test("can be waited for among several", async ({ w }) => {
    const ids = [
      await w.background("run", "fake", [{ until: "go" }, { stop: "refusal" }]),
      await w.background("run", "fake", "quick"),
    ];
    expect(await w.json("wait", ...ids, "--any")).toMatchObject({
      code: 0,
      data: { jobs: [{ settled: false }, { reply: "quick" }] },
    });
    w.write("go");
    expect(await w.json("wait", ...ids)).toMatchObject({
      code: 1,
      data: { jobs: [{ status: "declined" }, { status: "completed" }] },
    });
  });
});

describe("a report", () => {
  test("keeps `run` waiting, and has the last word on the exit code", async ({ w }) => {
    const script = [
      { onReport: [{ say: "noted" }, { stop: "refusal" }] },
      inBackground([{ until: "go" }, { say: "late" }]),
    ];
    const run = w.start(["run", "fake", script, "--output", "json"]);
    await expect
      .poll(async () => (await w.json("ps")).data)
      .toMatchObject({
        jobs: [{ status: "completed", settled: false }, { status: "running" }],
        conversations: [{ state: "idle", working: true, backgroundJobs: 1 }, { state: "busy" }],
      });
    w.write("go");
    const { code, stdout } = await run.done;
    expect(code).toBe(1);
    expect(JSON.parse(stdout).data).toMatchObject({
      status: "completed",
      settled: true,
      reports: [{ origin: "report", turn: 2, status: "declined", reply: "noted" }],
    });
    expect(reports(w)).toEqual([expect.stringMatching(/session fake-2\): completed\n> late/)]);
  });

  test("waits until the parent is free, and brings every result once", async ({ w }) => {
    const id = await w.background("run", "fake", [inBackground("first"), inBackground("second"), { until: "go" }]);
    await expect
      .poll(async () => (await w.json("ps")).data.jobs.map(({ settled }) => settled))
      .toEqual([false, true, true]);
    expect(reports(w)).toEqual([]);
    w.write("go");
    await w.run("wait", id);
    await w.run("send", "fake-1", "and now?");
    expect(reports(w).map((text) => text.match(/^> .*/gm).toSorted())).toEqual([["> first", "> second"]]);
  });

  test.for(["agent_wait", "agent_cancel"])("is not sent for a result that came through %s", async (tool, { w }) => {
    const { data } = await w.json("run", "fake", [inBackground("hi"), { tool, job: "$job" }]);
    expect(data).toMatchObject({ status: "completed", reports: [] });
  });

  test("is still sent if the answer to a wait came after the turn had ended", async () => {
    await using world = await World.open();
    const root = await world.run();
    const waiting = (await world.run({}, world.inside("fake-1"))).wait();
    await world.rest(world.child("fake-1").finish());
    await world.rest(world.child("fake-2").finish());
    await waiting;
    expect((await world.user.result(root.id)).reports).toHaveLength(1);
  });

  test("fails the tree if the parent can no longer take it", async () => {
    await using world = await World.open({ canResume: false });
    const root = await world.run();
    await world.run({}, world.inside("fake-1"));
    await world.rest(world.child("fake-1").finish());
    await world.rest(world.child("fake-1").die());
    await world.rest(world.child("fake-2").finish());
    expect((await root.wait()).reports).toMatchObject([{ status: "failed", error: { code: "conversation.lost" } }]);
  });

  test("is never sent to a cancelled parent, though the result is stored", async () => {
    await using world = await World.open();
    const root = await world.run();
    const job = await world.run({}, world.inside("fake-1"));
    await world.rest(world.child("fake-2").finish());
    const cancelling = root.cancel();
    await world.rest(world.child("fake-1").finish());
    await cancelling;
    expect(await root.wait()).toMatchObject({ status: "cancelled", reports: [] });
    expect((await job.wait()).status).toBe("completed");
  });
});

describe("housekeeping", () => {
  test("rm deletes a conversation with those below it, and its handle stays taken", async ({ w }) => {
    const { data } = await w.json("run", "fake", [delegate("hi")]);
    expect((await w.json("rm", "fake-1")).data).toEqual({ conversations: ["fake-1", "fake-2"], jobs: 2, kept: [] });
    expect((await w.json("result", data.id)).error.code).toBe("job.unknown");
    expect(await w.agentProcesses()).toEqual([]);
    expect((await w.json("run", "fake", "hi")).data.conversation).toBe("fake-3");
    expect((await w.json("run", "fake", "hi", "--name", "fake-1")).code).toBe(2);
  });

  test("neither rm nor gc touches live work", async ({ w }) => {
    w.useRealProcesses();
    await w.run("run", "fake", "old", "--close");
    await w.background("run", "fake", [delegate("ended"), { touch: "ready" }, { hang: true }]);
    await expect.poll(() => w.has("ready")).toBe(true);
    for (const id of ["fake-2", "fake-3"]) expect((await w.json("rm", id)).error.code).toBe("conversation.busy");
    expect((await w.json("gc", "--older-than", "1h")).data.conversations).toEqual([]);
    expect((await w.run("gc", "--older-than", "0", "--dry-run")).stdout).toBe("Would remove fake-1, with 1 job.\n");
    expect((await w.json("gc", "--older-than", "0")).data.conversations).toEqual(["fake-1"]);
    expect((await w.json("ps", "--all")).data.conversations.map(({ id }) => id)).toEqual(["fake-2", "fake-3"]);
  });
});
