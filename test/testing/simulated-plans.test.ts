import { expect, test } from "vitest";
import { landingMachine } from "../../machines/landing.ts";
import { planMachine } from "../../machines/plan.ts";
import { taskMachine } from "../../machines/task.ts";
import { firstTransition, nextTransition } from "../../src/core/runtime/transition.ts";
import { playRandomPlan, replayPlan } from "../../src/testing/simulator/plans/plan-story.ts";
import { randomFrom } from "../../src/testing/simulator/simulate.ts";
import { watchTransitions } from "../support/coverage.ts";

const ONE_TASK = { tasks: [{ title: "A", after: [] }], parallel: 1 };
const IN_QUEUE = [
  "the user runs the command",
  "the check of the base passes",
  "a discard ends",
  "the agent of A ends its turn",
  "the check of plain-1 passes",
];
const ofA = (...steps) => steps.map((step) => (step.includes("|") ? `the ${step.replace("|", " of A ")}` : step));
const tenTimes = (steps) => Array(10).fill(steps).flat();

async function holds(setting, story) {
  expect(await replayPlan(setting, story)).toEqual({ setting, story, breach: undefined });
}

/** Stories that a slice of this size seldom tells. */
const RARE = [
  ofA("merge|succeeds", "hook|passes", "landing check|fails", ...Array(2).fill("the next timer fires")),
  tenTimes(
    ofA("merge|succeeds", "hook|passes", "landing check|passes", "the user commits to the branch", "commit|is made"),
  ),
  tenTimes(ofA("merge|conflicts", "update|succeeds")),
  ...[
    "the pull request is written",
    "the pull request breaks",
    "the user cancels the plan",
    "the supervisor is asked to restart",
  ].map((last) => [
    "the user runs the command with --pr",
    ...ofA("merge|succeeds", "hook|passes", "landing check|passes", "commit|is made", "record|is made"),
    "a discard ends",
    last,
  ]),
];

/** The simulator lands nothing outside a plan, and has no defect in the queue. */
function walkLoneTasks() {
  const after = (...events) =>
    events.reduce(
      (snapshot, event) => nextTransition(taskMachine, snapshot, event)[0],
      firstTransition(taskMachine, { rounds: 1, cleansUp: false })[0],
    ).value;
  expect(after({ type: "worked" }, { type: "leftQueue", end: "landed" })).toBe("landed");
  expect(after({ type: "worked" }, { type: "fault", failure: {} })).toBe("failed");
}

test("a seeded slice of plans keeps the promises, and walks every transition", { timeout: 600_000 }, async () => {
  const unwalked = watchTransitions(planMachine, taskMachine, landingMachine);
  for (let seed = 5; seed <= 500; seed += 5) expect((await playRandomPlan(randomFrom(seed))).breach).toBeUndefined();
  for (const story of RARE) await holds(ONE_TASK, [...IN_QUEUE, ...story]);
  walkLoneTasks();
  expect(unwalked()).toEqual([]);
});

test("a cancel stops a turn that the user has given a task, before the plan has taken that up", () =>
  holds(ONE_TASK, [
    ...IN_QUEUE.slice(0, 3),
    "the supervisor is killed",
    "the user prompts A",
    "the user prompts A",
    "the user cancels the plan",
  ]));

test("a cancel stops a turn that the user has given a task behind another in the queue", async () => {
  const untilCancel = [
    ...IN_QUEUE.slice(0, 3),
    "the agent of B ends its turn",
    "the check of plain-2 passes",
    ...IN_QUEUE.slice(3),
    "the user prompts A",
    "the agent of A ends its turn",
    "the user cancels the plan",
  ];
  const setting = { tasks: [...ONE_TASK.tasks, { title: "B", after: [] }], parallel: 2 };
  // The last move is left out once the check has been stopped.
  const played = await replayPlan(setting, [...untilCancel, "the check of plain-1 fails"]);
  expect(played).toEqual({ setting, story: untilCancel, breach: undefined });
});

test.each(["the agent of A fails", "the supervisor is killed"])(
  "a plan that goes on sends the follow-ups that were held when %s",
  (end) => holds(ONE_TASK, [...IN_QUEUE.slice(0, 3), "the user prompts A", "the user prompts A", end]),
);
