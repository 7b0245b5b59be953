import { assign, type SnapshotFrom } from "xstate";
import type { JobContext } from "./domain/job-contract.ts";
import * as endings from "./domain/job-endings.ts";
import type { JobStatus } from "./domain/outcome.ts";
import { awaitingVerdict, inspecting } from "./job-parts/after-turn.ts";
import { handedOver, limited } from "./job-parts/limited.ts";
import { awaitsChild, begin, preparing } from "./job-parts/preparing.ts";
import { running } from "./job-parts/running.ts";
import { settling } from "./job-parts/settling.ts";
import { chart, failsForDenial, hasSpentAll, interrupt, order } from "./job-parts/setup.ts";
import {
  abandonFor,
  abandoning,
  afterRecord,
  endWith,
  killingCommand,
  outcomeIn,
  stoppable,
  stopping,
  stopWith,
} from "./job-parts/stopping.ts";

const countHolds = (change: 1 | -1) =>
  chart.assign(({ context, event }) => ({
    holds: context.holds + change,
    asking: context.asking + ("asking" in event && event.asking ? change : 0),
  }));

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

/** The job answers for nothing more. At most, its record is still to be closed or its work applied. */
export function isOver(snapshot: SnapshotFrom<typeof jobMachine>): boolean {
  return snapshot.status === "done" || snapshot.matches("recording") || snapshot.matches("applying");
}

/** A prompt's turn in a prepared directory, any further turns that its inspection or its verdict calls for, and then the wait for all that they set in motion. */
export const jobMachine = chart.createMachine({
  id: "job",
  context: ({ input }) => ({
    outcome: null,
    abandonedFor: null,
    lostWork: null,
    deniedUnasked: null,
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
    recordOpen: false,
    verdictOwed: input?.needsVerdict === true,
    limitWait: 0,
    waitedAtLimits: 0,
    handedOver: false,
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
    deniedUnasked: {
      actions: assign({ deniedUnasked: ({ context, event }) => context.deniedUnasked ?? event.outcome }),
    },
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
        { guard: ({ context }) => !context.restored && context.needsApproval === true, target: "approvingCommands" },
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
        turnEnded: endWith(outcomeIn),
        consent: [
          { guard: ({ context, event }) => event.given && context.needsApproval === true, target: "approvingCommands" },
          { guard: ({ event }) => event.given, target: "queued" },
          { target: "ended", actions: assign({ outcome: ({ event }) => endings.launchDenied(event.reason) }) },
        ],
      },
    },
    approvingCommands: {
      entry: order("askAboutCommands"),
      exit: interrupt("askAboutCommands"),
      on: {
        ...stoppable,
        turnEnded: endWith(outcomeIn),
        commandsRuled: [
          { guard: ({ event }) => event.refusal === undefined, target: "queued" },
          { target: "ended", actions: assign({ outcome: ({ event }) => event.refusal! }) },
        ],
      },
    },
    queued: {
      entry: order("enqueue"),
      on: {
        ...awaitsChild,
        prepare: [
          { guard: ({ context }) => context.setsUp === true, target: "preparing.settingUp" },
          { target: "preparing" },
        ],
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
        turnEnded: endWith(outcomeIn),
      },
    },
    preparing,
    running,
    inspecting,
    awaitingVerdict,
    limited,
    stopping,
    killingCommand,
    ended: {
      entry: [
        assign({
          ended: true,
          outcome: ({ context }) => (failsForDenial(context) ? context.deniedUnasked : context.outcome),
        }),
        order("withdrawApprovals"),
        { type: "command", params: ({ context }) => ({ type: "end", outcome: context.outcome! }) },
        order("leaveConversation"),
      ],
      always: [
        { guard: ({ context }) => context.outcome!.status === "completed", target: "settling" },
        { guard: ({ context }) => context.handedOver, target: "handedOver" },
        { target: "abandoning" },
      ],
    },
    settling,
    handedOver,
    abandoning,
    // A record that fails or takes too long costs the job nothing but that record.
    recording: {
      tags: "finishing",
      entry: [order("withdrawApprovals"), order("closeRecord")],
      exit: interrupt("closeRecord"),
      after: { recordingLimit: afterRecord.map((way) => ({ ...way, actions: order("giveUpRecord") })) },
      // The work is over, but a cancel still ends the idle children below.
      on: {
        recordClosed: afterRecord,
        stop: { guard: ({ context }) => context.started && !context.cut, actions: order("stopDescendants") },
      },
    },
    // An apply's writes are made whole, but the check before them can be stopped.
    applying: {
      tags: "finishing",
      entry: order("apply"),
      on: { applyEnded: "settled", stop: { actions: order("stopApply") }, shutdown: { actions: order("stopApply") } },
    },
    settled: { type: "final", entry: [order("withdrawApprovals"), order("settle")] },
  },
});
