import { assign, setup } from "xstate";
import { commandOf, type Stamped } from "./domain/command.ts";

/** News waits `soon` after the last heartbeat. With none, one goes out after `idle`, which is how a cancel is heard. */
export const LEASE_CLOCKS = { soon: 400, idle: 1200 } as const;

/** Of the heartbeat timeout. A tree is stopped before Temporal calls its worker lost, so `interrupted` is true. */
export const CUT_OFF = 0.8;

interface Context {
  /** Temporal's heartbeat timeout for the job. */
  readonly timeout: number;
  readonly news: "none" | "some" | "urgent";
  readonly sentAt: number;
}

export type LeaseEvent = { readonly type: "news" | "urgent" | "renewed" | "failed" | "revoked" | "lapsed" };
export type LeaseCommand = { readonly type: "beat" | "stopWork" | "release" };

const chart = setup({
  types: {} as { context: Context; input: Pick<Context, "timeout">; events: Stamped<LeaseEvent> },
  actions: { command: commandOf<LeaseCommand>() },
  delays: { timeout: ({ context }) => context.timeout },
});

const order = (type: LeaseCommand["type"]) => ({ type: "command", params: { type } }) as const;

// Counted from when the heartbeat left, since Temporal cannot have had the heartbeat sooner.
const watch = chart.enqueueActions(({ context, event, enqueue }) => {
  const delay = context.timeout * CUT_OFF - (event.type === "renewed" ? event.at - context.sentAt : 0);
  enqueue.cancel("lapse");
  enqueue.raise({ type: "lapsed", at: event.at + delay }, { delay, id: "lapse" });
});

/** A worker's hold on a job. One heartbeat is under way at a time, and the last carries the result. */
export const leaseMachine = chart.createMachine({
  id: "lease",
  context: ({ input }) => ({ ...input, news: "none", sentAt: 0 }),
  initial: "held",
  on: {
    news: { guard: ({ context }) => context.news === "none", actions: assign({ news: "some" }) },
    urgent: { actions: assign({ news: "urgent" }) },
    revoked: ".ended",
  },
  states: {
    held: {
      entry: watch,
      initial: "quiet",
      on: { lapsed: "cutOff" },
      states: {
        quiet: {
          always: { guard: ({ context }) => context.news !== "none", target: "beating" },
          after: { [LEASE_CLOCKS.idle]: "beating" },
        },
        beating: {
          entry: [assign({ news: "none", sentAt: ({ event }) => event.at }), order("beat")],
          on: {
            renewed: { target: "resting", actions: watch },
            failed: { target: "resting", actions: assign({ news: "some" }) },
          },
        },
        resting: {
          always: { guard: ({ context }) => context.news === "urgent", target: "beating" },
          after: { [LEASE_CLOCKS.soon]: "quiet" },
        },
      },
    },
    // A result, be it only that the tree was stopped, may yet arrive in time.
    cutOff: {
      entry: order("stopWork"),
      after: { timeout: "ended" },
      initial: "resting",
      states: {
        resting: { after: { [LEASE_CLOCKS.soon]: "beating" } },
        beating: { entry: order("beat"), on: { renewed: "resting", failed: "resting" } },
      },
    },
    ended: { type: "final", entry: [order("stopWork"), order("release")] },
  },
});
