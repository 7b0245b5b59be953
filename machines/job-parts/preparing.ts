import { assign } from "xstate";
import * as endings from "../domain/job-endings.ts";
import { chart, interrupt, order } from "./setup.ts";
import { commandStoppable, endWith, killCommandFor, outcomeIn, stoppable } from "./stopping.ts";

export const begin = chart.enqueueActions(({ context, enqueue }) => {
  enqueue.assign({ started: context.started || !context.unplaced });
  enqueue(order("announce"));
});

export const awaitsChild = {
  ...stoppable,
  begin: { target: "#job.running", actions: begin },
  turnEnded: endWith(outcomeIn),
};

/** The job has its conversation's turn. Its agent is not prompted before its directory is ready and on record. */
export const preparing = chart.createStateConfig({
  initial: "openingRecord",
  states: {
    // A set-up has the job's timeout to itself, and takes nothing from the turn's.
    settingUp: {
      entry: order("setUp"),
      exit: interrupt("setUp"),
      after: { setUpTimeout: killCommandFor(({ limits }) => endings.setUpTimedOut(limits.timeout)) },
      on: {
        ...commandStoppable,
        setUpEnded: [
          {
            guard: ({ event }) => event.failure !== undefined,
            target: "#job.ended",
            actions: assign({ outcome: ({ event }) => event.failure! }),
          },
          { target: "openingRecord" },
        ],
      },
    },
    openingRecord: {
      entry: order("openRecord"),
      exit: interrupt("openRecord"),
      after: { recordingLimit: { target: "ready", actions: order("giveUpRecord") } },
      on: {
        stop: endWith(outcomeIn),
        shutdown: endWith(() => endings.INTERRUPTED),
        recordOpened: { target: "ready", actions: assign({ recordOpen: ({ event }) => event.open }) },
      },
    },
    ready: {
      entry: chart.enqueueActions(({ context, enqueue }) => context.onlyVerdict || enqueue(order("takeChild"))),
      always: {
        guard: ({ context }) => context.onlyVerdict === true,
        target: "#job.awaitingVerdict",
        actions: [begin, assign({ outcome: { status: "completed" } })],
      },
      on: awaitsChild,
    },
  },
});
