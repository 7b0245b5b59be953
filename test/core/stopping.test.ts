import { spawn } from "node:child_process";
import { describe, expect, onTestFinished } from "vitest";
import { Journal } from "../../adapters/journal/journal.ts";
import { table } from "../../adapters/process/table.ts";
import { test } from "../support/in-process.ts";
import { delegate } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { World } from "../support/world.ts";

const working = [{ helpers: true }, { touch: "working" }, { hang: true }];
const untilWorking = (w) => expect.poll(() => w.has("working")).toBe(true);
const wrapped = (w) => ({
  ...w.agent(),
  command: "sh",
  args: ["-c", '"$@"; exit $?', "sh", process.execPath, ...w.agent().args],
});

async function watchdogOf(pid) {
  return (await table.list()).find((entry) => entry.parent === pid && !table.variable(entry.pid, "HOME"))?.pid;
}

describe("cancel", () => {
  test.for([
    ["while the parent runs", [{ hang: true }], "cancelled"],
    ["after the parent's turn", [], "completed"],
  ])("stops a background job %s", async ([, rest, status], { w }) => {
    const id = await w.background("run", "fake", [delegate(working, { background: true }), ...rest]);
    await untilWorking(w);
    await expect
      .poll(async () => (await w.json("result", id)).data.status)
      .toBe(status === "completed" ? status : "running");
    const { code, data } = await w.json("cancel", id);
    expect({ code, ...data }).toMatchObject({
      code: 0,
      jobs: [
        { id, status, outcome: { status: "cancelled" } },
        { depth: 2, status: "cancelled" },
      ],
    });
    expect(await w.agentProcesses()).toEqual([]);
    expect(await w.json("cancel", id)).toMatchObject({ code: 0, data: { jobs: [] } });
  });

  test("stops a descendant that is still starting, and the subtree can start nothing new", async ({ w }) => {
    w.configure({ agents: { slow: w.agent({ start: "hang" }) }, limits: { stopGrace: "20s" } });
    const id = await w.background("run", "fake", [
      { deaf: true },
      delegate("never", { agent: "slow" }),
      delegate("nor this"),
    ]);
    await expect.poll(() => w.received("initialize")).toHaveLength(2);
    expect((await w.json("cancel", id)).data.jobs).toHaveLength(2);
    expect(w.log("tool").at(-1).result.error.code).toBe("access.denied");
    expect(w.received("session/prompt")).toHaveLength(1);
    expect(await w.agentProcesses()).toEqual([]);
  });

  test("stops the idle children of earlier turns too", async ({ w }) => {
    await w.run("run", "fake", [delegate("done")]);
    await w.background("send", "fake-1", working);
    await untilWorking(w);
    await w.run("cancel", "fake-1");
    expect(await w.agentProcesses()).toEqual([]);
  });

  test("kills a child that ignores it and SIGTERM, and the next prompt works", async ({ w }) => {
    w.configure({ agents: { fake: w.agent({ stubborn: true }) }, limits: { stopGrace: "300ms" } });
    const id = await w.background("run", "fake", [{ deaf: true }, ...working]);
    await untilWorking(w);
    await w.run("cancel", id);
    expect(await w.agentProcesses()).toEqual([]);
    expect((await w.json("logs", id)).data.events.filter(({ type }) => type === "job_ended")).toMatchObject([
      { status: "cancelled" },
    ]);
    expect((await w.run("send", "fake-1", [{ history: true }])).stdout).toBe("2 prompts\n");
  });

  test.for(["in a report", "after a failure"])(
    "stops a descendant's child that cannot resume, %s too",
    async (when) => {
      await using world = await World.open({ canResume: false });
      const root = await world.run();
      await world.run({}, world.inside("fake-1"));
      await world.run({}, world.inside("fake-2"));
      const [, middle, leaf] = world.children;
      await world.rest(middle.finish(when === "in a report" ? undefined : { status: "failed" }));
      if (when === "in a report") await world.rest(leaf.finish());
      const cancelling = root.cancel();
      await world.rest();
      for (const child of world.children) child.finish();
      await cancelling;
      expect(world.children.map(({ gone }) => gone)).toEqual([false, true, true]);
    },
  );

  test("comes from SIGTERM to `run` as well", async ({ w }) => {
    const run = w.spawn(["run", "fake", [delegate(working)]]);
    await untilWorking(w);
    run.child.kill("SIGTERM");
    expect((await run.done).code).toBe(130);
    expect(await w.agentProcesses()).toEqual([]);
  });

  test("follows from a parent's failure", async ({ w }) => {
    await w.run("run", "fake", [delegate(working, { background: true }), { until: "working" }, { exit: 1 }]);
    expect((await w.json("ps", "--all")).data.jobs.map(({ status }) => status)).toEqual(["failed", "cancelled"]);
    expect(await w.agentProcesses()).toEqual([]);
  });
});

