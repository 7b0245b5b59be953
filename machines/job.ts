import { assign, setup } from "xstate";
import { commandOf, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";
import type { JobCommand, JobContext, JobEvent, JobInput } from "./domain/job-contract.ts";
import * as endings from "./domain/job-endings.ts";
import type { Outcome } from "./domain/outcome.ts";

const chart = setup({
  types: {} as { context: JobContext; input: JobInput; events: Stamped<JobEvent> },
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

/** One turn of a conversation, and then the wait for all that it set in motion. */
export const jobMachine = chart.createMachine({
  id: "job",
  context: ({ input }) => ({
    outcome: null,
    abandonedFor: null,
    descendants: 0,
    uncollected: [],
    spent: 0,
    repaired: false,
    holds: 0,
    quietFor: 0,
    tickingSince: 0,
    // XState's `transition` calls this again without input, and pays dearly for a throw.
    remaining: input?.limits.timeout,
    ...input,
    ...input?.restored,
  }),
  initial: "admitted",
  on: {
    hold: { actions: assign({ holds: ({ context }) => context.holds + 1 }) },
    release: { actions: assign({ holds: ({ context }) => context.holds - 1 }) },
    // Also while it rejoins or stops: a worker may have begun it before our cancel arrived.
    placed: { actions: [assign({ unplaced: false }), order("markStarted")] },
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
        { guard: ({ context }) => context.durable === "rejoins", target: "rejoining" },
        { guard: ({ context }) => !context.restored && context.needsConsent, target: "awaitingConsent" },
        { guard: ({ context }) => !context.restored, target: "queued" },
        {
          guard: ({ context }) => context.outcome === null,
          target: "ended",
          actions: assign({ outcome: endings.INTERRUPTED }),
        },
        { guard: ({ context }) => context.restored!.cut, target: "abandoning" },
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
        begin: "running",
        turnEnded: { target: "ended", actions: assign({ outcome: ({ event }) => event.outcome }) },
      },
    },
    // Its work is under way already. A stop waits until there is someone to carry it there.
    rejoining: {
      entry: order("enqueue"),
      on: {
        stop: { actions: assign({ outcome: ({ context, event }) => context.outcome ?? event.outcome }) },
        rejoined: [
          { guard: ({ context }) => context.outcome !== null, ...stopWith(({ outcome }) => outcome!) },
          { target: "running" },
        ],
        turnEnded: { target: "ended", actions: assign({ outcome: ({ event }) => event.outcome }) },
      },
    },
    running: {
      entry: order("announce"),
      initial: "ticking",
      always: { guard: "overBudget", ...stopWith(({ spent, budget }) => endings.overBudget(spent, budget!)) },
      on: {
        stop: stoppable.stop,
        shutdown: { guard: ({ context }) => !context.durable, ...stoppable.shutdown },
        ...delegate,
        turnEnded: [
          {
            guard: ({ context, event }) => event.flaw !== undefined && !context.repaired,
            actions: [
              assign({ repaired: true }),
              { type: "command", params: ({ event }) => ({ type: "repair", flaw: event.flaw! }) },
            ],
          },
          {
            target: "ended",
            actions: assign({
              outcome: ({ event }) => (event.flaw === undefined ? event.outcome : endings.misfit(event.flaw)),
            }),
          },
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
        // To its callers it is still queued, and no clock runs.
        unplaced: { always: { guard: ({ context }) => !context.unplaced, target: "ticking" } },
        held: { always: { guard: ({ context }) => context.holds === 0, target: "ticking" } },
      },
    },
    stopping: {
      entry: [order("withdrawApprovals"), order("stopDescendants")],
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
        order("withdrawApprovals"),
        { type: "command", params: ({ context }) => ({ type: "end", outcome: context.outcome! }) },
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
          on: { ...delegate, shutdown: "dormant" },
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
        dormant: { on: { wake: "awake" } },
      },
    },
    // Results that arrive here are stored and never reported: a stopped parent is not woken.
    abandoning: {
      entry: order("stopDescendants"),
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
