import { assign, setup } from "xstate";
import { commandOf, type Interruption, type Stamped } from "./domain/command.ts";
import type { Delivery } from "./domain/delivery.ts";
import type { Failure } from "./domain/failure.ts";
import { cancelled, failed, type Outcome } from "./domain/outcome.ts";

/** A short break is mended in silence. After `patience` the host counts as away, and is tried less often. */
export const REMOTE_CLOCKS = { patience: 3000, soon: 250, seldom: 2000 } as const;

export interface RemoteTurnInput {
  readonly delivery: Delivery;
}

interface Context extends RemoteTurnInput {
  /** `carried` means that the latest attempt knows of the cancel. */
  readonly cancel: "none" | "wanted" | "carried";
  /** Counted, so that a caller can tell a new failure from one before its request. */
  readonly failures: number;
  readonly lastFailure: string;
  readonly away: boolean;
  /** What the job waits for in its pool, if that is known. */
  readonly waitsFor: string | null;
  readonly outcome: Outcome | null;
}

export type RemoteTurnEvent =
  | { readonly type: "reached" | "cancel" }
  | { readonly type: "delivery"; readonly delivery: Delivery }
  | { readonly type: "waiting"; readonly waitsFor: string }
  | { readonly type: "failed"; readonly failure: Failure }
  | { readonly type: "concluded"; readonly outcome: Outcome };

export type RemoteTurnCommand =
  | { readonly type: "attempt"; readonly cancelling: boolean; readonly mayHaveArrived: boolean }
  | { readonly type: "holdClocks" | "releaseClocks" }
  | { readonly type: "notice"; readonly of: "away" | "back" | "waiting" }
  | { readonly type: "endTurn"; readonly outcome: Outcome }
  | Interruption<"attempt">;

const NEVER_SENT = cancelled("The prompt was never sent.");

const chart = setup({
  types: {} as { context: Context; input: RemoteTurnInput; events: Stamped<RemoteTurnEvent> },
  actions: { command: commandOf<RemoteTurnCommand>() },
  delays: {
    retry: ({ context }) => (context.away ? REMOTE_CLOCKS.seldom : REMOTE_CLOCKS.soon),
    patience: REMOTE_CLOCKS.patience,
  },
});

const order = (params: RemoteTurnCommand) => ({ type: "command", params }) as const;

const attempt = chart.enqueueActions(({ context: { cancel, delivery }, enqueue }) => {
  enqueue(order({ type: "attempt", cancelling: cancel !== "none", mayHaveArrived: delivery !== "unsent" }));
  if (cancel === "wanted") enqueue.assign({ cancel: "carried" });
});

/**
 * A turn that another machine runs. Each attempt starts from the checkpoint, so any attempt can be cut at any point.
 * Once the job may have arrived the chart never gives up, since a host that is away says nothing about the job.
 */
export const remoteTurnMachine = chart.createMachine({
  id: "remoteTurn",
  context: ({ input }) => ({
    ...input,
    cancel: "none",
    failures: 0,
    lastFailure: "",
    away: false,
    waitsFor: null,
    outcome: null,
  }),
  initial: "following",
  states: {
    following: {
      type: "parallel",
      always: {
        guard: ({ context }) => context.cancel !== "none" && context.delivery === "unsent",
        target: "ended",
        actions: assign({ outcome: NEVER_SENT }),
      },
      on: {
        cancel: { guard: ({ context }) => context.cancel === "none", actions: assign({ cancel: "wanted" }) },
        delivery: { actions: assign({ delivery: ({ event }) => event.delivery }) },
        waiting: {
          guard: ({ context, event }) => context.waitsFor !== event.waitsFor,
          actions: [assign({ waitsFor: ({ event }) => event.waitsFor }), order({ type: "notice", of: "waiting" })],
        },
        concluded: { target: "ended", actions: assign({ outcome: ({ event }) => event.outcome }) },
      },
      states: {
        attempt: {
          initial: "trying",
          states: {
            trying: {
              entry: attempt,
              exit: order({ type: "interrupt", operation: "attempt" }),
              // A sending is left to finish, or the cancel could overtake the job and find nothing to stop.
              always: {
                guard: ({ context }) =>
                  context.cancel === "wanted" && (context.delivery === "uncertain" || context.delivery === "accepted"),
                target: "trying",
                reenter: true,
              },
              on: {
                failed: [
                  {
                    guard: ({ context, event }) =>
                      context.delivery === "unsent" && event.failure.code !== "remote.unreachable",
                    target: "#remoteTurn.ended",
                    actions: assign({ outcome: ({ event }) => failed(event.failure) }),
                  },
                  {
                    target: "resting",
                    actions: assign(({ context, event }) => ({
                      delivery: context.delivery === "sending" ? "uncertain" : context.delivery,
                      failures: context.failures + 1,
                      lastFailure: event.failure.message,
                    })),
                  },
                ],
              },
            },
            resting: { after: { retry: "trying" } },
          },
        },
        host: {
          initial: "up",
          states: {
            up: { on: { failed: "wavering" } },
            wavering: { after: { patience: "away" }, on: { reached: "up" } },
            away: {
              entry: [assign({ away: true }), order({ type: "holdClocks" }), order({ type: "notice", of: "away" })],
              exit: [assign({ away: false }), order({ type: "releaseClocks" })],
              on: { reached: { target: "up", actions: order({ type: "notice", of: "back" }) } },
            },
          },
        },
      },
    },
    ended: {
      type: "final",
      entry: { type: "command", params: ({ context }) => ({ type: "endTurn", outcome: context.outcome! }) },
    },
  },
});
