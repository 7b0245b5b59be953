import { assign, not } from "xstate";
import * as endings from "../domain/job-endings.ts";
import {
  chart,
  delegate,
  failsForDenial,
  hasNothingOpen,
  hasSpentAll,
  order,
  overBudget,
  runsOwnWork,
  startClock,
  stopClock,
} from "./setup.ts";
import { abandonFor, finishIf, outcomeIn } from "./stopping.ts";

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
      ...abandonFor(({ lostWork }) => lostWork!),
    },
    { guard: ({ context }) => failsForDenial(context), ...abandonFor(({ deniedUnasked }) => deniedUnasked!) },
    ...finishIf((context) => hasNothingOpen(context) && !context.verdictOwed),
    {
      guard: ({ context }) =>
        hasSpentAll(context) &&
        !context.lastRequest &&
        (context.descendants > 0 || context.uncollected.length > 0 || runsOwnWork(context)),
      ...abandonFor(overBudget),
    },
  ],
  on: { stop: abandonFor(outcomeIn) },
  states: {
    awake: {
      type: "parallel",
      always: { guard: "verdictDue", target: "#job.awaitingVerdict" },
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
