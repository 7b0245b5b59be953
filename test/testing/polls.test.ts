import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";

test("a poll whose looks are slow pauses for longer than a look takes", async () => {
  const starts = [];
  await expect.poll(async () => (starts.push(performance.now()), await setTimeout(50), starts.length)).toBe(10);
  expect(starts.at(-1) - starts.at(-2)).toBeGreaterThan(150);
});
