import { assign, setup } from "xstate";
import type { Answer } from "./domain/approval.ts";
import { commandOf, type Refusal, type Stamped } from "./domain/command.ts";

export interface Verdict {
  readonly answer: Answer | "withdrawn";
  readonly by: string;
  readonly always?: boolean;
  readonly reason?: string;
}

export interface ApprovalInput {
  readonly id: string;
  /** What the rules and the mode say, if they settle the matter. */
  readonly ruling: Verdict | null;
  readonly timeout: number;
  readonly offersAlways: boolean;
}

interface Context extends ApprovalInput {
  readonly verdict: Verdict | null;
}

export type ApprovalEvent =
  | ({ readonly type: "answer"; readonly answer: Answer } & Verdict)
  | { readonly type: "withdraw" };

export type ApprovalCommand = { readonly type: "holdClocks" | "releaseClocks" | "grant" | "deliver" } | Refusal;

export const WITHDRAWN: Verdict = { answer: "withdrawn", by: "agentctl" };

const onlyOnce = (id: string) =>
  ({
    code: "usage.invalid",
    message: `${id} can be allowed only once, and still waits. "Always" is for a plain command or an ordinary file inside the tree's directory. Approve it without --always.`,
  }) as const;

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
        answer: [
          {
            guard: ({ event }) => !event.always,
            target: "resolved",
            actions: assign({ verdict: ({ event: { answer, by, reason } }) => ({ answer, by, reason }) }),
          },
          {
            guard: ({ context }) => context.offersAlways,
            target: "resolved",
            actions: [
              assign({ verdict: ({ event: { answer, by } }) => ({ answer, by, always: true }) }),
              { type: "command", params: { type: "grant" } },
            ],
          },
          {
            actions: { type: "command", params: ({ context }) => ({ type: "refuse", failure: onlyOnce(context.id) }) },
          },
        ],
        withdraw: {
          target: "resolved",
          actions: assign({ verdict: WITHDRAWN }),
        },
      },
    },
    resolved: { type: "final", entry: { type: "command", params: { type: "deliver" } } },
  },
});
