import { assign, setup } from "xstate";
import { commandOf } from "./domain/command.ts";
import type { Origin } from "./domain/events.ts";

/** A job that was under way when the editor came, as after a resume. */
export interface ObservedJob {
  readonly id: string;
  readonly origin: Origin;
}

/** A turn is known here by its prompt, or by its observed job. Each runs the chart in acp-turn.ts. */
export type PromptsEvent =
  | { readonly type: "prompt"; readonly prompt: object }
  | { readonly type: "attached"; readonly jobs: readonly ObservedJob[] }
  | { readonly type: "cancel" | "lost" }
  /** The turn has been answered, and if it was cancelled, all of it has stopped. */
  | { readonly type: "ended"; readonly turn: object };

type PromptFate = "send" | "answerCancelled" | "answerBusy" | "answerUncertain";

export type PromptsCommand =
  | { readonly type: PromptFate; readonly prompt: object }
  | { readonly type: "observe"; readonly job: ObservedJob }
  | { readonly type: "cancelTurn"; readonly turn: object; readonly otherJobs: readonly string[] }
  | { readonly type: "loseTurn"; readonly turn: object };

interface Context {
  /** The prompt that has been sent and not answered. */
  readonly sent: object | null;
  /** The prompt that waits for the cancelled turns to end. */
  readonly successor: object | null;
  readonly observed: readonly ObservedJob[];
  readonly cancelled: readonly object[];
}

const NO_TURNS = { sent: null, observed: [], cancelled: [] };

const chart = setup({
  types: {} as { context: Context; events: PromptsEvent },
  actions: { command: commandOf<PromptsCommand>() },
  guards: {
    observes: ({ context }) => context.observed.length > 0,
    observesNothing: ({ context }) => context.observed.length === 0,
    answered: ({ context }) => context.sent === null,
    allStopped: ({ context }) => context.cancelled.length === 0,
  },
});

const withPrompt = (type: PromptFate) =>
  chart.enqueueActions(({ event, enqueue }) => {
    if (event.type !== "prompt") return;
    enqueue({ type: "command", params: { type, prompt: event.prompt } });
    if (type === "send") enqueue.assign({ sent: event.prompt });
  });

const withSuccessor = (type: PromptFate) =>
  chart.enqueueActions(({ context: { successor }, enqueue }) => {
    if (successor) enqueue({ type: "command", params: { type, prompt: successor } });
    enqueue.assign({ successor: null, ...(type === "send" && { sent: successor }) });
  });

const observeJobs = chart.enqueueActions(({ event, enqueue }) => {
  if (event.type !== "attached") return;
  for (const job of event.jobs) enqueue({ type: "command", params: { type: "observe", job } });
  enqueue.assign({ observed: event.jobs });
});

const cancelTurns = chart.enqueueActions(({ context: { sent, observed }, enqueue }) => {
  const cancelled = sent ? [sent] : observed;
  // A prompt takes with it the turns that it waits behind, except for reports.
  const otherJobs = sent ? observed.filter(({ origin }) => origin !== "report").map(({ id }) => id) : [];
  for (const turn of cancelled) enqueue({ type: "command", params: { type: "cancelTurn", turn, otherJobs } });
  enqueue.assign({ cancelled });
});

const loseTurns = chart.enqueueActions(({ context: { sent, observed }, enqueue }) => {
  for (const turn of sent ? [sent, ...observed] : observed)
    enqueue({ type: "command", params: { type: "loseTurn", turn } });
  enqueue.assign(NO_TURNS);
});

const prompt = { target: "running", actions: withPrompt("send") };
const cancel = { target: "stopping", actions: cancelTurns };

/** An editor's prompts to one session. Each is answered once: by its turn, or here, unsent. */
export const promptsMachine = chart.createMachine({
  id: "prompts",
  context: { ...NO_TURNS, successor: null },
  initial: "unobserved",
  on: {
    prompt: { actions: withPrompt("answerBusy") },
    ended: {
      actions: assign(({ context: { sent, observed, cancelled }, event: { turn } }) => ({
        sent: sent === turn ? null : sent,
        observed: observed.filter((other) => other !== turn),
        cancelled: cancelled.filter((other) => other !== turn),
      })),
    },
    lost: { target: ".unobserved", actions: [withSuccessor("answerUncertain"), loseTurns] },
  },
  states: {
    unobserved: {
      on: { prompt: { actions: withPrompt("answerUncertain") }, attached: { target: "idle", actions: observeJobs } },
    },
    idle: { always: { guard: "observes", target: "observing" }, on: { prompt } },
    observing: { always: { guard: "observesNothing", target: "idle" }, on: { prompt, cancel } },
    running: { always: { guard: "answered", target: "idle" }, on: { cancel } },
    // An editor sends its next prompt right behind a cancel, without waiting for the answer.
    stopping: {
      always: { guard: "allStopped", target: "idle" },
      on: { prompt: { target: "holding", actions: assign({ successor: ({ event }) => event.prompt }) } },
    },
    holding: {
      always: { guard: "allStopped", target: "running", actions: withSuccessor("send") },
      on: { cancel: { target: "stopping", actions: withSuccessor("answerCancelled") } },
    },
  },
});
