import { assign, setup } from "xstate";
import { commandOf, type Interruption, type InterruptionWait, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";
import type { LandingEnd, SendBack } from "./domain/plan.ts";

/** Each conflict is with other work that has landed, and is no fault of the task's. So these do not count as rounds. */
const MOST_CONFLICTS = 20;

export interface TaskInput {
  /** How many turns in all it gets to pass on top of the branch. */
  readonly rounds: number;
  /** Its worktree goes once it has landed. */
  readonly cleansUp: boolean;
}

interface TaskContext extends TaskInput {
  readonly conflicts: number;
  /** What its next turn is about. */
  readonly sentBack?: SendBack;
  readonly failure?: Failure;
  readonly isStopped: boolean;
}

export type TaskEvent =
  | { readonly type: "worked" | "interrupted" | "cleanedUp" | "asking" | "answered" | "cancel" | "shutdown" }
  | { readonly type: "fault" | "outOfBudget"; readonly failure: Failure }
  | { readonly type: "leftQueue"; readonly end: LandingEnd; readonly failure?: Failure };

export type TaskCommand =
  | { readonly type: "work"; readonly sentBack: SendBack | undefined }
  | { readonly type: "cancelJobs" | "enqueue" | "withdraw" | "cleanUp" | "leave" }
  | Interruption<"work">
  | InterruptionWait;

const chart = setup({
  types: {} as { context: TaskContext; input: TaskInput; events: Stamped<TaskEvent> },
  actions: { command: commandOf<TaskCommand>() },
});

const order = <Type extends TaskCommand["type"]>(type: Type) => ({ type: "command", params: { type } }) as const;

const keepFailure = chart.assign(({ event }) => ({ failure: "failure" in event ? event.failure : undefined }));

const withdraw = { actions: [chart.assign({ isStopped: true }), order("withdraw")] };

type Leaving = { context: TaskContext; event: { readonly end: LandingEnd } };

function mayGoBack({ context: { rounds, conflicts, sentBack }, event: { end } }: Leaving): boolean {
  if (end === "verdict outdated") return sentBack !== end;
  return end === "conflict" ? conflicts < MOST_CONFLICTS : end !== "fault" && rounds > 1;
}

/** One piece of work on its way to a branch: its turns, the queue, and the turns for what the queue sends back. */
export const taskMachine = chart.createMachine({
  id: "task",
  context: ({ input }) => ({ ...input, conflicts: 0, isStopped: false }),
  initial: "working",
  states: {
    working: {
      entry: { type: "command", params: ({ context }) => ({ type: "work", sentBack: context.sentBack }) },
      exit: { type: "command", params: { type: "interrupt", operation: "work" } },
      initial: "unhindered",
      states: { unhindered: { on: { asking: "asking" } }, asking: { on: { answered: "unhindered" } } },
      on: {
        worked: "landing",
        fault: { target: "failed", actions: keepFailure },
        outOfBudget: { target: "stopped", actions: keepFailure },
        cancel: { target: "stopping", actions: order("cancelJobs") },
        shutdown: "stopping",
      },
    },
    landing: {
      entry: order("enqueue"),
      on: {
        cancel: withdraw,
        shutdown: withdraw,
        fault: { target: "failed", actions: keepFailure },
        leftQueue: [
          { guard: ({ event }) => event.end === "landed", target: "cleaningUp" },
          { guard: ({ context }) => context.isStopped, target: "stopped" },
          { guard: ({ event }) => event.end === "busy", target: "working", actions: assign({ sentBack: undefined }) },
          {
            guard: mayGoBack,
            target: "working",
            actions: assign(({ context: { rounds, conflicts }, event: { end } }) => ({
              sentBack: end as SendBack,
              conflicts: conflicts + Number(end === "conflict"),
              rounds: rounds - Number(end !== "conflict" && end !== "verdict outdated"),
            })),
          },
          { target: "failed", actions: keepFailure },
        ],
      },
    },
    // The work is on the branch, so a worktree that cannot be removed fails nothing.
    cleaningUp: {
      entry: chart.enqueueActions(({ context, enqueue }) => context.cleansUp && enqueue(order("cleanUp"))),
      always: { guard: ({ context }) => !context.cleansUp, target: "landed" },
      on: { cleanedUp: "landed", fault: "landed" },
    },
    stopping: { entry: order("awaitInterruptions"), on: { interrupted: "stopped" } },
    landed: { type: "final", entry: order("leave") },
    failed: { type: "final", entry: order("leave") },
    stopped: { type: "final", entry: order("leave") },
  },
});
