// A job whose turn has met its agent's usage limit. It waits for the limit's end, or hands the work to another agent.
import { assign } from "xstate";
import type { JobContext, JobEvent } from "../domain/job-contract.ts";
import * as endings from "../domain/job-endings.ts";
import { LIMIT_BACKOFF, LOOK_AT_DATE } from "../domain/usage-limit.ts";
import { chart, hasSpentAll, interrupt, order, overBudget, runsOwnWork } from "./setup.ts";
import { abandonFor, endWith, finishIf, outcomeIn, stopBetweenTurns } from "./stopping.ts";

type Args = { readonly context: JobContext; readonly event: JobEvent };

const resetsIn = ({ event }: Args): number => (event.type === "limitMeasured" ? event.resetsIn : 0);
const backoff = ({ context }: Args): number => LIMIT_BACKOFF[context.furtherTurns.limit ?? 0] ?? LIMIT_BACKOFF.at(-1)!;
const waitAhead = (args: Args): number => resetsIn(args) || backoff(args);

const giveUpIfTooLong = {
  guard: (args: Args) => args.context.waitedAtLimits + waitAhead(args) > args.context.limits.maxTimeout,
  target: "#job.ended",
  actions: order("tellOfLongLimit"),
};

const beginStretch = chart.assign((args) => {
  const limitWait = Math.min(resetsIn(args), LOOK_AT_DATE) || backoff(args);
  return { limitWait, waitedAtLimits: args.context.waitedAtLimits + limitWait };
});

const tellOfWait = chart.enqueueActions((args) =>
  args.enqueue({ type: "command", params: { type: "tellOfLimitWait", millis: waitAhead(args) } }),
);

/** The process is of no use meanwhile, unless it runs something. */
const freeChild = chart.enqueueActions(({ context, enqueue }) => {
  if (!runsOwnWork(context)) enqueue({ type: "command", params: { type: "releaseChild", force: false } });
});

/** No clock runs, in the job or above it. The inspection then asks for the further turn. */
const waiting = chart.createStateConfig({
  entry: [order("holdAbove"), order("measureLimit")],
  exit: order("releaseAbove"),
  initial: "choosing",
  states: {
    choosing: {
      on: {
        limitMeasured: [
          giveUpIfTooLong,
          { guard: (args) => resetsIn(args) > 0, target: "untilReset", actions: tellOfWait },
          { target: "backingOff", actions: tellOfWait },
        ],
      },
    },
    untilReset: {
      entry: beginStretch,
      after: { limitWait: { actions: order("measureLimit") } },
      on: {
        limitMeasured: [
          { guard: (args) => resetsIn(args) === 0, target: "#job.inspecting" },
          giveUpIfTooLong,
          { target: "untilReset", reenter: true },
        ],
      },
    },
    backingOff: { entry: beginStretch, after: { limitWait: "#job.inspecting" } },
  },
});

/** The successor is told of what the job has delegated, so that must have ended. */
const handingOver = chart.createStateConfig({
  initial: "awaitingDescendants",
  states: {
    awaitingDescendants: { always: { guard: ({ context }) => context.descendants === 0, target: "starting" } },
    starting: {
      entry: order("handOver"),
      exit: interrupt("handOver"),
      on: {
        delegate: {
          guard: ({ event }) => event.as === "successor",
          target: "#job.ended",
          actions: [
            order("leaveOwnWork"),
            assign({ handedOver: true, descendants: 1, uncollected: [], verdictOwed: false, ownWork: "none" }),
          ],
        },
        notHandedOver: "#job.ended",
      },
    },
  },
});

export const limited = chart.createStateConfig({
  entry: [order("withdrawApprovals"), freeChild],
  initial: "choosing",
  always: [
    { guard: ({ context }) => hasSpentAll(context), ...endWith(overBudget) },
    { guard: ({ context }) => context.lostWork !== null, ...endWith(({ lostWork }) => lostWork!) },
  ],
  on: { stop: stopBetweenTurns, shutdown: endWith(() => endings.INTERRUPTED) },
  states: {
    choosing: {
      always: [{ guard: ({ context }) => context.onLimit === "wait", target: "waiting" }, { target: "handingOver" }],
    },
    waiting,
    handingOver,
  },
});

/** The job's own turn has failed, but its stop and its budget still reach the successor. */
export const handedOver = chart.createStateConfig({
  always: [...finishIf(({ descendants }) => descendants === 0), { guard: "overBudget", ...abandonFor(overBudget) }],
  on: { stop: abandonFor(outcomeIn, { failsLate: false }) },
});
