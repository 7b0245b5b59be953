import { setup } from "xstate";
import { commandOf, type Refusal, type Stamped } from "./domain/command.ts";

export type SupervisorEvent =
  | { readonly type: "admit" | "shutDown" }
  /** No child is left, but for those whose work goes on elsewhere. */
  | { readonly type: "drained" };

export type SupervisorCommand = { readonly type: "interruptEverything" } | Refusal;

const SHUTTING_DOWN: Refusal = {
  type: "refuse",
  failure: { code: "daemon.unreachable", message: "agentctl is shutting down, so nothing was started. Try again." },
};

/** Whether the core takes new work. It answers other requests until its host lets go of it. */
export const supervisorMachine = setup({
  types: {} as { events: Stamped<SupervisorEvent> },
  actions: { command: commandOf<SupervisorCommand>() },
}).createMachine({
  id: "supervisor",
  initial: "serving",
  on: { admit: { actions: { type: "command", params: SHUTTING_DOWN } } },
  states: {
    serving: { on: { admit: {}, shutDown: "stopping" } },
    stopping: { entry: { type: "command", params: { type: "interruptEverything" } }, on: { drained: "stopped" } },
    stopped: {},
  },
});
