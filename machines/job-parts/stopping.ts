import type { JobContext, JobEvent } from "../domain/job-contract.ts";
import * as endings from "../domain/job-endings.ts";
import type { Outcome } from "../domain/outcome.ts";
import { chart, order, runsOwnWork } from "./setup.ts";

type Reason = (context: JobContext, event: JobEvent) => Outcome;

export const outcomeIn: Reason = (_, event) => (event as { outcome: Outcome }).outcome;
const isForced = (context: JobContext, event: JobEvent): boolean =>
  runsOwnWork(context) || (event.type === "stop" && event.force);

/** For a job whose agent is not in its turn. */
export function endWith(reason: Reason) {
  return { target: "#job.ended", actions: chart.assign({ outcome: ({ context, event }) => reason(context, event) }) };
}

/** Ends the turn for a reason of our own. The job ends when its child has let go. */
export function stopWith(reason: Reason) {
  const actions = chart.enqueueActions(({ context, event, enqueue }) => {
    enqueue.assign({ outcome: reason(context, event) });
    enqueue({ type: "command", params: { type: "abortTurn", force: isForced(context, event) } });
  });
  return { target: "#job.stopping", actions };
}

export const stoppable = { stop: stopWith(outcomeIn), shutdown: stopWith(() => endings.INTERRUPTED) };

/** For a job that has had a turn, and whose agent is idle. */
export const stopBetweenTurns = {
  target: "#job.ended",
  actions: chart.enqueueActions(({ context, event, enqueue }) => {
    enqueue.assign({ outcome: outcomeIn(context, event) });
    enqueue({ type: "command", params: { type: "releaseChild", force: event.type === "stop" && event.force } });
  }),
};

/** Ends a set-up or a verdict. The job ends when no process of that command is left. */
export function killCommandFor(reason: Reason) {
  const actions = chart.enqueueActions(({ context, event, enqueue }) => {
    if (context.ended) return enqueue(abandonFor(reason).actions);
    enqueue.assign({ outcome: reason(context, event) });
    if (context.started)
      enqueue({ type: "command", params: { type: "releaseChild", force: isForced(context, event) } });
  });
  return { target: "#job.killingCommand", actions };
}

export const commandStoppable = {
  stop: killCommandFor(outcomeIn),
  shutdown: killCommandFor(() => endings.INTERRUPTED),
};

/** The turn's outcome is on record and stands, so a report that never runs has the last word. */
export function abandonFor(reason: Reason, { failsLate = true } = {}) {
  const actions = chart.enqueueActions(({ context, event, enqueue }) => {
    const outcome = reason(context, event);
    enqueue.assign({ abandonedFor: outcome });
    if (failsLate) {
      enqueue.assign({ descendants: context.descendants + 1 });
      enqueue({ type: "command", params: { type: "failLate", outcome } });
    }
    enqueue({ type: "command", params: { type: "releaseChild", force: isForced(context, event) } });
  });
  return { target: "#job.abandoning", actions };
}

const stopDescendants = chart.enqueueActions(({ context, enqueue }) => {
  // A job that never had its turn has started nothing, and must not disturb the job that has.
  if (!context.cut && context.started) enqueue(order("stopDescendants"));
  enqueue.assign({ cut: true });
});

const stopOwnWork = chart.enqueueActions(({ context, enqueue }) => {
  if (runsOwnWork(context)) enqueue({ type: "command", params: { type: "releaseChild", force: true } });
});

export const stopping = chart.createStateConfig({
  entry: [order("withdrawApprovals"), stopDescendants],
  on: {
    turnEnded: "ended",
    // The stop overtook the job's turn, which no child has been given.
    prepare: "ended",
    ownWork: { actions: ["noteOwnWork", stopOwnWork] },
    stop: {
      guard: ({ event }) => event.force,
      actions: { type: "command", params: { type: "abortTurn", force: true } },
    },
  },
});

export const killingCommand = chart.createStateConfig({
  tags: "finishing",
  entry: chart.enqueueActions(({ context, enqueue }) => {
    enqueue(order(context.started ? "stopVerdict" : "awaitInterruptions"));
    enqueue(order("withdrawApprovals"));
    enqueue(stopDescendants);
  }),
  on: {
    interrupted: [{ guard: ({ context }) => context.ended, target: "abandoning" }, { target: "ended" }],
  },
});

const applies = ({ context }: { context: JobContext }): boolean => context.applies === true;

export const afterRecord = [{ guard: applies, target: "#job.applying" }, { target: "#job.settled" }];

/** Once nothing is left of the job's work, its record is closed, and then it settles. */
export function finishIf(isOver: (context: JobContext) => boolean) {
  const guard = (recordOpen: boolean) => (args: { context: JobContext }) =>
    args.context.recordOpen === recordOpen && isOver(args.context);
  return [
    { guard: guard(true), target: "#job.recording" },
    { guard: (args: { context: JobContext }) => guard(false)(args) && applies(args), target: "#job.applying" },
    { guard: guard(false), target: "#job.settled" },
  ];
}

/** Results that arrive here are stored and never reported: a stopped parent is not woken. */
export const abandoning = chart.createStateConfig({
  entry: [order("withdrawApprovals"), stopDescendants, stopOwnWork],
  always: finishIf(({ descendants }) => descendants === 0),
  on: {
    ownWork: { actions: ["noteOwnWork", stopOwnWork] },
    stop: {
      guard: ({ event }) => event.force,
      actions: { type: "command", params: { type: "releaseChild", force: true } },
    },
  },
});
