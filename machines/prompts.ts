import { assign, setup } from "xstate";
import { commandOf } from "./domain/command.ts";

export type PromptsEvent =
  | { readonly type: "prompt"; readonly prompt: object }
  | { readonly type: "cancel" | "attached" | "lost" }
  /** A turn is under way that this editor did not ask for, as after a resume. */
  | { readonly type: "observe" }
  /** The turn has been answered, and if it was cancelled, all of it has stopped. */
  | { readonly type: "ended" };

export type PromptsCommand =
  | { readonly type: "stop" }
  | { readonly type: "send" | "answerCancelled" | "answerBusy" | "answerUncertain"; readonly prompt: object };

interface Context {
  readonly successor: object | null;
}

const chart = setup({
  types: {} as { context: Context; events: PromptsEvent },
  actions: { command: commandOf<PromptsCommand>() },
});

type Deed = Exclude<PromptsCommand["type"], "stop">;

const withPrompt = (type: Deed) =>
  chart.enqueueActions(({ event, enqueue }) => {
    if (event.type === "prompt") enqueue({ type: "command", params: { type, prompt: event.prompt } });
  });

const withSuccessor = (type: Deed) =>
  chart.enqueueActions(({ context: { successor }, enqueue }) => {
    if (successor) enqueue({ type: "command", params: { type, prompt: successor } });
    enqueue.assign({ successor: null });
  });

const prompt = { target: "running", actions: withPrompt("send") };
const cancel = { target: "stopping", actions: { type: "command", params: { type: "stop" } } } as const;

/** An editor's prompts to one session. Each is answered once: by its turn, or here, unsent. */
export const promptsMachine = chart.createMachine({
  id: "prompts",
  context: { successor: null },
  initial: "unobserved",
  on: {
    prompt: { actions: withPrompt("answerBusy") },
    lost: { target: ".unobserved", actions: withSuccessor("answerUncertain") },
  },
  states: {
    unobserved: { on: { prompt: { actions: withPrompt("answerUncertain") }, attached: "idle" } },
    idle: { on: { prompt, observe: "observing" } },
    observing: { on: { prompt, cancel, ended: "idle" } },
    running: { on: { cancel, ended: "idle" } },
    // An editor sends its next prompt right behind a cancel, without waiting for the answer.
    stopping: {
      on: { prompt: { target: "holding", actions: assign({ successor: ({ event }) => event.prompt }) }, ended: "idle" },
    },
    holding: {
      on: {
        cancel: { target: "stopping", actions: withSuccessor("answerCancelled") },
        ended: { target: "running", actions: withSuccessor("send") },
      },
    },
  },
});
