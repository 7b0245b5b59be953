import { describe, expect, test } from "vitest";
import { OwnWorkTracker } from "../../adapters/agents/own-work-tracker.ts";
import { COMPLETED, World } from "../support/world.ts";

const MINUTE = 60_000;
const TESTS = { id: "1", title: "npm test" };
const OBEDIENT = { auto: ["open", "cancel", "hangUp", "terminate", "kill"] };

/** A job whose turn has ended, and whose agent still runs the tests. */
async function leavingTestsRunning(world, options) {
  const job = await world.run(options);
  const child = world.child("fake-1");
  const work = new OwnWorkTracker(child.host);
  child.followOwnTurn = () => work.followOwnTurn();
  work.setTasks([TESTS]);
  await world.rest(child.finish());
  async function wake() {
    work.setTasks([], { wakes: true });
    work.setActive(true);
    await world.rest(work.beginOwnTurn());
  }
  async function sleep() {
    work.setActive(false);
    await world.rest(work.endOwnTurn(COMPLETED));
  }
  return { id: job.id, child, work, wake, sleep, result: () => world.user.result(job.id) };
}

const noticesOf = async (world, id) =>
  (await world.events(id)).flatMap((event) => (event.type === "notice" ? event.text : []));

describe("a job whose agent has work in the background", () => {
  test("settles after that work and the turn that it causes, whose requests are the job's", async () => {
    await using world = await World.open();
    const { child, wake, sleep, result } = await leavingTestsRunning(world, { approve: "all" });
    expect(await result()).toMatchObject({ status: "completed", settled: false });
    await wake();
    child.host.update({ type: "message", messageId: "m", text: "They pass." });
    expect(await child.ask()).toBe("allow");
    await sleep();
    expect(await result()).toMatchObject({ settled: true, denied: 0, reports: [{ reply: "They pass." }] });
  });

  test("settles soon after work whose end wakes nobody", async () => {
    await using world = await World.open();
    const { work, result } = await leavingTestsRunning(world);
    await world.rest(work.setTasks([], { wakes: true }));
    await world.advance(2000);
    expect(await result()).toMatchObject({ settled: true, outcome: { status: "completed" }, reports: [] });
  });

  test("names what still runs once the wait is over, keeps the agent for it, and tells of its end", async () => {
    await using world = await World.open();
    const { id, child, work, result } = await leavingTestsRunning(world);
    await world.advance(10 * MINUTE - 1);
    expect((await result()).settled).toBe(false);
    await world.advance(1);
    expect(await result()).toMatchObject({ outcome: { status: "completed" }, leftRunning: ["npm test"] });
    await world.advance(60 * MINUTE);
    expect([child.gone, (await world.user.list()).conversations[0].background]).toEqual([false, ["npm test"]]);
    await world.rest(work.setTasks([]));
    expect((await noticesOf(world, id)).at(-1)).toBe("What ran in the background has ended: npm test");
  });

  test.for([
    ["a cancel", (world, { id }) => void world.user.cancel(id), "cancelled"],
    ["its timeout", (world) => world.advance(MINUTE), "timeout"],
    [
      "its budget",
      (_, { child }) => child.host.usage({ cost: [{ amount: "2", currency: "USD" }] }, { turnGoesOn: true }),
      "failed",
    ],
    ["the death of its agent", (_, { child }) => child.die(), "failed"],
    ["a crash of the supervisor", (world) => world.crash(), "interrupted"],
  ])("is ended, with that work, by %s, and does not read as a success", async ([, end, status]) => {
    await using world = await World.open(OBEDIENT);
    const job = await leavingTestsRunning(world, { timeout: "1m", budget: 1 });
    await world.rest(await end(world, job));
    await world.rest();
    expect([(await job.result()).outcome?.status, job.child.gone]).toEqual([status, true]);
  });

  test("that is cancelled during another job's turn names that work, and leaves the turn alone", async () => {
    await using world = await World.open(OBEDIENT);
    const { id, child, result } = await leavingTestsRunning(world);
    const next = await world.send("fake-1");
    await world.user.cancel(id);
    expect(await result()).toMatchObject({ outcome: { status: "cancelled" }, leftRunning: ["npm test"] });
    expect([child.heard.includes("cancel"), (await world.user.result(next.id)).status]).toEqual([false, "running"]);
  });
});

test("an agent that works on with no job is cancelled twice, and then stopped", async () => {
  await using world = await World.open();
  const { id } = await world.run();
  const child = world.child("fake-1");
  await world.rest(child.finish());
  for (const toolCallId of ["1", "2", "3"])
    await world.rest(child.host.update({ type: "tool", toolCallId, title: "ls", kind: "execute", status: "pending" }));
  await world.rest();
  expect([child.heard.filter((word) => word === "cancel").length, child.gone]).toEqual([2, true]);
  expect((await noticesOf(world, id)).at(-1)).toBe("fake kept working with no job open, so it was stopped.");
});

test("the clock of an agent that works on while its request is pending runs", async () => {
  await using world = await World.open(OBEDIENT);
  const { id } = await world.run({ timeout: "25s" });
  const child = world.child("fake-1");
  await world.rest(void child.ask());
  await world.advance(5 * MINUTE);
  expect((await world.user.result(id)).status).toBe("awaiting_approval");
  for (let count = 0; count < 3; count++) {
    await world.rest(child.host.update({ type: "message", messageId: "m", text: "Meanwhile" }));
    await world.advance(10_000);
  }
  expect((await world.user.result(id)).status).toBe("timeout");
});

test("a subagent that ignores its cancel takes its agent's process with it", async () => {
  await using world = await World.open();
  const { id } = await world.run();
  const child = world.child("fake-1");
  const deaf = {
    title: "Help",
    prompt: "help",
    ended: new Promise(() => {}),
    attach() {},
    quietFor: () => 0,
    cancel() {},
  };
  await world.rest(await child.host.subagent(deaf));
  void world.user.cancel("fake-subagent-1");
  for (let rung = 0; rung < 3; rung++) await world.advance(await world.rest(2000));
  expect([child.gone, (await world.user.result(id)).error?.message]).toEqual([
    true,
    "The subagent fake-subagent-1 did not stop when told to, so fake was killed.",
  ]);
});
