import { assign, setup } from "xstate";
import { commandOf, type Interruption, type InterruptionWait, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";
import type { LandingEnd } from "./domain/plan.ts";

/** So often is work put on a new tip, because someone else has moved the branch meanwhile. */
const MOST_MERGES = 10;

export interface QueuedWork {
  readonly id: string;
  /** For its hooks and for each run of its check. */
  readonly timeout: number;
}

interface LandingContext {
  /** The first is being landed. */
  readonly queue: readonly QueuedWork[];
  readonly merges: number;
  readonly end: LandingEnd;
  readonly failure?: Failure;
}

export type LandingEvent =
  | ({ readonly type: "enqueue" } & QueuedWork)
  | { readonly type: "withdraw"; readonly id: string }
  | { readonly type: "merged" | "conflicted" | "interrupted" }
  | { readonly type: "refused"; readonly end: LandingEnd }
  | { readonly type: "ran"; readonly passed: boolean }
  | { readonly type: "updated"; readonly hasConflicts: boolean }
  | { readonly type: "moved"; readonly landed: boolean }
  | { readonly type: "fault"; readonly failure: Failure };

type LandingOperation = "merge" | "runHooks" | "check" | "update";

export type LandingCommand =
  | { readonly type: LandingOperation | "moveBranch" }
  | { readonly type: "deliver"; readonly id: string; readonly end: LandingEnd; readonly failure?: Failure }
  | Interruption<LandingOperation>
  | InterruptionWait;

const chart = setup({
  types: {} as { context: LandingContext; events: Stamped<LandingEvent> },
  actions: { command: commandOf<LandingCommand>() },
  delays: { timeout: ({ context }) => context.queue[0]!.timeout },
});

const order = <Type extends LandingCommand["type"]>(type: Type) => ({ type: "command", params: { type } }) as const;

const during = (operation: LandingOperation) =>
  ({ entry: order(operation), exit: { type: "command", params: { type: "interrupt", operation } } }) as const;

const endAs = (end: LandingEnd, target: string, failure?: Failure) => ({
  target,
  actions: chart.assign(({ event }) => ({ end, failure: "failure" in event ? event.failure : failure })),
});

const ifPassed = (target: string) => ({
  guard: ({ event }: { event: LandingEvent }) => event.type === "ran" && event.passed,
  target,
});

const isOfFirst = ({ context, event }: { context: LandingContext; event: LandingEvent }): boolean =>
  event.type === "withdraw" && event.id === context.queue[0]?.id;

const stoppable = { withdraw: { guard: isOfFirst, ...endAs("withdrawn", "stopping") } };

const timed = {
  timeout: endAs("fault", "stopping", {
    code: "job.timeout",
    message: "The commit hooks or the check ran out of time on top of the branch, so nothing has landed.",
  }),
};

const mergeAgain = [
  { guard: ({ context }: { context: LandingContext }) => context.merges < MOST_MERGES, target: "merging" },
  endAs("fault", "leaving", {
    code: "changes.moved",
    message: `The branch has moved ${MOST_MERGES} times while the work was being landed on it. Try again.`,
  }),
];

/** The queue of one branch. Work is put on the tip, hooked, checked and committed, one at a time and in order. */
export const landingMachine = chart.createMachine({
  id: "landing",
  context: { queue: [], merges: 0, end: "landed" },
  initial: "idle",
  on: {
    enqueue: {
      actions: assign({ queue: ({ context, event: { id, timeout } }) => [...context.queue, { id, timeout }] }),
    },
    withdraw: {
      guard: (args) => !isOfFirst(args) && args.context.queue.some(({ id }) => id === args.event.id),
      actions: [
        assign({ queue: ({ context, event }) => context.queue.filter(({ id }) => id !== event.id) }),
        { type: "command", params: ({ event }) => ({ type: "deliver", id: event.id, end: "withdrawn" }) },
      ],
    },
    fault: endAs("fault", ".stopping"),
  },
  states: {
    idle: { always: { guard: ({ context }) => context.queue.length > 0, target: "merging" } },
    merging: {
      ...during("merge"),
      entry: [assign({ merges: ({ context }) => context.merges + 1 }), order("merge")],
      on: {
        ...stoppable,
        merged: "hooking",
        conflicted: endAs("conflict", "updating"),
        refused: { target: "leaving", actions: assign({ end: ({ event }) => event.end }) },
      },
    },
    // A hook may format the files, so the check comes after it.
    hooking: {
      ...during("runHooks"),
      after: timed,
      on: { ...stoppable, ran: [ifPassed("checking"), endAs("hook failed", "updating")] },
    },
    checking: { ...during("check"), after: timed, on: { ...stoppable, ran: [ifPassed("moving"), "checkingAgain"] } },
    checkingAgain: {
      ...during("check"),
      after: timed,
      on: { ...stoppable, ran: [ifPassed("moving"), endAs("check failed", "updating")] },
    },
    // Nothing withdraws it now, or work that is on the branch could be told as stopped.
    moving: {
      entry: order("moveBranch"),
      on: { moved: [{ guard: ({ event }) => event.landed, ...endAs("landed", "leaving") }, ...mergeAgain] },
    },
    // The agent is to see what has failed, so its worktree gets the tip.
    updating: {
      ...during("update"),
      on: {
        ...stoppable,
        updated: [
          { guard: ({ event }) => event.hasConflicts, ...endAs("conflict", "leaving") },
          { guard: ({ context }) => context.end !== "conflict", target: "leaving" },
          ...mergeAgain,
        ],
      },
    },
    stopping: { entry: order("awaitInterruptions"), on: { interrupted: "leaving" } },
    leaving: {
      entry: chart.enqueueActions(({ context: { queue, end, failure }, enqueue }) => {
        enqueue({ type: "command", params: { type: "deliver", id: queue[0]!.id, end, failure } });
        enqueue.assign({ queue: queue.slice(1), merges: 0, failure: undefined });
      }),
      always: "idle",
    },
  },
});
