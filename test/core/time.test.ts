import { describe, expect, onTestFinished, vi } from "vitest";
import { RunningClock } from "../../src/core/runtime/running-clock.ts";
import { createOrchestrator } from "../../src/index.ts";
import { test } from "../support/test.ts";

const HOUR = 3_600_000;

/** A system's timers, which fire late when the process has been stopped. */
function systemClock() {
  const timers = new Set();
  let now = 0;
  const next = () => [...timers].sort((a, b) => a.at - b.at)[0];
  return {
    timers,
    now: () => now,
    after(millis, fire) {
      const timer = { at: now + millis, fire };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    pause: (millis) => (now += millis),
    run(millis) {
      const end = now + millis;
      for (let timer; (timer = next()) && timer.at <= end; timer.fire()) {
        timers.delete(timer);
        now = Math.max(now, timer.at);
      }
      now = end;
    },
  };
}

describe("the charts' clock", () => {
  test("fires a timer on time, and sets none of the system's once it has none", () => {
    const system = systemClock();
    const [clock, fire] = [new RunningClock(system), vi.fn()];
    clock.after(HOUR, fire);
    system.run(HOUR - 1);
    expect(fire).not.toHaveBeenCalled();
    system.run(1);
    expect([fire.mock.calls.length, system.timers.size]).toEqual([1, 0]);
  });

  test.each([1000, 60_000, HOUR])(
    "charges a timer of %i ms at most an eighth of itself and 250 ms for a pause",
    (millis) => {
      const system = systemClock();
      const [clock, fire] = [new RunningClock(system), vi.fn()];
      clock.after(millis, fire);
      system.pause(24 * HOUR);
      system.run(millis - millis / 8 - 251);
      expect(fire).not.toHaveBeenCalled();
      system.run(millis);
      expect(fire).toHaveBeenCalledOnce();
    },
  );

  test("stands still while it is held", () => {
    const system = systemClock();
    const [clock, fire] = [new RunningClock(system), vi.fn()];
    clock.after(1000, fire);
    const release = clock.hold();
    system.run(HOUR);
    release();
    system.run(999);
    expect(fire).not.toHaveBeenCalled();
    system.run(126);
    expect(fire).toHaveBeenCalledOnce();
  });
});

test("a jump of the wall clock times nothing out", async ({ w }) => {
  async function asker({ ask }) {
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 2 * HOUR });
    return String(await ask({ kind: "execute", title: "make" }));
  }
  onTestFinished(() => void vi.useRealTimers());
  await using agents = await createOrchestrator({ agents: { asker }, onApproval: () => "allow" });
  const job = await agents.run({ agent: "asker", prompt: "go", cwd: w.cwd });
  expect(await job.wait()).toMatchObject({ status: "completed" });
});

test("a daemon that is stopped for longer than a job's limits does not charge that to the job", async ({ w }) => {
  w.configure({ limits: { stallTimeout: "8s" } });
  const pid = (await w.json("daemon", "start")).data.pid;
  const script = [{ touch: "ready" }, { until: "paused" }, { say: "awake" }, { until: "resumed" }];
  const id = await w.background("run", "fake", script, "--timeout", "8s");
  await expect.poll(() => w.has("ready")).toBe(true);
  process.kill(pid, "SIGSTOP");
  try {
    w.write("paused");
    const since = performance.now();
    await expect.poll(() => performance.now() - since).toBeGreaterThan(8500);
  } finally {
    process.kill(pid, "SIGCONT");
  }
  await expect.poll(async () => (await w.json("result", id)).data.reply).toBe("awake");
  w.write("resumed");
  expect((await w.json("wait", id)).data).toMatchObject({ status: "completed" });
});
