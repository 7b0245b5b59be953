import { assign, not } from "xstate";
import type { JobContext } from "../domain/job-contract.ts";
import * as endings from "../domain/job-endings.ts";
import type { Outcome } from "../domain/outcome.ts";
import { isUsageLimit } from "../domain/usage-limit.ts";
import { chart, delegate, order, overBudget, startClock, stopClock } from "./setup.ts";
import { endWith, outcomeIn, stoppable, stopWith } from "./stopping.ts";

/** Some agents end their turn at a denial. With a note to bring, that is not the end of the job. */
function isInspected({ needsInspection, verdictOwed, owesNote }: JobContext, { status, error }: Outcome): boolean {
  return status === "completed"
    ? needsInspection === true || verdictOwed || owesNote
    : owesNote && error?.code === "approval.denied";
}

export const running = chart.createStateConfig({
  initial: "ticking",
  always: { guard: "overBudget", ...stopWith(overBudget) },
  on: {
    stop: stoppable.stop,
    shutdown: { guard: ({ context }) => !context.outlivesSupervisor, ...stoppable.shutdown },
    ...delegate,
    noteOwed: { actions: assign({ owesNote: true }) },
    turnEnded: [
      {
        guard: ({ context, event }) => context.onLimit !== undefined && isUsageLimit(event.outcome),
        target: "limited",
        actions: assign({ outcome: ({ event }) => event.outcome }),
      },
      {
        guard: ({ context, event }) => isInspected(context, event.outcome),
        target: "inspecting",
        actions: assign({ outcome: ({ event }) => event.outcome, owesNote: false }),
      },
      endWith(outcomeIn),
    ],
  },
  states: {
    ticking: {
      entry: startClock,
      exit: stopClock,
      always: [
        { guard: ({ context }) => context.unplaced === true, target: "unplaced" },
        { guard: "held", target: "held" },
      ],
      after: { timeout: stopWith(({ limits }) => endings.timedOut(limits.timeout)) },
      initial: "watching",
      states: {
        // Chunks bypass the charts, so the timer cannot be reset by each. It asks how long the silence has been.
        watching: { after: { stallTimeout: "measuring" } },
        measuring: {
          entry: order("measureQuiet"),
          on: {
            quiet: [
              {
                guard: ({ context }) => context.descendants > 0 || context.holds > 0,
                target: "watching",
                actions: assign({ quietFor: 0 }),
              },
              {
                guard: ({ context, event }) => event.quietFor >= context.limits.stallTimeout,
                ...stopWith(({ limits }) => endings.stalled(limits.stallTimeout)),
              },
              { target: "watching", actions: assign({ quietFor: ({ event }) => event.quietFor }) },
            ],
          },
        },
      },
    },
    // To its callers the job is still queued, and no clock runs.
    unplaced: { always: { guard: ({ context }) => !context.unplaced, target: "ticking" } },
    held: { always: { guard: not("held"), target: "ticking" } },
  },
});
