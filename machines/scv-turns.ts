import { setup } from "xstate";
import { commandOf } from "./domain/command.ts";
import type { Origin } from "./domain/events.ts";
import { cancelled, type Outcome } from "./domain/outcome.ts";

/** A parent SCV gives a cancelled turn two seconds, however long its agents take to stop. */
export const CANCEL_WAIT = 1200;
const CANCELLED = cancelled("The turn was cancelled.");

export interface ScvTurnsInput {
  /** A turn is over only once its job has settled: inside a tree, and with a check, which runs last. */
  readonly awaitsSettling: boolean;
}

/** An answer to a command names its turn, since that turn may have ended meanwhile. */
export type ScvTurnsEvent =
  | { readonly type: "prompt"; readonly prompt: object }
  | { readonly type: "acknowledged"; readonly turn: number; readonly job: string }
  | { readonly type: "refused" | "settled"; readonly turn: number; readonly outcome: Outcome }
  | { readonly type: "stopped"; readonly turn: number }
  | { readonly type: "jobStarted"; readonly job: string; readonly origin: Origin; readonly results: readonly string[] }
  | {
      readonly type: "jobEnded";
      readonly job: string;
      readonly outcome: Outcome;
      /** What the job delegated and has left running. */
      readonly background: readonly string[];
    }
  | { readonly type: "cancel" | "close" }
  | { readonly type: "lost"; readonly outcome: Outcome };

export type ScvTurnsCommand =
  | { readonly type: "beginPrompt"; readonly turn: number; readonly prompt: object }
  | { readonly type: "beginReport"; readonly job: string; readonly results: readonly string[] }
  | { readonly type: "stop" | "awaitSettling"; readonly turn: number; readonly job: string }
  /** Without `background`, what the client knows to run in the background still does. */
  | { readonly type: "endTurn"; readonly outcome: Outcome; readonly background?: readonly string[] }
  /** Ends the turn with no word of its delegations, of which nothing is known any more. */
  | { readonly type: "abandonTurn"; readonly outcome: Outcome }
  | { readonly type: "takeNextPrompt" | "dropUnreported" };

interface Context extends ScvTurnsInput {
  /** The number of the open turn, or of the last one. */
  readonly turn: number;
  /** Turns whose prompts were sent and have not started. They start in this order, and nobody else can send one. */
  readonly unstarted: readonly number[];
  /** Turns that were cancelled before their prompts were acknowledged. Their jobs are still to be stopped. */
  readonly toStop: readonly number[];
  /** The job whose end is the end of the open turn. */
  readonly job: string | null;
  /** The jobs whose events the open turn shows: its own, and any report that ran meanwhile. */
  readonly shown: readonly string[];
}

const chart = setup({
  types: {} as { context: Context; input: ScvTurnsInput; events: ScvTurnsEvent },
  actions: { command: commandOf<ScvTurnsCommand>() },
  guards: {
    ofOpenTurn: ({ context, event }) => "turn" in event && event.turn === context.turn,
    startsOpenTurn: ({ context, event }) =>
      event.type === "jobStarted" && event.origin !== "report" && context.unstarted[0] === context.turn,
    isReport: ({ event }) => event.type === "jobStarted" && event.origin === "report",
    isToStop: ({ context, event }) => "turn" in event && context.toStop.includes(event.turn),
    hasJob: ({ context }) => context.job !== null,
    endsOpenTurn: ({ context, event }) =>
      event.type === "jobEnded" && event.job === context.job && !context.awaitsSettling,
    // Inside a tree, a result that was still open would come back as a report, to be sent on as another prompt.
    mustSettle: ({ context, event }) =>
      event.type === "jobEnded" && event.job === context.job && context.awaitsSettling,
  },
  delays: { cancelWait: CANCEL_WAIT },
});

const beginTurn = chart.enqueueActions(({ context, event, enqueue }) => {
  const turn = context.turn + 1;
  if (event.type === "prompt") {
    enqueue.assign({ turn, unstarted: [...context.unstarted, turn] });
    enqueue({ type: "command", params: { type: "beginPrompt", turn, prompt: event.prompt } });
  } else if (event.type === "jobStarted") {
    enqueue.assign({ turn, job: event.job, shown: [event.job] });
    enqueue({ type: "command", params: { type: "beginReport", job: event.job, results: event.results } });
  }
});

const noteJob = chart.assign(({ event }) => ("job" in event ? { job: event.job } : {}));
const showJob = chart.assign(({ context, event }) => ("job" in event ? { shown: [...context.shown, event.job] } : {}));
const noteStart = chart.assign({ unstarted: ({ context }) => context.unstarted.slice(1) });
const noteRefusal = chart.assign(({ context: { unstarted, toStop }, event }) => {
  const isOther = (turn: number): boolean => event.type !== "refused" || turn !== event.turn;
  return { unstarted: unstarted.filter(isOther), toStop: toStop.filter(isOther) };
});
const stopLater = chart.assign({ toStop: ({ context }) => [...context.toStop, context.turn] });
const stopNow = chart.enqueueActions(({ context, event, enqueue }) => {
  if (event.type !== "acknowledged") return;
  enqueue.assign({ toStop: context.toStop.filter((turn) => turn !== event.turn) });
  enqueue({ type: "command", params: { type: "stop", turn: event.turn, job: event.job } });
});

