import { describe, expect, test } from "vitest";
import { playRandomStory } from "../../src/testing/simulator/simulate.ts";
import { play, replaying } from "../../src/testing/simulator/story.ts";
import {
  checkedLate,
  delegate,
  holds,
  OVER_BUDGET_IN_INSPECTION,
  overBudgetAndAwake,
  run,
  TASK_AFTER_STOP,
} from "./stories.ts";

test("a seed is always the same story, and no other seed's", async () => {
  const [first, again, next] = [await playRandomStory(7), await playRandomStory(7), await playRandomStory(8)];
  expect(again).toEqual(first);
  expect(next).not.toEqual(first);
});

describe("what the simulator has found", () => {
  test("a job that has slept since a crash does not wake while its worktree is being applied", () =>
    holds(
      run("A", { worktree: true }),
      { do: "endPhase", on: "the set-up of A" },
      delegate("A", "B"),
      { do: "finish", by: "A" },
      { do: "crash", steps: 0 },
      { do: "apply", on: "A" },
      { do: "inquire", on: "A" },
    ));

  test("a request that nobody could be asked about fails the work, also once another agent has taken it over", () =>
    holds(
      run("A", { onLimit: "slow" }),
      { do: "ask", as: "q", by: "A" },
      { do: "denyUnasked", on: "A" },
      { do: "meetLimit", by: "A" },
    ));

  test("a late check fails its job, also when the clock stands between two milliseconds", () =>
    holds(
      run("A", { rounds: 1, habit: "changes tests" }),
      delegate("A", "B"),
      { do: "tick" },
      ...["A", "B", "A.report1"].map((by) => ({ do: "finish", by })),
      { do: "failPhase", on: "the check of A" },
      { do: "tick" },
    ));

  test("a question that its turn has left open does not outlast the start of the check", () =>
    holds(
      run("A", { rounds: 1 }),
      { do: "putQuestion", as: "q", by: "A" },
      { do: "finish", by: "A" },
      { do: "tick" },
      { do: "tick" },
    ));

  test("a turn that is stopped in the step that begins it gets no prompt", () =>
    holds(run("A", { close: true }), { do: "send", as: "B", on: "A", by: "the user" }));

  test("nor does one whose beginning settles the job that closes its conversation", () =>
    holds(
      run("A", { close: true }),
      { do: "startTask", by: "A", as: "t" },
      { do: "send", as: "B", on: "A", by: "the user" },
      { do: "endTask", on: "t" },
    ));

  test("a job whose conversation was closed before a restart is still stopped on its host", () =>
    holds(run("A", { agent: "remote" }), { do: "disconnect" }, { do: "close", on: "A" }, { do: "crash", steps: 0 }));

  test("a budget holds while a reply is being checked", () => holds(...OVER_BUDGET_IN_INSPECTION));

  test("a job that is over its budget cannot delegate while its reply is being checked", () =>
    holds(
      run("A", { schema: true, budget: 0 }),
      { do: "spendLast", by: "A" },
      { do: "finish", by: "A" },
      { do: "tick" },
      delegate("A", "B"),
    ));

  test.for([{ schema: true }, { rounds: 1 }])(
    "an agent that is over its budget cannot go on by itself while its work is being checked, with %j",
    async (phase) => {
      const story = overBudgetAndAwake(phase);
      const next = replaying(story);
      let afterWaking;
      const played = await play((world) => ((afterWaking = world.model.jobs.get("A")?.row), next(world)));
      expect(played).toEqual({ story, breach: undefined });
      expect(afterWaking).toMatchObject({ status: "failed", error: { code: "limit.budget" } });
    },
  );

  test("of two conversations that have taken over the same job, the one whose check fails mends it", () =>
    holds(
      run("A", { rounds: 2 }),
      { do: "cancel", on: "A" },
      ...Array(2).fill({ do: "handOver", on: "A" }),
      { do: "finish", by: "A.successor1" },
      { do: "failPhase", on: "the check of A.successor1" },
    ));

  test("a hand-over takes the mode that the conversation was given after its last job", () =>
    holds(
      run("A", { agent: "slow" }),
      { do: "send", as: "B", on: "A", by: "the user" },
      { do: "close", on: "B" },
      { do: "changeMode", on: "A", approve: "edits" },
      { do: "crash", steps: 0 },
      { do: "handOver", on: "B" },
    ));

  test("a task ends with its supervisor, also if the step that was to interrupt it is never committed", () =>
    holds(
      { do: "slowDown" },
      run("A", { worktree: true }),
      { do: "send", as: "B", on: "A", by: "the user" },
      { do: "endPhase", on: "the set-up of A" },
      { do: "endPhase", on: "the opening record of A" },
      { do: "finish", by: "A" },
      { do: "crash", steps: 1, committed: false },
      { do: "cancel", on: "B" },
    ));

  test("a cancel ends the idle child of a job whose record is still being closed", () =>
    holds(
      run("A", { approve: "all" }),
      { ...delegate("A", "B"), worktree: true },
      { do: "endPhase", on: "the set-up of B" },
      { do: "slowDown" },
      { do: "finish", by: "B" },
      { do: "cancel", on: "A" },
    ));

  test("a task that begins while its job is being stopped is stopped too", () => holds(...TASK_AFTER_STOP));

  test("a task that is lost with its agent while the reply is being checked fails the job", () =>
    holds(
      run("A", { schema: true }),
      { do: "startTask", by: "A", as: "t" },
      { do: "finish", by: "A" },
      { do: "die", on: "1" },
    ));

  test("what an agent asks about its background work is withdrawn when its job settles", () =>
    holds(
      run("A"),
      delegate("A", "B"),
      { do: "startTask", by: "B", as: "t" },
      delegate("B", "C"),
      { do: "finish", by: "B" },
      { do: "putQuestion", by: "B", as: "q" },
      { do: "endTask", on: "t" },
    ));

  test("what an agent has asked is withdrawn while its check is still dying", () =>
    holds(
      run("A", { rounds: 2 }),
      { do: "ask", by: "A", as: "q" },
      { do: "finish", by: "A" },
      { do: "slowDown" },
      { do: "close", on: "A" },
    ));

  test("a cancel of a check that runs after its turn outlasts a crash", () =>
    holds(
      ...checkedLate(2),
      { do: "slowDown" },
      { do: "crash", steps: 1, committed: true },
      { do: "cancel", on: "A" },
    ));

  test("a task that has died with its agent fails the job before any check, so a crash cannot hide that", () =>
    holds(
      run("A", { rounds: 1 }),
      { do: "startTask", by: "A", as: "t" },
      { do: "finish", by: "A" },
      { do: "crash", steps: 2, committed: true },
      { do: "die", on: "1" },
    ));

  test("a report that a crash catches in the queue still names its results", () =>
    holds(
      run("A"),
      delegate("A", "B"),
      { do: "finish", by: "A" },
      { do: "crash", steps: 0 },
      ...["C", "D", "E"].map((name) => run(name)),
      delegate("C", "F"),
      { do: "inquire", on: "A" },
      { do: "crash", steps: 0 },
    ));
});
