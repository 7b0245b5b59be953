import { assign, not } from "xstate";
import type { JobContext, JobEvent } from "../domain/job-contract.ts";
import * as endings from "../domain/job-endings.ts";
import type { Outcome } from "../domain/outcome.ts";
import { chart, delegate, hasSpentAll, order, overBudget, runsOwnWork, startClock, stopClock } from "./setup.ts";

const outcomeIn = (_: JobContext, event: JobEvent): Outcome => (event as { outcome: Outcome }).outcome;

/**
 * The turn's outcome is on record and stands. Where that would pass for the whole job's, a report that never runs has
 * the last word instead.
 */
export function abandonFor(reason: (context: JobContext, event: JobEvent) => Outcome, { failsLate = false } = {}) {
  const actions = chart.enqueueActions(({ context, event, enqueue }) => {
    const outcome = reason(context, event);
    enqueue.assign({ abandonedFor: outcome });
    if (failsLate || context.ownWork === "tasks") {
      enqueue.assign({ descendants: context.descendants + 1 });
      enqueue({ type: "command", params: { type: "failLate", outcome } });
    }
    const force = runsOwnWork(context) || (event.type === "stop" && event.force);
    enqueue({ type: "command", params: { type: "releaseChild", force } });
  });
  return { target: "#job.abandoning", actions };
}

const reports = chart.createStateConfig({
  initial: "waiting",
  states: {
    waiting: {
      always: { guard: ({ context }) => context.uncollected.length > 0 && !hasSpentAll(context), target: "owing" },
    },
    owing: {
      entry: order("requestReport"),
      always: { guard: ({ context }) => context.uncollected.length === 0 || hasSpentAll(context), target: "waiting" },
      on: {
        conversationFree: {
          actions: [
            { type: "command", params: ({ context }) => ({ type: "report", results: context.uncollected }) },
            assign({ uncollected: [], descendants: ({ context }) => context.descendants + 1 }),
          ],
        },
      },
    },
  },
});

/** What the agent does by itself runs on the job's own clock, and the turns that it takes are the job's reports. */
const ownWork = chart.createStateConfig({
  initial: "none",
  states: {
    none: { always: { guard: ({ context }) => context.ownWork !== "none", target: "ticking" } },
    ticking: {
      entry: startClock,
      exit: stopClock,
      initial: "choosing",
      always: [
        { guard: ({ context }) => context.ownWork === "none", target: "none" },
        { guard: "held", target: "held" },
      ],
      after: { timeout: { guard: "runsOwnWork", ...abandonFor(({ limits }) => endings.timedOut(limits.timeout)) } },
      // Entering afresh sets the timer again, which may have fired while nothing ran.
      on: { ownWork: { target: "ticking", reenter: true, actions: "noteOwnWork" } },
      states: {
        choosing: {
          always: [
            { guard: ({ context }) => context.ownWork === "turn", target: "inTurn" },
            { guard: ({ context }) => context.ownWork === "mayWake", target: "awaitingWake" },
            { target: "awaitingEnd" },
          ],
        },
        awaitingEnd: {
          entry: order("tellOfOwnWork"),
          after: {
            backgroundWait: {
              actions: [order("leaveOwnWork"), order("withdrawApprovals"), assign({ ownWork: "none" })],
            },
          },
        },
        awaitingWake: { after: { wake: { actions: assign({ ownWork: "none" }) } } },
        inTurn: {
          entry: chart.enqueueActions(({ context, enqueue }) => {
            if (context.followsOwnTurn) return;
            enqueue.assign({ followsOwnTurn: true, descendants: context.descendants + 1 });
            enqueue(order("followOwnTurn"));
          }),
        },
      },
    },
    held: { always: { guard: not("held"), target: "none" } },
  },
});

/** The turn has completed, and the job waits for all that the turn set in motion. */
export const settling = chart.createStateConfig({
  initial: "awake",
  always: [
    {
      guard: ({ context }) => context.lostWork !== null,
      ...abandonFor(({ lostWork }) => lostWork!, { failsLate: true }),
    },
    { guard: "nothingOpen", target: "settled" },
    {
      guard: ({ context }) =>
        hasSpentAll(context) &&
        !context.lastRequest &&
        (context.descendants > 0 || context.uncollected.length > 0 || runsOwnWork(context)),
      ...abandonFor(overBudget, { failsLate: true }),
    },
  ],
  on: { stop: abandonFor(outcomeIn) },
  states: {
    awake: {
      type: "parallel",
      on: {
        ...delegate,
        shutdown: [{ guard: "runsOwnWork", ...abandonFor(() => endings.INTERRUPTED) }, { target: "suspended" }],
      },
      states: { reports, ownWork },
    },
    // A report needs an environment. None is stored, so after a restart it waits for a caller to bring one.
    dormant: { tags: "asleep", on: { wake: "awake", shutdown: "suspended" } },
    // The next supervisor sends the report.
    suspended: { tags: "asleep" },
  },
});
