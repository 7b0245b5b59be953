import { describe, expect, test } from "vitest";
import { approvalMachine } from "../../machines/approval.ts";
import { attachmentMachine } from "../../machines/attachment.ts";
import { childMachine } from "../../machines/child.ts";
import { conversationMachine } from "../../machines/conversation.ts";
import { jobMachine } from "../../machines/job.ts";
import { questionMachine } from "../../machines/question.ts";
import { remoteTurnMachine } from "../../machines/remote-turn.ts";
import { supervisorMachine } from "../../machines/supervisor.ts";
import { playRandomStory, simulate } from "../../src/testing/simulator/simulate.ts";
import { play, replaying } from "../../src/testing/simulator/story.ts";
import { watchTransitions } from "../support/coverage.ts";
import { World } from "../support/world.ts";

const run = (as, more) => ({ do: "run", as, agent: "plain", approve: "ask", ...more });
const delegate = (by, as) => ({ ...run(as), do: "delegate", by });

async function holds(...moves) {
  expect(await play(replaying(moves))).toEqual({ story: moves, breach: undefined });
}

const OVER_BUDGET_IN_INSPECTION = [
  run("A", { schema: true, budget: 0 }),
  { do: "finish", by: "A" },
  delegate("A", "B"),
  { do: "spend", by: "B" },
];

const overBudgetAndAwake = (phase) => [
  run("A", { ...phase, budget: 0 }),
  { do: "spendLast", by: "A" },
  { do: "finish", by: "A" },
  { do: "tick" },
  { do: "wake", by: "A" },
];

const TASK_AFTER_STOP = [
  run("A", { agent: "deaf" }),
  { do: "tick" },
  { do: "attach", on: "A", by: "an editor", parting: "close" },
  { do: "startTask", as: "t", by: "A" },
  { do: "send", as: "B", on: "A", by: "an editor" },
];

const checkedLate = (rounds) => [
  run("A", { rounds }),
  delegate("A", "B"),
  { do: "finish", by: "A" },
  { do: "finish", by: "B" },
  { do: "finish", by: "A.report1" },
];

const READY_WITH_NO_PLACE_FOR_A_CHILD = [
  run("B"),
  ...["C", "D", "E"].map((name) => delegate("B", name)),
  run("A", { worktree: true }),
  { do: "endPhase", on: "the set-up of A" },
];

/** Stories that a slice of this size seldom tells. */
const RARE_STORIES = [
  OVER_BUDGET_IN_INSPECTION,
  overBudgetAndAwake({ rounds: 1 }),
  [...checkedLate(1), { do: "cancel", on: "A" }],
  TASK_AFTER_STOP,
  [
    run("A"),
    { ...delegate("A", "U"), agent: "unasking" },
    { do: "followUp", by: "A", as: "V", on: "U" },
    { do: "allow", on: "V" },
    { do: "finish", by: "V" },
    { do: "cancel", on: "A" },
  ],
  [
    run("A", { worktree: true }),
    { do: "slowDown" },
    { do: "endPhase", on: "the set-up of A" },
    { do: "endPhase", on: "the opening record of A" },
    delegate("A", "B"),
    ...["B", "A", "A.report1"].map((by) => ({ do: "finish", by })),
    { do: "cancel", on: "A" },
  ],
  ...[{ do: "cancel", on: "A" }, { do: "tick" }].map((move) => [
    { do: "slowDown" },
    run("A", { worktree: true }),
    { do: "endPhase", on: "the set-up of A" },
    move,
  ]),
  [
    run("A", { onLimit: "slow", worktree: true }),
    { do: "endPhase", on: "the set-up of A" },
    { do: "meetLimit", by: "A" },
  ],
  [run("A", { onLimit: "wait" }), { do: "meetLimit", by: "A", resetsIn: 350_000 }, { do: "moveWallClock", hours: -2 }],
  [...READY_WITH_NO_PLACE_FOR_A_CHILD, { do: "cancel", on: "A" }],
  [...READY_WITH_NO_PLACE_FOR_A_CHILD, { do: "restart" }],
  [
    run("A", { approve: "all" }),
    ...["B", "C"].map((name) => delegate("A", name)),
    { ...delegate("A", "D"), worktree: true },
    run("E"),
    { do: "endPhase", on: "the set-up of D" },
  ],
  ...[1, 2].map((rounds) => [...checkedLate(rounds), { do: "failPhase", on: "the check of A" }]),
  [run("A", { rounds: 2 }), { do: "finish", by: "A" }, { do: "failPhase", on: "the check of A" }],
  [run("A", { rounds: 2 }), { do: "finish", by: "A" }, { do: "lackProgram", on: "the check of A" }],
  [...checkedLate(2), { do: "lackProgram", on: "the check of A" }],
  [run("A"), { ...delegate("A", "U"), agent: "unasking", rounds: 1 }, { do: "allow", on: "U" }],
  [run("A", { onLimit: "wait", budget: 0 }), { do: "spendLast", by: "A" }, { do: "meetLimit", by: "A" }],
  [
    run("A", { worktree: true }),
    { do: "slowDown" },
    { do: "endPhase", on: "the set-up of A" },
    { do: "send", as: "B", on: "A", by: "the user" },
    { do: "restart" },
  ],
  [
    run("A", { worktree: true }),
    { do: "endPhase", on: "the set-up of A" },
    { do: "slowDown" },
    { do: "finish", by: "A" },
    { do: "tick" },
  ],
  [
    run("A", { schema: true, budget: 0 }),
    { do: "spendLast", by: "A" },
    { do: "finish", by: "A" },
    { do: "failInspection", on: "A" },
  ],
  [
    { do: "disconnect" },
    run("A", { agent: "remote" }),
    { do: "wait" },
    ...Array(16).fill({ do: "tick" }),
    { do: "reconnect" },
    { do: "tick" },
  ],
  [
    run("A", { onLimit: "slow", budget: 0 }),
    { do: "meetLimit", by: "A" },
    { do: "proceed", on: "2" },
    { do: "spend", by: "A.successor1" },
  ],
  [
    run("A", { onLimit: "wait" }),
    { do: "startTask", by: "A", as: "t" },
    { do: "meetLimit", by: "A" },
    { do: "die", on: "1" },
  ],
  [run("A"), { ...delegate("A", "U"), agent: "unasking" }, { do: "restart" }],
  [run("A"), delegate("A", "B"), { do: "finish", by: "A" }, { do: "crash", steps: 0 }, { do: "restart" }],
  [run("A", { agent: "slow" }), { do: "die", on: "1" }, { do: "proceed", on: "1" }, { do: "cancel", on: "A" }],
  [
    run("A", { agent: "unresumable" }),
    delegate("A", "B"),
    { do: "finish", by: "A" },
    { do: "die", on: "1" },
    { do: "finish", by: "B" },
  ],
  [
    run("A"),
    { ...delegate("A", "U"), agent: "unasking" },
    ...["B", "C", "D"].map((name) => delegate("A", name)),
    { do: "allow", on: "U" },
  ],
];

