import { expect } from "vitest";
import { play, replaying } from "../../src/testing/simulator/story.ts";

export const run = (as, more) => ({ do: "run", as, agent: "plain", approve: "ask", ...more });
export const delegate = (by, as) => ({ ...run(as), do: "delegate", by });

export async function holds(...moves) {
  expect(await play(replaying(moves))).toEqual({ story: moves, breach: undefined });
}

export const OVER_BUDGET_IN_INSPECTION = [
  run("A", { schema: true, budget: 0 }),
  { do: "finish", by: "A" },
  delegate("A", "B"),
  { do: "spend", by: "B" },
];

export const overBudgetAndAwake = (phase) => [
  run("A", { ...phase, budget: 0 }),
  { do: "spendLast", by: "A" },
  { do: "finish", by: "A" },
  { do: "tick" },
  { do: "wake", by: "A" },
];

export const TASK_AFTER_STOP = [
  run("A", { agent: "deaf" }),
  { do: "tick" },
  { do: "attach", on: "A", by: "an editor", parting: "close" },
  { do: "startTask", as: "t", by: "A" },
  { do: "send", as: "B", on: "A", by: "an editor" },
];

export const checkedLate = (rounds) => [
  run("A", { rounds }),
  delegate("A", "B"),
  { do: "finish", by: "A" },
  { do: "finish", by: "B" },
  { do: "finish", by: "A.report1" },
];
