import { assign, setup } from "xstate";
import type { Answer } from "./domain/approval.ts";
import { commandOf, type Stamped } from "./domain/command.ts";

export interface Verdict {
  readonly answer: Answer | "withdrawn";
  readonly by: string;
}

export interface ApprovalInput {
  /** What the rules and the mode say, if they settle the matter. */
  readonly ruling: Verdict | null;
  readonly timeout: number;
}

interface Context extends ApprovalInput {
  readonly verdict: Verdict | null;
}

export type ApprovalEvent =
  | { readonly type: "answer"; readonly answer: Answer; readonly by: string }
  | { readonly type: "withdraw" };

export type ApprovalCommand = { readonly type: "holdClocks" | "releaseClocks" | "deliver" };

export const WITHDRAWN: Verdict = { answer: "withdrawn", by: "agentctl" };

/** A request for permission. It gets exactly one verdict, and the first wins. */
export const approvalMachine = setup({
  types: {} as { context: Context; input: ApprovalInput; events: Stamped<ApprovalEvent> },
  actions: { command: commandOf<ApprovalCommand>() },
  delays: { approvalTimeout: ({ context }) => context.timeout },
}).createMachine({
  id: "approval",
  context: ({ input }) => ({ ...input, verdict: null }),
  initial: "raised",
  states: {
    raised: {
      always: [
        { guard: ({ context }) => context.ruling === null, target: "pending" },
        { target: "resolved", actions: assign({ verdict: ({ context }) => context.ruling }) },
      ],
    },
    pending: {
      entry: { type: "command", params: { type: "holdClocks" } },
      exit: { type: "command", params: { type: "releaseClocks" } },
      after: {
        approvalTimeout: {
          target: "resolved",
          actions: assign({ verdict: { answer: "deny", by: "timeout" } }),
        },
      },
      on: {
        answer: {
          target: "resolved",
          actions: assign({ verdict: ({ event }) => ({ answer: event.answer, by: event.by }) }),
        },
        withdraw: {
          target: "resolved",
          actions: assign({ verdict: WITHDRAWN }),
        },
      },
    },
    resolved: { type: "final", entry: { type: "command", params: { type: "deliver" } } },
  },
});
