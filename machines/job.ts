import { assign, not } from "xstate";
import { FURTHER_TURNS, type FurtherTurn } from "./domain/further-turns.ts";
import type { JobContext, JobEvent } from "./domain/job-contract.ts";
import * as endings from "./domain/job-endings.ts";
import type { JobStatus, Outcome } from "./domain/outcome.ts";
import { abandonFor, settling } from "./job-parts/settling.ts";
import {
  chart,
  delegate,
  hasSpentAll,
  order,
  overBudget,
  runsOwnWork,
  startClock,
  stopClock,
} from "./job-parts/setup.ts";

/** Ends the turn for a reason of our own. The job ends when its child has let go. */
function stopWith(reason: (context: JobContext, event: JobEvent) => Outcome) {
  const actions = chart.enqueueActions(({ context, event, enqueue }) => {
    enqueue.assign({ outcome: reason(context, event) });
    const force = runsOwnWork(context) || (event.type === "stop" && event.force);
    enqueue({ type: "command", params: { type: "abortTurn", force } });
  });
  return { target: "#job.stopping", actions };
}

const stoppable = {
  stop: stopWith((_, event) => (event as Extract<JobEvent, { type: "stop" }>).outcome),
  shutdown: stopWith(() => endings.INTERRUPTED),
};

const stopDescendants = chart.enqueueActions(({ context, enqueue }) => {
  // A job that never had its turn has started nothing, and must not disturb the job that has.
  if (!context.cut && context.started) enqueue(order("stopDescendants"));
  enqueue.assign({ cut: true });
});

const stopOwnWork = chart.enqueueActions(({ context, enqueue }) => {
  if (runsOwnWork(context)) enqueue({ type: "command", params: { type: "releaseChild", force: true } });
});

const begin = chart.enqueueActions(({ context, enqueue }) => {
  enqueue.assign({ started: context.started || !context.unplaced });
  enqueue(order("announce"));
});

const countHolds = (change: 1 | -1) =>
  chart.assign(({ context, event }) => ({
    holds: context.holds + change,
    asking: context.asking + ("asking" in event && event.asking ? change : 0),
  }));

const turnsTaken = ({ furtherTurns }: JobContext, { reason }: FurtherTurn): number => furtherTurns[reason] ?? 0;

/** Some agents end their turn at a denial. With a note to bring, that is not the end of the job. */
function isReviewed({ needsReview, owesNote }: JobContext, { status, error }: Outcome): boolean {
  return status === "completed" ? needsReview === true || owesNote : owesNote && error?.code === "approval.denied";
}

const noteSpending = chart.enqueueActions(({ context, event, enqueue }) => {
  if (event.type !== "spent") return;
  const spent = context.spent + event.nanos;
  enqueue.assign({ spent, lastRequest: context.lastRequest && event.mayBeLast === true });
  if (!event.mayBeLast || hasSpentAll(context) || !hasSpentAll({ ...context, spent })) return;
  enqueue.assign({ lastRequest: true });
  enqueue.raise({ type: "notLastRequest", at: 0 }, { delay: "lastRequest", id: "lastRequest" });
});

const noteWorkWhileHeld = chart.enqueueActions(({ enqueue }) => {
  enqueue.assign({ worksOn: true });
  enqueue.raise({ type: "waitsAgain", at: 0 }, { delay: "workWhileHeld", id: "workWhileHeld" });
});

/** The `status` that callers see. A new phase of the chart brings no new value. */
export function statusOf({ ended, outcome, asking, started }: JobContext): JobStatus {
  if (ended && outcome) return outcome.status;
  return asking > 0 ? "awaiting_approval" : started ? "running" : "queued";
}

