import { expect, test } from "vitest";
import { approvalMachine } from "../../machines/approval.ts";
import { attachmentMachine } from "../../machines/attachment.ts";
import { childMachine } from "../../machines/child.ts";
import { conversationMachine } from "../../machines/conversation.ts";
import { jobMachine } from "../../machines/job.ts";
import { questionMachine } from "../../machines/question.ts";
import { remoteTurnMachine } from "../../machines/remote-turn.ts";
import { supervisorMachine } from "../../machines/supervisor.ts";
import { verdictMachine } from "../../machines/verdict.ts";
import { workspaceMachine } from "../../machines/workspace.ts";
import { firstTransition, nextTransition } from "../../src/core/runtime/transition.ts";
import { simulate } from "../../src/testing/simulator/simulate.ts";
import { watchTransitions } from "../support/coverage.ts";
import { World } from "../support/world.ts";
import {
  checkedLate,
  delegate,
  holds,
  OVER_BUDGET_IN_INSPECTION,
  overBudgetAndAwake,
  run,
  TASK_AFTER_STOP,
} from "./stories.ts";

const READY_WITH_NO_PLACE_FOR_A_CHILD = [
  run("B"),
  ...["C", "D", "E"].map((name) => delegate("B", name)),
  run("A", { worktree: true }),
  { do: "endPhase", on: "the set-up of A" },
];

const phase = (name, ends = "endPhase") => ({ do: ends, on: `the ${name} of A` });
const FINISH = { do: "finish", by: "A" };
const inWorktree = (options) => [run("A", { worktree: true, ...options }), phase("set-up"), FINISH];
const weakenedTests = (options) => [
  ...inWorktree({ rounds: 2, habit: "changes tests", ...options }),
  phase("check without the work"),
  phase("check"),
  phase("check with the old tests", "failPhase"),
];

const RARE_VERDICTS = [
  ...[{ do: "cancel", on: "A" }, { do: "restart" }].map((move) => [...inWorktree({ apply: true }), move]),
  weakenedTests({ allowsTests: true }),
  [...inWorktree({ rounds: 1, habit: "changes tests" }), { do: "tick" }],
  [...weakenedTests(), { do: "allow", on: "A" }],
  [...weakenedTests(), { do: "deny", on: "A" }],
  [...weakenedTests({ reviews: 1 }), { do: "finish", by: "A.reviewer1" }],
  [...weakenedTests({ reviews: 2 }), { do: "block", by: "A.reviewer1" }],
  [run("A", { rounds: 2, habit: "changes tests" }), FINISH, phase("check", "failPhase"), { do: "tick" }],
  [...inWorktree({ reviews: 1 }), { do: "fail", by: "A.reviewer1" }, { do: "resume", on: "A" }],
  [
    ...inWorktree({ rounds: 1, habit: "changes nothing", reviews: 1 }),
    phase("check"),
    { do: "finish", by: "A.reviewer1" },
    { do: "send", as: "B", on: "A", by: "the user" },
  ],
];

