import { assign, setup } from "xstate";
import { commandOf, type Interruption, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";
import type { Limits } from "./domain/limits.ts";
import { cancelled, failed, type Outcome } from "./domain/outcome.ts";

/** The wait before each new attempt to start. When the list runs out, the job fails. */
export const RESTART_BACKOFF: readonly number[] = [250, 1000];

/** An agent that works on with no job is told to stop this many times, and then its process is stopped. */
export const CANCELS_OF_STRAY_WORK = 2;

export type ChildClocks = Pick<Limits, "startTimeout" | "stopGrace" | "idleTimeout" | "conversationTimeout">;

export interface ChildInput {
  /** Whether the conversation has a history with its agent, and whether a new process could take that up. */
  readonly session: "none" | "resumable" | "unresumable";
}

interface Context extends ChildInput {
  readonly clocks: ChildClocks | null;
  /** A job is waiting for this child to end its turn. */
  readonly wanted: boolean;
  /** How that turn ends, once the process is gone. The first reason wins. */
  readonly outcome: Outcome | null;
  readonly retry: boolean;
  readonly restarts: number;
  readonly canResume: boolean;
  readonly forced: boolean;
  /** Background work will come back to this child. */
  readonly pinned: boolean;
  /** The child serves an editor, whose next prompt follows a cancel at once. */
  readonly attended: boolean;
  /** No signal reaches the work, so only the other machine can say that it has stopped. */
  readonly runsElsewhere: boolean;
  /** The supervisor is stopping, so the child is stopped as soon as it has no turn. */
  readonly retiring: boolean;
  /** How often since its last turn the agent has begun work that no job accounts for. */
  readonly strays: number;
}

/** Whether a child that obeys a cancel is kept. Stopping one that cannot resume would lose its conversation. */
export function isSpared({ session, attended }: Context): boolean {
  return session === "unresumable" || attended;
}

export type ChildEvent =
  | { readonly type: "turn"; readonly clocks: ChildClocks; readonly runsElsewhere?: boolean }
  | { readonly type: "room" }
  | { readonly type: "noRoom"; readonly failure: Failure }
  | { readonly type: "started"; readonly canResume: boolean }
  | { readonly type: "startFailed"; readonly outcome: Outcome; readonly retry: boolean }
  | { readonly type: "prompted" | "answered" }
  | { readonly type: "turnEnded"; readonly outcome: Outcome }
  | { readonly type: "died"; readonly failure: Failure }
  | { readonly type: "abort"; readonly force: boolean }
  | { readonly type: "release" | "shutdown" | "strayed" }
  | { readonly type: "pin"; readonly pinned: boolean }
  | { readonly type: "attend"; readonly attended: boolean }
  | { readonly type: "swept" };

const PROCESS_OPERATIONS = ["start", "prompt", "hangUp", "terminate"] as const;
type ProcessOperation = (typeof PROCESS_OPERATIONS)[number];

export type ChildCommand =
  | { readonly type: "requestRoom" | "leaveRoom" | "begin" | "start" | "explainDelay" | "prompt" | "cancel" }
  | { readonly type: "dismiss" | "hangUp" | "terminate" | "sweep" | "loseSession" }
  | { readonly type: "cancelStrayWork" | "tellOfStrayWork" }
  | { readonly type: "endTurn"; readonly outcome: Outcome }
  | Interruption<ProcessOperation>;

const ABORTED = cancelled("The turn was stopped.");

const chart = setup({
  types: {} as { context: Context; input: ChildInput; events: Stamped<ChildEvent> },
  actions: { command: commandOf<ChildCommand>() },
  delays: {
    startTimeout: ({ context }) => context.clocks!.startTimeout,
    backoff: ({ context }) => RESTART_BACKOFF[context.restarts - 1]!,
    stopGrace: ({ context }) => context.clocks!.stopGrace,
    idleTimeout: ({ context }) =>
      context.clocks![context.session === "unresumable" ? "conversationTimeout" : "idleTimeout"],
  },
});

const interrupt = (operation: ProcessOperation) =>
  ({ type: "command", params: { type: "interrupt", operation } }) as const;
const order = (type: Exclude<ChildCommand["type"], "endTurn" | "interrupt">) =>
  ({ type: "command", params: { type } }) as const;

const endTurn = chart.enqueueActions(({ context, enqueue }) => {
  enqueue({ type: "command", params: { type: "endTurn", outcome: context.outcome ?? ABORTED } });
  enqueue.assign({ wanted: false, outcome: null, retry: false, restarts: 0, forced: false });
});

/**
 * The process that serves a conversation, and each one that replaces it.
 * A turn that costs the process its life ends only after the sweep, so a failed job never has a live process.
 */
export const childMachine = chart.createMachine({
  id: "child",
  context: ({ input }) => ({
    ...input,
    clocks: null,
    wanted: false,
    outcome: null,
    retry: false,
    restarts: 0,
    canResume: false,
    forced: false,
    pinned: false,
    attended: false,
    runsElsewhere: false,
    retiring: false,
    strays: 0,
  }),
  initial: "absent",
  on: {
    turn: {
      actions: assign(({ event }) => ({
        wanted: true,
        strays: 0,
        clocks: event.clocks,
        runsElsewhere: event.runsElsewhere ?? false,
      })),
    },
    shutdown: { actions: assign({ retiring: true }) },
    pin: { actions: assign({ pinned: ({ event }) => event.pinned }) },
    attend: { actions: assign({ attended: ({ event }) => event.attended }) },
    // From here on the agent has a history, which a blank start would silently drop.
    prompted: { actions: assign({ session: ({ context }) => (context.canResume ? "resumable" : "unresumable") }) },
  },
  states: {
    absent: {
      always: { guard: ({ context }) => context.wanted, target: "placed" },
    },
    placed: {
      entry: order("requestRoom"),
      exit: order("leaveRoom"),
      initial: "waitingForRoom",
      states: {
        waitingForRoom: {
          on: {
            room: { target: "starting", actions: order("begin") },
            noRoom: { target: "#child.gone", actions: assign({ outcome: ({ event }) => failed(event.failure) }) },
            abort: { target: "#child.gone", actions: assign({ outcome: ABORTED }) },
          },
        },
        starting: {
          entry: order("start"),
          initial: "inTime",
          on: {
            startFailed: {
              target: "stopping.terminating",
              actions: assign(({ event }) => ({ outcome: event.outcome, retry: event.retry })),
            },
            died: {
              target: "stopping.terminating",
              actions: assign({ outcome: ({ event }) => failed(event.failure) }),
            },
            abort: { target: "stopping.terminating", actions: assign({ outcome: ABORTED }) },
          },
          states: {
            inTime: {
              after: { startTimeout: "overdue" },
              on: {
                started: {
                  target: "#child.placed.busy",
                  actions: assign({ canResume: ({ event }) => event.canResume }),
                },
              },
            },
            // Answered with `startFailed`. Only the adapter can tell a hang from a wait for sign-in.
            overdue: { entry: order("explainDelay") },
          },
        },
        backingOff: {
          entry: assign({ restarts: ({ context }) => context.restarts + 1, outcome: null, retry: false }),
          after: { backoff: "starting" },
          on: { abort: { target: "#child.gone", actions: assign({ outcome: ABORTED }) } },
        },
        // No path leads from here back to `starting` within a turn, so a prompt is never sent twice.
        busy: {
          entry: order("prompt"),
          initial: "working",
          states: {
            working: { on: { answered: "lingering" } },
            // A one-shot CLI has printed its result, and may never exit.
            lingering: { after: { stopGrace: { target: "working", actions: order("dismiss") } } },
          },
          on: {
            turnEnded: { target: "idle", actions: [assign({ outcome: ({ event }) => event.outcome }), endTurn] },
            died: { target: "stopping.sweeping", actions: assign({ outcome: ({ event }) => failed(event.failure) }) },
            abort: { target: "cancelling", actions: assign({ outcome: ABORTED, forced: ({ event }) => event.force }) },
          },
        },
        cancelling: {
          entry: order("cancel"),
          after: { stopGrace: { guard: ({ context }) => !context.runsElsewhere, target: "stopping.terminating" } },
          on: {
            turnEnded: [
              {
                guard: ({ context }) => isSpared(context) && !context.forced,
                target: "idle",
                actions: endTurn,
              },
              { target: "stopping" },
            ],
            died: "stopping.sweeping",
            abort: { actions: assign({ forced: ({ context, event }) => context.forced || event.force }) },
            release: { actions: assign({ forced: true }) },
          },
        },
        idle: {
          initial: "resting",
          always: [
            { guard: ({ context }) => context.wanted, target: "busy", actions: order("begin") },
            { guard: ({ context }) => context.retiring, target: "stopping" },
          ],
          on: {
            release: "stopping",
            died: "stopping.sweeping",
            strayed: [
              {
                guard: ({ context }) => context.strays < CANCELS_OF_STRAY_WORK,
                actions: [assign({ strays: ({ context }) => context.strays + 1 }), order("cancelStrayWork")],
              },
              { target: "stopping", actions: order("tellOfStrayWork") },
            ],
          },
          states: {
            resting: {
              after: { idleTimeout: "#child.placed.stopping" },
              always: { guard: ({ context }) => context.pinned, target: "pinned" },
            },
            pinned: { always: { guard: ({ context }) => !context.pinned, target: "resting" } },
          },
        },
        stopping: {
          initial: "hangingUp",
          on: {
            abort: {
              guard: ({ context }) => context.wanted,
              actions: assign({ outcome: ({ context }) => context.outcome ?? ABORTED, retry: false }),
            },
          },
          states: {
            hangingUp: { entry: order("hangUp"), after: { stopGrace: "terminating" }, on: { died: "sweeping" } },
            terminating: { entry: order("terminate"), after: { stopGrace: "sweeping" }, on: { died: "sweeping" } },
            sweeping: {
              // Whatever this process still has to say must not reach the next one.
              entry: [...PROCESS_OPERATIONS.map(interrupt), order("sweep")],
              on: {
                swept: [
                  {
                    guard: ({ context }) => context.retry && context.restarts < RESTART_BACKOFF.length,
                    target: "#child.placed.backingOff",
                  },
                  { target: "#child.gone" },
                ],
              },
            },
          },
        },
      },
    },
    gone: {
      always: [
        {
          guard: ({ context }) =>
            context.session === "unresumable" || context.outcome?.error?.code === "conversation.lost",
          target: "lost",
        },
        { guard: ({ context }) => context.outcome !== null, target: "absent", actions: endTurn },
        { target: "absent" },
      ],
    },
    lost: {
      entry: order("loseSession"),
      always: {
        guard: ({ context }) => context.wanted,
        actions: [assign({ outcome: ({ context }) => context.outcome ?? LOST }), endTurn],
      },
    },
  },
});

const LOST = failed({
  code: "conversation.lost",
  message: "The agent has stopped and cannot resume this conversation. Start a new one.",
});