describe("a timeout", () => {
  test.for([
    ["resume", 2],
    [false, 1],
  ])("leaves the conversation usable (resume: %s)", async ([resume, starts], { w }) => {
    w.configure({ agents: { fake: w.agent({ resume }) }, limits: { stopGrace: "10s" } });
    await w.run("run", "fake", "warm");
    expect(await w.json("send", "fake-1", [{ hang: true }], "--timeout", "1")).toMatchObject({
      code: 124,
      error: { code: "job.timeout" },
      data: { status: "timeout" },
    });
    expect((await w.run("send", "fake-1", [{ history: true }])).stdout).toBe("3 prompts\n");
    expect(w.received("(start)")).toHaveLength(starts);
  });
});

describe("no orphan is left", () => {
  test("by close, even of a helper that detached and erased its environment but kept its parent", async ({ w }) => {
    w.useRealProcesses();
    w.configure({ agents: { fake: wrapped(w) } });
    await w.run("run", "fake", [
      { helpers: true },
      { helpers: ["exec env -i setsid sh -c 'echo $$; exec sleep 600'"] },
    ]);
    expect((await w.agentProcesses()).length).toBeGreaterThanOrEqual(8);
    await w.run("close", "fake-1");
    expect(await w.agentProcesses()).toEqual([]);
  });

  test("by a timeout", async ({ w }) => {
    w.configure({ agents: { fake: wrapped(w) } });
    await w.run("run", "fake", [{ helpers: true }]);
    expect((await w.run("send", "fake-1", [{ hang: true }], "--timeout", "0.2")).code).toBe(124);
    expect(await w.agentProcesses()).toEqual([]);
  });

  test("by a crash of the agent, though a helper holds its stdout", async ({ w }) => {
    w.configure({ agents: { fake: wrapped(w) } });
    expect(
      (await w.json("run", "fake", [{ helpers: true }, { holdStdout: true }, { exit: 9 }])).error.message,
    ).toContain("exited with code 9");
    expect(await w.agentProcesses()).toEqual([]);
  });

  test("by SIGKILL to the daemon, even after its first watchdog was killed", async ({ w }) => {
    w.useRealProcesses();
    w.configure({ agents: { fake: w.agent({ stubborn: true }), top: wrapped(w) } });
    await w.background("run", "top", [{ helpers: true }, delegate(working)]);
    await untilWorking(w);
    const daemon = await w.daemonPid();
    const first = await watchdogOf(daemon);
    process.kill(first, "SIGKILL");
    await expect.poll(async () => [undefined, first].includes(await watchdogOf(daemon))).toBe(false);
    await w.run("ps");
    process.kill(daemon, "SIGKILL");
    await expect.poll(() => w.processes()).toEqual([]);
  });

  test("by SIGKILL to a program that embeds the library", async ({ w }) => {
    w.useRealProcesses();
    const program = `const { createOrchestrator } = await import(${JSON.stringify(`${ROOT}dist/library/index.js`)});
      const agents = await createOrchestrator({ config: true });
      await agents.run({ agent: "fake", prompt: process.argv[1] });`;
    const run = w.start([[delegate(working)]], {
      program: [process.execPath, "--input-type=module", "-e", program],
      env: { TMPDIR: w.folder },
    });
    await untilWorking(w);
    run.child.kill("SIGKILL");
    await expect.poll(() => w.processes()).toEqual([]);
  });

  test("once the next daemon starts, if the watchdog died too", async ({ w }) => {
    w.useRealProcesses();
    await w.background("run", "fake", working);
    await untilWorking(w);
    const daemon = await w.daemonPid();
    process.kill(daemon, "SIGSTOP");
    for (const pid of [await watchdogOf(daemon), daemon]) process.kill(pid, "SIGKILL");
    expect((await w.agentProcesses()).length).toBeGreaterThanOrEqual(5);
    await w.run("ps");
    expect(await w.agentProcesses()).toEqual([]);
  });
});

test("a stored pid that now belongs to another process is left alone", async ({ w }) => {
  w.useRealDaemon();
  const stranger = spawn("sleep", ["600"], { detached: true, env: { AGENTCTL_MARKS: "mark-of-another" } });
  onTestFinished(() => void stranger.kill());
  const { pid, started } = table.get(stranger.pid);
  const journal = new Journal(`${w.home}/journal.db`);
  journal.families.save({ mark: "mark", known: [{ pid, started: started - 1 }] }, table.boot());
  journal.families.save({ mark: "before-a-reboot", known: [{ pid, started }] }, "another boot");
  journal.close();
  expect((await w.run("ps")).code).toBe(0);
  expect(table.get(pid)).toMatchObject({ started });
});
