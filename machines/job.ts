import { assign, setup } from "xstate";
import { commandOf, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";
import { FURTHER_TURNS, type FurtherTurn } from "./domain/further-turns.ts";
import type { JobCommand, JobContext, JobEvent, JobInput } from "./domain/job-contract.ts";
import * as endings from "./domain/job-endings.ts";
import type { JobStatus, Outcome } from "./domain/outcome.ts";

const chart = setup({
  types: {} as { context: JobContext; input: JobInput; events: Stamped<JobEvent>; tags: "asleep" },
  actions: { command: commandOf<JobCommand>() },
  guards: {
    overBudget: ({ context }) => context.budget !== null && context.spent > context.budget,
    nothingOpen: ({ context }) => context.descendants === 0 && context.uncollected.length === 0,
  },
  delays: {
    timeout: ({ context }) => context.remaining,
    stallTimeout: ({ context }) => context.limits.stallTimeout - context.quietFor,
  },
});

const order = <Type extends JobCommand["type"]>(type: Type) => ({ type: "command", params: { type } }) as const;

/** Ends the turn for a reason of our own. The job ends when its child has let go. */
function stopWith(reason: (context: JobContext, event: JobEvent) => Outcome) {
  const actions = chart.enqueueActions(({ context, event, enqueue }) => {
    enqueue.assign({ outcome: reason(context, event) });
    enqueue({ type: "command", params: { type: "abortTurn", force: event.type === "stop" && event.force } });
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

function limitOnDelegating({ depth, limits }: JobContext, event: JobEvent): Failure | undefined {
  if (depth >= limits.maxDepth) return endings.tooDeep(limits.maxDepth);
  const full = event.type === "delegate" && event.jobsInTree >= limits.maxJobsPerTree;
  return full ? endings.tooManyJobs(limits.maxJobsPerTree) : undefined;
}

const delegate = chart.createStateConfig({
  on: {
    delegate: [
      {
        guard: ({ context, event }) => limitOnDelegating(context, event) !== undefined,
        actions: {
          type: "command",
          params: ({ context, event }) => ({ type: "refuse", failure: limitOnDelegating(context, event)! }),
        },
      },
      { actions: assign({ descendants: ({ context }) => context.descendants + 1 }) },
    ],
  },
}).on;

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
    descendants: 0,
    uncollected: [],
    spent: 0,
    started: false,
    ended: false,
    cut: false,
    cancelRequested: false,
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
    spent: { actions: assign({ spent: ({ context, event }) => context.spent + event.nanos }) },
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
        { target: "settling.dormant" },
      ],
    },
    awaitingConsent: {
      entry: order("askConsent"),
      on: {
        ...stoppable,
        consent: [
          { guard: ({ event }) => event.given, target: "queued" },
          { target: "ended", actions: assign({ outcome: endings.LAUNCH_DENIED }) },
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
      always: { guard: "overBudget", ...stopWith(({ spent, budget }) => endings.overBudget(spent, budget!)) },
      on: {
        stop: stoppable.stop,
        shutdown: { guard: ({ context }) => !context.outlivesSupervisor, ...stoppable.shutdown },
        ...delegate,
        turnEnded: [
          {
            guard: ({ context, event }) => context.needsReview === true && event.outcome.status === "completed",
            target: "reviewing",
            actions: assign({ outcome: ({ event }) => event.outcome }),
          },
          { target: "ended", actions: assign({ outcome: ({ event }) => event.outcome }) },
        ],
      },
      states: {
        ticking: {
          entry: assign({ tickingSince: ({ event }) => event.at, quietFor: 0 }),
          exit: assign({ remaining: ({ context, event }) => context.remaining - (event.at - context.tickingSince) }),
          always: [
            { guard: ({ context }) => context.unplaced === true, target: "unplaced" },
            { guard: ({ context }) => context.holds > 0, target: "held" },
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
                    guard: ({ context }) => context.descendants > 0,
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
        held: { always: { guard: ({ context }) => context.holds === 0, target: "ticking" } },
      },
    },
    // The agent is idle, and no clock runs: a review brings its own deadline.
    reviewing: {
      entry: order("review"),
      exit: { type: "command", params: { type: "interrupt", task: "review" } },
      always: {
        guard: "overBudget",
        target: "ended",
        actions: [
          assign({ outcome: ({ context }) => endings.overBudget(context.spent, context.budget!) }),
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
    settling: {
      initial: "awake",
      always: [
        {
          guard: "overBudget",
          target: "abandoning",
          // The turn's outcome is on record and stands. A report that never runs has the last word instead.
          actions: [
            assign({
              abandonedFor: ({ context }) => endings.overBudget(context.spent, context.budget!),
              descendants: ({ context }) => context.descendants + 1,
            }),
            { type: "command", params: ({ context }) => ({ type: "failLate", outcome: context.abandonedFor! }) },
            { type: "command", params: { type: "releaseChild", force: false } },
          ],
        },
        { guard: "nothingOpen", target: "settled" },
      ],
      on: {
        stop: {
          target: "abandoning",
          actions: [
            assign({ abandonedFor: ({ event }) => event.outcome }),
            { type: "command", params: ({ event }) => ({ type: "releaseChild", force: event.force }) },
          ],
        },
      },
      states: {
        awake: {
          initial: "waiting",
          on: { ...delegate, shutdown: "suspended" },
          states: {
            waiting: { always: { guard: ({ context }) => context.uncollected.length > 0, target: "owing" } },
            owing: {
              entry: order("requestReport"),
              always: { guard: ({ context }) => context.uncollected.length === 0, target: "waiting" },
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
        },
        // A report needs an environment. None is stored, so after a restart it waits for a caller to bring one.
        dormant: { tags: "asleep", on: { wake: "awake", shutdown: "suspended" } },
        // The next supervisor sends the report.
        suspended: { tags: "asleep" },
      },
    },
    // Results that arrive here are stored and never reported: a stopped parent is not woken.
    abandoning: {
      entry: stopDescendants,
      always: { guard: ({ context }) => context.descendants === 0, target: "settled" },
      on: {
        stop: {
          guard: ({ event }) => event.force,
          actions: { type: "command", params: { type: "releaseChild", force: true } },
        },
      },
    },
    settled: { type: "final", entry: order("settle") },
  },
});
