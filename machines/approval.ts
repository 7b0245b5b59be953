import { setup } from "xstate";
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

export type ApprovalEvent =
  | { readonly type: "answer"; readonly answer: Answer; readonly by: string }
  | { readonly type: "withdraw" };

export type ApprovalCommand =
  | { readonly type: "holdClocks" }
  | { readonly type: "releaseClocks" }
  | ({ readonly type: "resolve" } & Verdict);

const resolve = (verdict: Verdict): ApprovalCommand => ({ type: "resolve", ...verdict });

/** A request for permission. It gets exactly one verdict, and the first wins. */
export const approvalMachine = setup({
  types: {} as { context: ApprovalInput; input: ApprovalInput; events: Stamped<ApprovalEvent> },
  actions: { command: commandOf<ApprovalCommand>() },
  delays: { approvalTimeout: ({ context }) => context.timeout },
}).createMachine({
  id: "approval",
  context: ({ input }) => ({ ...input }),
  initial: "raised",
  states: {
    raised: {
      always: [
        { guard: ({ context }) => context.ruling === null, target: "pending" },
        { target: "resolved", actions: { type: "command", params: ({ context }) => resolve(context.ruling!) } },
      ],
    },
    pending: {
      entry: { type: "command", params: { type: "holdClocks" } },
      exit: { type: "command", params: { type: "releaseClocks" } },
      after: {
        approvalTimeout: {
          target: "resolved",
          actions: { type: "command", params: resolve({ answer: "deny", by: "timeout" }) },
        },
      },
      on: {
        answer: {
          target: "resolved",
          actions: { type: "command", params: ({ event }) => resolve({ answer: event.answer, by: event.by }) },
        },
        withdraw: {
          target: "resolved",
          actions: { type: "command", params: resolve({ answer: "withdrawn", by: "agentctl" }) },
        },
      },
    },
    resolved: { type: "final" },
  },
});