/** Stories that a slice of this size seldom tells. */
const RARE_STORIES = [
  ...RARE_VERDICTS,
  OVER_BUDGET_IN_INSPECTION,
  overBudgetAndAwake({ rounds: 1 }),
  [...checkedLate(1), { do: "cancel", on: "A" }],
  TASK_AFTER_STOP,
  // A follow-up still awaits the approval of its commands when the turn ahead of it dies.
  [
    run("P"),
    { ...delegate("P", "A"), approve: "reads", worktree: true, reviews: 2 },
    { do: "allow", on: "A" },
    { do: "followUp", as: "B", on: "A", by: "P" },
    phase("set-up"),
    { do: "fail", by: "A" },
  ],
  [run("A", { schema: true }), FINISH, { do: "restart" }],
  [
    run("P", { approve: "all" }),
    { ...delegate("P", "A"), worktree: true },
    { do: "slowDown" },
    phase("set-up"),
    { do: "followUp", as: "B", on: "A", by: "P" },
    { do: "cancel", on: "P" },
  ],
  [
    { do: "slowDown" },
    run("A", { worktree: true, apply: true }),
    phase("set-up"),
    phase("opening record", "failPhase"),
    FINISH,
  ],
  [run("A"), delegate("A", "B"), FINISH, { do: "ask", by: "B", as: "x" }, { do: "denyUnasked", on: "B" }],
  [run("A", { rounds: 1 }), { do: "finish", by: "A" }, { do: "restart" }],
  [
    run("A", { worktree: true, apply: true }),
    { do: "endPhase", on: "the set-up of A" },
    { do: "slowDown" },
    { do: "finish", by: "A" },
    { do: "tick" },
  ],
  [
    { do: "slowDown" },
    run("A", { onLimit: "slow", worktree: true, apply: true }),
    { do: "endPhase", on: "the set-up of A" },
    { do: "failPhase", on: "the opening record of A" },
    { do: "meetLimit", by: "A" },
  ],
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

  // The simulator has no priced agent, whose follow-up may await consent when the turn ahead of it dies.
  const priced = { ...input, rejoins: false, needsConsent: true };
  const held = world.supervisor.interpreter.spawn(jobMachine, { input: priced, perform() {} });
  held.send({ type: "turnEnded", outcome: { status: "failed" } });
  expect(held.snapshot).toMatchObject({ value: "settled", context: { outcome: { status: "failed" } } });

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

const [ADMIT, READ] = [
  { type: "admit", by: [], writes: true },
  { type: "read", by: [] },
];
const ENTERED = { type: "entered", occupant: { job: "job", lineage: ["a-1"], writes: true } };
const begin = (act, by = []) => ({ type: "begin", act, by });

/** The simulator makes no update, undo or removal, and a workspace at once. Each row ends with a state and the commands on the way. */
const WORKSPACE_STORIES = [
  [{ handle: null }, [ADMIT, begin("apply")], "making", "refuse refuse"],
  [{ handle: null }, [{ type: "abandoned" }, ADMIT, begin("apply")], "abandoned", "removeFiles refuse refuse"],
  [{}, [ENTERED, READ, ADMIT], "inUse", "refuse refuse"],
  [{}, [ENTERED, begin("change", ["a-1"]), { type: "ended" }, begin("discard", ["a-1"])], "discarding", ""],
  [{}, [begin("change"), ADMIT, begin("apply")], "changing", "refuse refuse"],
  [{ discarded: true }, [ADMIT, begin("change")], "discarded", "refuse refuse"],
  [{ discarded: true }, [begin("discard"), ADMIT, { type: "removed" }], "removed", "refuse forget"],
];

/** The simulator's git never fails, and its clean-up takes no time. */
function walkVerdicts() {
  const fault = { type: "fault", failure: { code: "repo.failed" } };
  const [stop, interrupted, cleanedUp] = ["stop", "interrupted", "cleanedUp"].map((type) => ({ type }));
  const rulingAfter = (...events) =>
    events.reduce(
      (snapshot, event) => nextTransition(verdictMachine, snapshot, event)[0],
      firstTransition(verdictMachine, { remaining: 1 })[0],
    ).context.ruling;
  expect(rulingAfter(fault, interrupted, cleanedUp)).toBe("fault");
  expect(rulingAfter(fault, stop, interrupted, cleanedUp)).toBe("stopped");
  expect(rulingAfter(fault, interrupted, stop, cleanedUp)).toBe("stopped");
}

function walkWorkspaces() {
  for (const [input, events, state, commands] of WORKSPACE_STORIES) {
    const steps = [firstTransition(workspaceMachine, { path: "/w", handle: "a-1", discarded: false, ...input })];
    for (const event of events) steps.push(nextTransition(workspaceMachine, steps.at(-1)[0], event));
    const ordered = steps.flatMap(([, all]) => all.map((command) => command.params?.type ?? command.type));
    expect([steps.at(-1)[0].value, ordered.join(" ")]).toEqual([state, commands]);
  }
}

test(
  "a seeded slice keeps the promises, and walks every transition of the core's machines",
  { timeout: 600_000 },
  async () => {
    const machines = [
      jobMachine,
      verdictMachine,
      childMachine,
      conversationMachine,
      approvalMachine,
      attachmentMachine,
      workspaceMachine,
    ];
    const unwalked = watchTransitions(...machines, questionMachine, remoteTurnMachine, supervisorMachine);
    expect(unwalked().length).toBeGreaterThan(100);
    expect(await simulate({ seed: 1, runs: 600 })).toMatchObject({ runs: 600, violations: [] });
    for (const story of RARE_STORIES) await holds(...story);
    await walkTheRest();
    walkWorkspaces();
    walkVerdicts();
    expect(unwalked()).toEqual([]);
  },
);
