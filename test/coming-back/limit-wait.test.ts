import { describe, expect, test } from "vitest";
import { failed } from "../../machines/domain/outcome.ts";
import { World } from "../support/world.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];

async function meetLimit(world, conversation, resetsIn) {
  const resetsAt = resetsIn && new Date(world.supervisor.interpreter.now() + resetsIn).toISOString();
  const child = world.child(conversation);
  child.finish(failed({ code: "agent.quota", message: "Out of quota.", resetsAt }));
  await world.rest();
  return child;
}

/** The world's own check wants each prompt once. */
const forgetPrompts = (world) => world.children.flatMap(({ prompts }) => prompts.splice(0));

describe("a job that waits at a limit", () => {
  test("frees its child, shows the wait, and goes on at the reset with the time that it had left", async () => {
    await using world = await World.open();
    const { id } = await world.run({ onLimit: "wait", timeout: "5m" });
    await world.advance(MINUTE);
    const child = await meetLimit(world, "fake-1", 5 * HOUR);
    await world.advance(5 * HOUR - MINUTE);
    expect([child.gone, world.children.length, await world.user.result(id)]).toMatchObject([
      true,
      1,
      { status: "running", now: { waitingFor: "the end of its usage limit, in 1m" } },
    ]);
    await world.advance(MINUTE);
    expect(world.child("fake-1").prompts).toEqual([expect.stringMatching(/^\[agentctl limit\].*"prompt 1"/)]);
    await world.advance(4 * MINUTE - 1);
    expect((await world.user.result(id)).status).toBe("running");
    await world.advance(10_000);
    expect((await world.user.result(id)).status).toBe("timeout");
  });

  test("backs off if no reset is named, until maxTimeout is used up", async () => {
    await using world = await World.open({ limits: { maxTimeout: 3 * MINUTE } });
    const { id } = await world.run({ onLimit: "wait" });
    for (const wait of [30_000, MINUTE]) {
      await meetLimit(world, "fake-1");
      await world.advance(wait - 1);
      expect(world.child("fake-1")).toBeUndefined();
      await world.advance(1);
    }
    await meetLimit(world, "fake-1");
    expect(await world.user.result(id)).toMatchObject({ error: { code: "agent.quota" }, resumable: true });
    expect(forgetPrompts(world)).toHaveLength(3);
  });

  test("stops the clock of its parent, whose choice it has inherited", async () => {
    await using world = await World.open();
    const root = await world.run({ onLimit: "wait", timeout: "5m" });
    const below = await world.run({}, world.inside("fake-1"));
    await meetLimit(world, "fake-2", HOUR);
    await world.advance(HOUR);
    world.child("fake-2").finish();
    await world.rest();
    expect([(await world.user.result(root.id)).status, (await world.user.result(below.id)).status]).toEqual([
      "running",
      "completed",
    ]);
  });

  test("can be cancelled", async () => {
    await using world = await World.open({ onLimit: "wait" });
    const { id } = await world.run();
    await meetLimit(world, "fake-1", HOUR);
    await world.user.cancel("fake-1");
    await world.advance(2 * HOUR);
    expect([(await world.user.result(id)).status, world.children.length]).toEqual(["cancelled", 1]);
  });

  test("can be resumed after a crash, and then waits again", async () => {
    await using world = await World.open();
    await world.run({ onLimit: "wait" });
    await meetLimit(world, "fake-1", HOUR);
    await world.crash();
    const { id } = await world.rest(await world.user.resume("fake-1"));
    await meetLimit(world, "fake-1", HOUR);
    expect((await world.user.result(id)).now.waitingFor).toContain("usage limit");
  });
});

test("unasked, a limit fails the job", async () => {
  await using world = await World.open();
  const { id } = await world.run();
  await meetLimit(world, "fake-1", HOUR);
  expect(await world.user.result(id)).toMatchObject({ settled: true, error: { code: "agent.quota" } });
});

test("a job that never had its turn is resumed with its own prompt, after the one that it was queued behind", async () => {
  await using world = await World.open();
  await world.run();
  const queued = await world.send("fake-1");
  await world.crash();
  await world.rest(await world.user.resume(queued.id));
  await world.rest(world.child("fake-1").finish());
  expect(world.child("fake-1").prompts).toEqual([expect.stringContaining('began: "prompt 1"'), "prompt 2"]);
});
