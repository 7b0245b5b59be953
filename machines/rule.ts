import { setup } from "xstate";
import { commandOf, type Refusal, type Stamped } from "./domain/command.ts";
import type { RuleState } from "./domain/rule-state.ts";

export interface RuleInput {
  readonly id: string;
  readonly stored: RuleState;
  /** The version that is in force. Zero is none. */
  readonly version: number;
  readonly versions: number;
  /** Why the evidence makes no new version, or null if it does. */
  readonly lacking: string | null;
}

export type RuleEvent =
  | { readonly type: "adopt" | "reject" | "reopen" }
  | { readonly type: "rollback"; readonly version: number };

const chart = setup({
  types: {} as { context: RuleInput; input: RuleInput; events: Stamped<RuleEvent> },
  actions: { command: commandOf<Refusal>() },
  guards: {
    convincing: ({ context }) => context.lacking === null,
    notInForce: ({ context }) => context.version === 0,
  },
});

const refuse = (why: (context: RuleInput) => string) => ({
  actions: chart.enqueueActions(({ context, enqueue }) => {
    enqueue({
      type: "command",
      params: { type: "refuse", failure: { code: "rule.not_applicable", message: `${context.id} ${why(context)}.` } },
    });
  }),
});

/** A rule that a person's answers suggest. Evidence can only make it ready; each step beyond that is a person's. */
export const ruleMachine = chart.createMachine({
  id: "rule",
  context: ({ input }) => ({ ...input }),
  initial: "loaded",
  on: {
    adopt: [{ guard: "convincing", target: ".adopted" }, refuse(({ lacking }) => `cannot be adopted: ${lacking}`)],
    reject: [
      { guard: "notInForce", target: ".rejected" },
      refuse(() => "is in force. Roll it back to version 0 first"),
    ],
    reopen: refuse(() => "is neither rejected nor rolled back to version 0"),
    rollback: [
      {
        guard: ({ context, event }) => context.versions === 0 || event.version > context.versions,
        ...refuse(({ versions }) => (versions === 0 ? "has never been adopted" : `has versions 0 to ${versions}`)),
      },
      { guard: ({ context, event }) => event.version === context.versions, target: ".adopted" },
      { target: ".rolled_back" },
    ],
  },
  states: {
    loaded: {
      always: [
        { guard: ({ context }) => context.stored === "adopted", target: "adopted" },
        { guard: ({ context }) => context.stored === "rejected", target: "rejected" },
        { guard: ({ context }) => context.stored === "rolled_back", target: "rolled_back" },
        { target: "observing" },
      ],
    },
    observing: { always: { guard: "convincing", target: "ready" } },
    ready: {},
    adopted: {},
    rolled_back: { on: { reopen: { guard: "notInForce", target: "observing" } } },
    rejected: {
      on: {
        reopen: "observing",
        adopt: refuse(() => "was rejected. Reopen it first"),
        rollback: refuse(() => "was rejected. Reopen it first"),
      },
    },
  },
});
