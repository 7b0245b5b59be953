import { assign } from "xstate";
import { FURTHER_TURNS, type FurtherTurn } from "../domain/further-turns.ts";
import type { JobContext, JobEvent } from "../domain/job-contract.ts";
import * as endings from "../domain/job-endings.ts";
import { chart, delegate, hasNothingOpen, hasSpentAll, interrupt, order, overBudget, runsOwnWork } from "./setup.ts";
import { abandonFor, commandStoppable, endWith, killCommandFor, stopBetweenTurns } from "./stopping.ts";

const furtherIn = (event: JobEvent): FurtherTurn => (event as { further: FurtherTurn }).further;

function mayGoOn(context: JobContext, event: JobEvent): boolean {
  const { reason, futile } = furtherIn(event);
  return !futile && !hasSpentAll(context) && (context.furtherTurns[reason] ?? 0) < FURTHER_TURNS[reason];
}

/** An inspection or a check costs nothing, so work that is complete still gets it, unless an agent goes on spending. */
const spendsOverBudget = (context: JobContext): boolean =>
  hasSpentAll(context) && !context.lastRequest && (context.descendants > 0 || runsOwnWork(context));

const whyNot = (context: JobContext, event: JobEvent) =>
  hasSpentAll(context) ? overBudget(context) : furtherIn(event).otherwise;

/** A job that has ended takes a further turn as a report. */
const takeFurtherTurn = chart.enqueueActions(({ context, event, enqueue }) => {
  const further = furtherIn(event);
  const furtherTurns = { ...context.furtherTurns, [further.reason]: (context.furtherTurns[further.reason] ?? 0) + 1 };
  const remaining = context.remaining - ((event.type === "rejected" && event.took) || 0);
  enqueue.assign({
    furtherTurns,
    remaining,
    ...(context.ended ? { descendants: context.descendants + 1 } : { outcome: null }),
  });
  enqueue({ type: "command", params: { type: context.ended ? "reportVerdict" : "takeFurtherTurn", further } });
});

const rejected = chart.createStateConfig({
  on: {
    rejected: [
      { guard: ({ context, event }) => mayGoOn(context, event), target: "running", actions: takeFurtherTurn },
      endWith(whyNot),
    ],
  },
}).on.rejected;

const keepOutput = chart.enqueueActions(({ event, enqueue }) => {
  if (event.type === "accepted" && event.output)
    enqueue({ type: "command", params: { type: "keepOutput", output: event.output } });
});

/** The agent is idle, and no clock runs: an inspection brings its own deadline. */
export const inspecting = chart.createStateConfig({
  entry: [order("withdrawApprovals"), order("inspectTurn")],
  exit: interrupt("inspectTurn"),
  always: {
    guard: ({ context }) => spendsOverBudget(context),
    target: "ended",
    actions: [
      assign({ outcome: ({ context }) => overBudget(context) }),
      { type: "command", params: { type: "releaseChild", force: false } },
    ],
  },
  on: {
    ...delegate,
    accepted: [
      {
        guard: ({ context }) =>
          context.outcome!.status === "completed" && context.verdictOwed && hasNothingOpen(context),
        target: "awaitingVerdict",
        actions: keepOutput,
      },
      { target: "ended", actions: keepOutput },
    ],
    rejected,
    stop: stopBetweenTurns,
    shutdown: endWith(() => endings.INTERRUPTED),
  },
});

/**
 * A verdict is sought once nothing that the job set in motion can change the files. So a job that has left work in the
 * background comes here only after it has ended.
 */
export const awaitingVerdict = chart.createStateConfig({
  entry: [order("withdrawApprovals"), order("seekVerdict")],
  always: { guard: ({ context }) => spendsOverBudget(context), ...killCommandFor(overBudget) },
  on: {
    ...commandStoppable,
    delegate: [
      {
        guard: ({ event }) => event.as !== "reviewer",
        actions: { type: "command", params: { type: "refuse", failure: endings.NOT_AT_WORK } },
      },
      ...delegate.delegate,
    ],
    accepted: [
      { guard: ({ context }) => context.ended, target: "settling", actions: assign({ verdictOwed: false }) },
      { target: "ended", actions: assign({ verdictOwed: false }) },
    ],
    rejected: [
      {
        guard: ({ context, event }) => context.ended && mayGoOn(context, event),
        target: "settling",
        actions: takeFurtherTurn,
      },
      { guard: ({ context }) => context.ended, ...abandonFor(whyNot) },
      ...rejected,
    ],
  },
});
