import { describe, expect, test } from "vitest";
import { approvalMachine } from "../../machines/approval.ts";
import { edgePaths, timers } from "../support/paths.ts";
import { World } from "../support/world.ts";

const MINUTE = 60_000;
const limits = { approvalTimeout: 10 * MINUTE, timeout: 2 * MINUTE };
const offer = (snapshot) => [
  ...timers(snapshot),
  { type: "withdraw" },
  ...["allow", "deny"].map((answer) => ({ type: "answer", answer, by: "me" })),
];
const paths = edgePaths(approvalMachine, { input: { ruling: null, timeout: limits.approvalTimeout }, offer });

describe("an approval", () => {
  test("has four ways to end", () => expect(paths).toHaveLength(4));

  test.each(paths.map(({ story, steps }) => [story, steps[0].event]))(
    "stops its tree's clocks until %s",
    async (_, event) => {
      await using world = await World.open({ limits });
      const { user } = world;
      const root = await world.run();
      const asker = await world.run({}, world.inside("fake-1"));
      const statuses = async () => [(await user.result(root.id)).status, (await user.result(asker.id)).status];
      await world.advance(MINUTE);

      const withdrawal = new AbortController();
      const verdict = world.child("fake-2").ask(withdrawal.signal);
      await world.advance(limits.approvalTimeout - 1);
      const [approval] = await user.approvals();
      expect(approval.summary).toBe("[fake-2 depth 2] make");
      expect(await statuses()).toEqual(["running", "awaiting_approval"]);

      if (event.delay) await world.advance(1);
      else if (event.type === "withdraw") withdrawal.abort();
      else await user.answer(approval.id, event.answer);
      expect(await verdict).toBe(event.answer ?? (event.delay ? "deny" : "withdrawn"));
      await expect(user.answer(approval.id, "allow")).rejects.toMatchObject({ code: "approval.not_pending" });

      await world.advance(MINUTE - 1);
      expect(world.child("fake-1").heard).not.toContain("cancel");
      await world.advance(1);
      expect(world.child("fake-1").heard).toContain("cancel");
    },
  );

  test.each([
    ["none", "deny"],
    ["all", "allow"],
  ])("never waits in mode %s", async (approve, answer) => {
    await using world = await World.open();
    await world.run({ approve });
    expect(await world.child("fake-1").ask()).toBe(answer);
  });
});
