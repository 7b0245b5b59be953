import { assign, not, setup } from "xstate";
import { commandOf, type Stamped } from "./domain/command.ts";

export interface DaemonInput {
  /** How long to stay with nothing to do. Null for a daemon that someone asked for, which stays. */
  readonly linger: number | null;
}

export interface Load {
  /** Jobs are under way. */
  readonly working: boolean;
  /** The daemon has a caller or a child, even an idle one. */
  readonly occupied: boolean;
}

export type DaemonEvent = ({ readonly type: "load" } & Load) | { readonly type: "stay" | "stop" | "stopWhenIdle" };
export type DaemonCommand = { readonly type: "shutDown" };

export const daemonMachine = setup({
  types: {} as { context: DaemonInput & Load; input: DaemonInput; events: Stamped<DaemonEvent> },
  actions: { command: commandOf<DaemonCommand>() },
  guards: { needless: ({ context }) => context.linger !== null && !context.working && !context.occupied },
  delays: { linger: ({ context }) => context.linger ?? 0 },
}).createMachine({
  id: "daemon",
  context: ({ input }) => ({ ...input, working: false, occupied: false }),
  initial: "serving",
  on: {
    load: { actions: assign(({ event }) => ({ working: event.working, occupied: event.occupied })) },
    stay: { actions: assign({ linger: null }) },
    stop: ".stopped",
    stopWhenIdle: ".draining",
  },
  states: {
    serving: { always: { guard: "needless", target: "lingering" } },
    lingering: {
      after: { linger: "stopped" },
      always: { guard: not("needless"), target: "serving" },
    },
    draining: { always: { guard: ({ context }) => !context.working, target: "stopped" } },
    stopped: { type: "final", entry: { type: "command", params: { type: "shutDown" } } },
  },
});