/** A prompt's turn, any further turns that its review calls for, and then the wait for all that they set in motion. */
export const jobMachine = chart.createMachine({
  id: "job",
  context: ({ input }) => ({
    outcome: null,
    abandonedFor: null,
    lostWork: null,
    descendants: 0,
    uncollected: [],
    spent: 0,
    started: false,
    ended: false,
    cut: false,
    cancelRequested: false,
    lastRequest: false,
    worksOn: false,
    ownWork: "none",
    followsOwnTurn: false,
    owesNote: false,
    furtherTurns: {},
    holds: 0,
    asking: 0,
    quietFor: 0,
    tickingSince: 0,
    // XState's `transition` calls this again without input, and pays dearly for a throw.
    remaining: input?.limits.timeout,
    ...input,
    ...input?.restored,
  }),
  initial: "admitted",
  on: {
    hold: { actions: countHolds(1) },
    release: { actions: countHolds(-1) },
    cancelRequested: { actions: assign({ cancelRequested: true }) },
    // Also while the job rejoins or stops: a worker may have begun it before our cancel arrived.
    placed: { actions: assign({ unplaced: false, started: true }) },
    spent: { actions: noteSpending },
    notLastRequest: { actions: assign({ lastRequest: false }) },
    worksOn: { guard: "held", actions: noteWorkWhileHeld },
    waitsAgain: { actions: assign({ worksOn: false }) },
    ownWork: { actions: "noteOwnWork" },
    ownWorkLost: { actions: ["noteOwnWork", assign({ lostWork: ({ event }) => event.outcome })] },
    delegate: { actions: { type: "command", params: { type: "refuse", failure: endings.NOT_AT_WORK } } },
    descendantSettled: {
      actions: assign(({ context, event }) => ({
        descendants: context.descendants - 1,
        uncollected: event.result === null ? context.uncollected : [...context.uncollected, event.result],
      })),
    },
    collected: {
      actions: assign({ uncollected: ({ context, event }) => context.uncollected.filter((id) => id !== event.result) }),
    },
  },
  states: {
    admitted: {
      always: [
        {
          guard: ({ context }) => context.endsAtOnce !== undefined,
          target: "ended",
          actions: assign({ outcome: ({ context }) => context.endsAtOnce! }),
        },
        { guard: ({ context }) => context.rejoins === true, target: "rejoining" },
        { guard: ({ context }) => !context.restored && context.needsConsent, target: "awaitingConsent" },
        { guard: ({ context }) => !context.restored, target: "queued" },
        {
          guard: ({ context }) => context.outcome === null,
          target: "ended",
          actions: assign({ outcome: endings.INTERRUPTED }),
        },
        { guard: ({ context }) => context.cut, target: "abandoning" },
        { guard: "runsOwnWork", ...abandonFor(() => endings.INTERRUPTED) },
        { target: "settling.dormant" },
      ],
    },
    awaitingConsent: {
      entry: order("askConsent"),
      on: {
        ...stoppable,
        consent: [
          { guard: ({ event }) => event.given, target: "queued" },
          { target: "ended", actions: assign({ outcome: ({ event }) => endings.launchDenied(event.reason) }) },
        ],
      },
    },
    queued: {
      entry: order("enqueue"),
      on: {
        ...stoppable,
        begin: { target: "running", actions: begin },
        turnEnded: { target: "ended", actions: assign({ outcome: ({ event }) => event.outcome }) },
      },
    },
    // The work is under way elsewhere. A stop waits until there is a turn to carry it there.
    rejoining: {
      entry: order("enqueue"),
      on: {
        stop: { actions: assign({ outcome: ({ context, event }) => context.outcome ?? event.outcome }) },
        rejoined: [
          { guard: ({ context }) => context.outcome !== null, ...stopWith(({ outcome }) => outcome!) },
          { target: "running", actions: begin },
        ],
        turnEnded: { target: "ended", actions: assign({ outcome: ({ event }) => event.outcome }) },
      },
    },
    running: {
      initial: "ticking",
      always: { guard: "overBudget", ...stopWith(overBudget) },
      on: {
        stop: stoppable.stop,
        shutdown: { guard: ({ context }) => !context.outlivesSupervisor, ...stoppable.shutdown },
        ...delegate,
        noteOwed: { actions: assign({ owesNote: true }) },
        turnEnded: [
          {
            guard: ({ context, event }) => isReviewed(context, event.outcome),
            target: "reviewing",
            actions: assign({ outcome: ({ event }) => event.outcome, owesNote: false }),
          },
          { target: "ended", actions: assign({ outcome: ({ event }) => event.outcome }) },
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
    },
    // The agent is idle, and no clock runs: a review brings its own deadline.
    reviewing: {
      entry: order("review"),
      exit: { type: "command", params: { type: "interrupt", task: "review" } },
      always: {
        // The check costs nothing, so a reply that is complete still gets it, unless others are spending.
        guard: ({ context }) => hasSpentAll(context) && !context.lastRequest && context.descendants > 0,
        target: "ended",
        actions: [
          assign({ outcome: ({ context }) => overBudget(context) }),
          { type: "command", params: { type: "releaseChild", force: false } },
        ],
      },
      on: {
        ...delegate,
        accepted: {
          target: "ended",
          actions: chart.enqueueActions(({ event, enqueue }) => {
            if (event.type === "accepted" && event.output)
              enqueue({ type: "command", params: { type: "keepOutput", output: event.output } });
          }),
        },
        rejected: [
          {
            guard: ({ context }) => hasSpentAll(context),
            target: "ended",
            actions: assign({ outcome: ({ context }) => overBudget(context) }),
          },
          {
            guard: ({ context, event: { further } }) => turnsTaken(context, further) < FURTHER_TURNS[further.reason],
            target: "running",
            actions: [
              assign(({ context, event: { further } }) => ({
                outcome: null,
                furtherTurns: { ...context.furtherTurns, [further.reason]: turnsTaken(context, further) + 1 },
              })),
              { type: "command", params: ({ event }) => ({ type: "takeFurtherTurn", further: event.further }) },
            ],
          },
          { target: "ended", actions: assign({ outcome: ({ event }) => event.further.otherwise }) },
        ],
        stop: {
          target: "ended",
          actions: [
            assign({ outcome: ({ event }) => event.outcome }),
            { type: "command", params: ({ event }) => ({ type: "releaseChild", force: event.force }) },
          ],
        },
        shutdown: { target: "ended", actions: assign({ outcome: endings.INTERRUPTED }) },
      },
    },
    stopping: {
      entry: [order("withdrawApprovals"), stopDescendants],
      on: {
        turnEnded: "ended",
        ownWork: { actions: ["noteOwnWork", stopOwnWork] },
        stop: {
          guard: ({ event }) => event.force,
          actions: { type: "command", params: { type: "abortTurn", force: true } },
        },
      },
    },
    ended: {
      entry: [
        assign({ ended: true }),
        order("withdrawApprovals"),
        { type: "command", params: ({ context }) => ({ type: "end", outcome: context.outcome! }) },
        order("leaveConversation"),
      ],
      always: [
        { guard: ({ context }) => context.outcome!.status === "completed", target: "settling" },
        { target: "abandoning" },
      ],
    },
    settling,
    // Results that arrive here are stored and never reported: a stopped parent is not woken.
    abandoning: {
      entry: [order("withdrawApprovals"), stopDescendants, stopOwnWork],
      always: { guard: ({ context }) => context.descendants === 0, target: "settled" },
      on: {
        ownWork: { actions: ["noteOwnWork", stopOwnWork] },
        stop: {
          guard: ({ event }) => event.force,
          actions: { type: "command", params: { type: "releaseChild", force: true } },
        },
      },
    },
    settled: { type: "final", entry: [order("withdrawApprovals"), order("settle")] },
  },
});
