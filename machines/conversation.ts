import { assign, setup } from "xstate";
import { commandOf, type Refusal, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";

export interface ConversationInput {
  readonly handle: string;
  readonly stored: "open" | "lost" | "closed";
}

interface Context extends ConversationInput {
  readonly current: string | null;
  readonly queue: readonly string[];
  /** Jobs of this conversation that hold results for a report. */
  readonly owed: readonly string[];
}

export type ConversationEvent =
  /** A job that `rejoins` is already under way on another machine. */
  | { readonly type: "enqueue"; readonly job: string; readonly mayWait: boolean; readonly rejoins?: boolean }
  | { readonly type: "abort"; readonly job: string; readonly force: boolean }
  /** `held` are the follow-ups that build on a job that has died. One that awaits an approval is not in the queue yet. */
  | { readonly type: "jobEnded"; readonly job: string; readonly held?: readonly string[] }
  | { readonly type: "owe"; readonly job: string }
  | { readonly type: "sessionLost" }
  | { readonly type: "close" };

export type ConversationCommand =
  | { readonly type: "startTurn"; readonly job: string }
  | { readonly type: "abortTurn"; readonly force: boolean }
  | { readonly type: "failJob"; readonly job: string; readonly failure: Failure }
  | { readonly type: "offerReport"; readonly job: string }
  | { readonly type: "stopEverything" }
  | Refusal;

const REFUSALS = {
  busy: "is in the middle of a turn. Wait for it, or send with --on-busy queue or steer.",
  lost: "is lost: its agent has stopped and cannot resume it. Start a new conversation.",
  closed: "is closed. Start a new conversation.",
} as const;

function conversationFailure(handle: string, why: keyof typeof REFUSALS): Failure {
  return { code: `conversation.${why}`, message: `${handle} ${REFUSALS[why]}` };
}

const chart = setup({
  types: {} as { context: Context; input: ConversationInput; events: Stamped<ConversationEvent> },
  actions: { command: commandOf<ConversationCommand>() },
});

const endTurn = chart.enqueueActions(({ context: { handle, queue }, event, enqueue }) => {
  const held = (event.type === "jobEnded" && event.held) || [];
  const message = `The turn before this one did not complete, so this prompt was not sent. \`agentctl resume ${handle}\` goes on with that turn, and then sends it.`;
  for (const job of held)
    enqueue({ type: "command", params: { type: "failJob", job, failure: { code: "job.held", message } } });
  enqueue.assign({ current: null, queue: queue.filter((job) => !held.includes(job)) });
});

/** A restart came between a closing and the cancel's arrival at a host. Only a turn can carry the cancel there. */
const rejoin = {
  guard: ({ event }: { event: ConversationEvent }) => event.type === "enqueue" && event.rejoins === true,
  actions: chart.enqueueActions(({ event, enqueue }) => {
    if (event.type !== "enqueue") return;
    enqueue.assign({ current: event.job });
    enqueue({ type: "command", params: { type: "startTurn", job: event.job } });
  }),
};

/** A conversation that takes no more turns fails what was waiting, and what comes now. */
function takingNoTurns(why: "lost" | "closed", exceptions: (typeof rejoin)[] = []) {
  return chart.createStateConfig({
    entry: chart.enqueueActions(({ context, enqueue }) => {
      const failure = conversationFailure(context.handle, why);
      for (const job of context.queue) enqueue({ type: "command", params: { type: "failJob", job, failure } });
      for (const job of context.owed) enqueue({ type: "command", params: { type: "offerReport", job } });
      enqueue.assign({ queue: [], owed: [] });
    }),
    on: {
      enqueue: [
        ...exceptions,
        {
          actions: {
            type: "command",
            params: ({ context }) => ({ type: "refuse", failure: conversationFailure(context.handle, why) }),
          },
        },
      ],
      // The report cannot run, but its failure tells the caller that the results never arrived.
      owe: { actions: { type: "command", params: ({ event }) => ({ type: "offerReport", job: event.job }) } },
    },
  });
}

/** Gives its child one job at a time, in order of arrival. Reports go when nothing else waits. */
export const conversationMachine = chart.createMachine({
  id: "conversation",
  context: ({ input }) => ({ ...input, current: null, queue: [], owed: [] }),
  initial: "loaded",
  on: {
    abort: [
      {
        guard: ({ context, event }) => context.current === event.job,
        actions: { type: "command", params: ({ event }) => ({ type: "abortTurn", force: event.force }) },
      },
      {
        actions: [
          assign({ queue: ({ context, event }) => context.queue.filter((job) => job !== event.job) }),
          {
            type: "command",
            params: ({ event }) => ({
              type: "failJob",
              job: event.job,
              failure: { code: "operation.cancelled", message: "The job was stopped before its turn." },
            }),
          },
        ],
      },
    ],
    jobEnded: { guard: ({ context, event }) => context.current === event.job, actions: endTurn },
    close: { target: ".closed", actions: { type: "command", params: { type: "stopEverything" } } },
  },
  states: {
    loaded: {
      always: [
        { guard: ({ context }) => context.stored === "lost", target: "lost" },
        { guard: ({ context }) => context.stored === "closed", target: "closed" },
        { target: "open" },
      ],
    },
    open: {
      initial: "idle",
      on: {
        enqueue: [
          {
            guard: ({ context, event }) => context.current !== null && !event.mayWait,
            actions: {
              type: "command",
              params: ({ context }) => ({ type: "refuse", failure: conversationFailure(context.handle, "busy") }),
            },
          },
          { actions: assign({ queue: ({ context, event }) => [...context.queue, event.job] }) },
        ],
        owe: { actions: assign({ owed: ({ context, event }) => [...new Set([...context.owed, event.job])] }) },
        sessionLost: "lost",
      },
      states: {
        idle: {
          always: [
            {
              guard: ({ context }) => context.queue.length > 0,
              target: "busy",
              actions: assign(({ context }) => ({ current: context.queue[0]!, queue: context.queue.slice(1) })),
            },
            {
              guard: ({ context }) => context.owed.length > 0,
              actions: [
                { type: "command", params: ({ context }) => ({ type: "offerReport", job: context.owed[0]! }) },
                assign({ owed: ({ context }) => context.owed.slice(1) }),
              ],
            },
          ],
        },
        busy: {
          entry: { type: "command", params: ({ context }) => ({ type: "startTurn", job: context.current! }) },
          always: { guard: ({ context }) => context.current === null, target: "idle" },
        },
      },
    },
    lost: takingNoTurns("lost"),
    closed: takingNoTurns("closed", [rejoin]),
  },
});