/** Transitions that need an option or a race that the simulator's moves lack. */
async function walkTheRest() {
  await using world = await World.open();
  const job = await world.run();
  await expect(world.send("fake-1", { onBusy: "fail" })).rejects.toMatchObject({ code: "conversation.busy" });

  // A result can arrive in the very step that closes its parent's conversation.
  const conversation = world.supervisor.conversations.get("fake-1").actor;
  world.supervisor.interpreter.step(() => [{ type: "close" }, { type: "owe", job: job.id }].forEach(conversation.send));
  await world.advance(10_000);
  expect(await world.user.result(job.id)).toMatchObject({ status: "cancelled", reports: [] });

  // A defect can end the turn of a job that was about to rejoin its host.
  const input = { depth: 1, limits: { timeout: 1000 }, budget: null, rejoins: true };
  const rejoining = world.supervisor.interpreter.spawn(jobMachine, { input, perform() {} });
  rejoining.send({ type: "turnEnded", outcome: { status: "failed" } });
  expect(rejoining.snapshot).toMatchObject({ value: "settled", context: { outcome: { status: "failed" } } });

  // A sandbox can be lifted while its child starts.
  const child = world.supervisor.interpreter.spawn(childMachine, { input: { session: "none" }, perform() {} });
  const failure = { code: "sandbox.lifted" };
  const clocks = { startTimeout: 1000, stopGrace: 1000 };
  [{ type: "turn", clocks }, { type: "room" }, { type: "died", failure }].forEach((event) => child.send(event));
  expect(child.snapshot).toMatchObject({
    value: { placed: { stopping: "terminating" } },
    context: { outcome: { error: failure }, retry: false },
  });
}

test(
  "a seeded slice keeps the promises, and walks every transition of the core's machines",
  { timeout: 600_000 },
  async () => {
    const machines = [jobMachine, childMachine, conversationMachine, approvalMachine, attachmentMachine];
    const unwalked = watchTransitions(...machines, questionMachine, remoteTurnMachine, supervisorMachine);
    expect(unwalked().length).toBeGreaterThan(100);
    expect(await simulate({ seed: 1, runs: 600 })).toMatchObject({ runs: 600, violations: [] });
    for (const story of RARE_STORIES) await holds(...story);
    await walkTheRest();
    expect(unwalked()).toEqual([]);
  },
);

test("a seed is always the same story, and no other seed's", async () => {
  const [first, again, next] = [await playRandomStory(7), await playRandomStory(7), await playRandomStory(8)];
  expect(again).toEqual(first);
  expect(next).not.toEqual(first);
});

describe("what the simulator has found", () => {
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
