import { expect, test } from "vitest";
import { planRound } from "./plan-round.js";

test.for([1, 2])(
  "each task lands once, on a branch that is green at every commit, with seed %i",
  { timeout: 400_000 },
  async (seed) => {
    expect((await planRound(seed)).broken).toEqual([]);
  },
);
