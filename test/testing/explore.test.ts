import { expect, test } from "vitest";
import { explore } from "../../src/testing/simulator/explore.ts";

test("no order of a small tree's moves, with any one fault, breaks a promise", { timeout: 1_800_000 }, async () => {
  const { places, failing } = await explore(1);
  expect(failing).toBeUndefined();
  expect(places).toBeGreaterThan(2000);
});
