import { assign, setup } from "xstate";
import { commandOf, type Stamped } from "./domain/command.ts";

export const GC_INTERVAL = 3_600_000;

interface Context {
  readonly capacity: number;
  readonly busy: number;
  /** Follow-ups, which no other worker could take. They get the next places. */
  readonly waiting: readonly string[];
}

export type WorkerEvent =
  | { readonly type: "offer"; readonly job: string; readonly followUp: boolean }
  | { readonly type: "leave"; readonly job: string }
  | { readonly type: "drain" };

export type WorkerCommand =
  | { readonly type: "admit" | "handBack"; readonly job: string }
  | { readonly type: "placeFreed" | "collectGarbage" | "stopTaking" | "exit" };

const chart = setup({
  types: {} as { context: Context; input: Pick<Context, "capacity">; events: Stamped<WorkerEvent> },
  actions: { command: commandOf<WorkerCommand>() },
});

const order = (type: "placeFreed" | "collectGarbage" | "stopTaking" | "exit") =>
  ({ type: "command", params: { type } }) as const;
const tell = (type: "admit" | "handBack") =>
  ({ type: "command", params: ({ event }: { event: { job: string } }) => ({ type, job: event.job }) }) as const;

/** A worker's places. Temporal offers no more new jobs than fit, but it does not count the follow-ups. */
export const workerMachine = chart.createMachine({
  id: "worker",
  context: ({ input }) => ({ ...input, busy: 0, waiting: [] }),
  initial: "serving",
  on: {
    leave: [
      {
        guard: ({ context, event }) => context.waiting.includes(event.job),
        actions: assign({ waiting: ({ context, event }) => context.waiting.filter((job) => job !== event.job) }),
      },
      {
        guard: ({ context }) => context.waiting.length > 0,
        actions: [
          { type: "command", params: ({ context }) => ({ type: "admit", job: context.waiting[0]! }) },
          assign({ waiting: ({ context }) => context.waiting.slice(1) }),
        ],
      },
      { actions: [assign({ busy: ({ context }) => context.busy - 1 }), order("placeFreed")] },
    ],
  },
  states: {
    serving: {
      entry: order("collectGarbage"),
      after: { [GC_INTERVAL]: { target: "serving", reenter: true } },
      on: {
        offer: [
          {
            guard: ({ context }) => context.busy < context.capacity,
            actions: [assign({ busy: ({ context }) => context.busy + 1 }), tell("admit")],
          },
          {
            guard: ({ event }) => event.followUp,
            actions: assign({ waiting: ({ context, event }) => [...context.waiting, event.job] }),
          },
          { actions: tell("handBack") },
        ],
        drain: "draining",
      },
    },
    draining: {
      entry: order("stopTaking"),
      on: { offer: { actions: tell("handBack") } },
      always: { guard: ({ context }) => context.busy === 0, target: "drained" },
    },
    drained: { type: "final", entry: order("exit") },
  },
});