const aboutJob = (type: "stop" | "awaitSettling") =>
  chart.enqueueActions(({ context: { turn, job }, enqueue }) => {
    if (job !== null) enqueue({ type: "command", params: { type, turn, job } });
  });

/** `imposed` takes the place of the outcome that the event brings. */
const endTurn = (imposed?: Outcome) =>
  chart.enqueueActions(({ context: { turn }, event, enqueue }) => {
    const order = (params: ScvTurnsCommand): void => enqueue({ type: "command", params });
    const outcome = imposed ?? ("outcome" in event ? event.outcome : CANCELLED);
    const background = event.type === "jobEnded" ? event.background : event.type === "settled" ? [] : undefined;
    enqueue.assign({ job: null, shown: [] });
    order({ type: "endTurn", outcome, background });
    order({ type: "takeNextPrompt" });
    // What runs on may be stopped between turns, which shows only in the settling of the job.
    if (event.type === "jobEnded" && event.background.length > 0)
      order({ type: "awaitSettling", turn, job: event.job });
    order({ type: "dropUnreported" });
  });

const IDLE = "#scvTurns.idle";

const endings = (imposed?: Outcome) =>
  ({
    refused: { guard: "ofOpenTurn", target: IDLE, actions: [noteRefusal, endTurn(imposed)] },
    settled: { guard: "ofOpenTurn", target: IDLE, actions: endTurn(imposed) },
  }) as const;
const ownStart = { guard: "startsOpenTurn", actions: [noteStart, noteJob, showJob] } as const;

/** The turns of one SCV session, of which one is open at a time. Each ends once. */
export const scvTurnsMachine = chart.createMachine({
  id: "scvTurns",
  context: ({ input }) => ({ ...input, turn: 0, unstarted: [], toStop: [], job: null, shown: [] }),
  initial: "idle",
  on: {
    // These four are about a turn that has ended.
    acknowledged: { guard: "isToStop", actions: stopNow },
    jobStarted: { actions: noteStart },
    refused: { actions: noteRefusal },
    settled: { actions: { type: "command", params: { type: "dropUnreported" } } },
    close: ".closed",
    lost: ".closed",
  },
  states: {
    idle: {
      on: {
        prompt: { target: "open.live.sent", actions: beginTurn },
        jobStarted: { guard: "isReport", target: "open.live.running", actions: beginTurn },
      },
    },
    open: {
      initial: "live",
      on: {
        // SCV has one turn at a time, so a report that starts during a turn is folded into that turn.
        jobStarted: [ownStart, { guard: "isReport", actions: showJob }],
        lost: {
          target: "closed",
          actions: { type: "command", params: ({ event: { outcome } }) => ({ type: "abandonTurn", outcome }) },
        },
      },
      states: {
        live: {
          initial: "sent",
          on: { ...endings(), cancel: "cancelling" },
          states: {
            // The job's first event can overtake the acknowledgement.
            sent: {
              on: {
                acknowledged: { guard: "ofOpenTurn", target: "acknowledged", actions: noteJob },
                jobStarted: { ...ownStart, target: "running" },
              },
            },
            acknowledged: { on: { jobStarted: { ...ownStart, target: "running" } } },
            running: {
              on: {
                jobEnded: [
                  { guard: "endsOpenTurn", target: IDLE, actions: endTurn() },
                  { guard: "mustSettle", target: "settling" },
                ],
              },
            },
            settling: { entry: aboutJob("awaitSettling") },
          },
        },
        cancelling: {
          initial: "awaitingJob",
          after: {
            cancelWait: [
              { guard: "hasJob", target: IDLE, actions: endTurn(CANCELLED) },
              { target: IDLE, actions: [stopLater, endTurn(CANCELLED)] },
            ],
          },
          on: {
            ...endings(CANCELLED),
            stopped: { guard: "ofOpenTurn", target: IDLE, actions: endTurn(CANCELLED) },
            jobEnded: [
              { guard: "endsOpenTurn", target: IDLE, actions: endTurn(CANCELLED) },
              { guard: "mustSettle", actions: aboutJob("awaitSettling") },
            ],
          },
          states: {
            awaitingJob: {
              always: { guard: "hasJob", target: "stopping" },
              on: { acknowledged: { guard: "ofOpenTurn", actions: noteJob } },
            },
            stopping: { entry: aboutJob("stop") },
          },
        },
      },
    },
    closed: { type: "final" },
  },
});
