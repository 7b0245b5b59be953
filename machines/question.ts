import { assign, setup } from "xstate";
import { commandOf, type Refusal, type Stamped } from "./domain/command.ts";
import { type Field, flawInValues, NOBODY, type Question, type Values } from "./domain/question.ts";

export type Resolution = Pick<Question, "state" | "answer" | "answeredBy">;

export interface QuestionInput {
  readonly fields: readonly Field[];
  readonly timeout: number;
  /** Set if the question cannot be put to anyone. */
  readonly resolution: Resolution | null;
}

export type QuestionEvent =
  | { readonly type: "answer"; readonly values: Values; readonly by: string }
  | { readonly type: "decline"; readonly by: string }
  | { readonly type: "withdraw" };

export type QuestionCommand = { readonly type: "holdClocks" | "releaseClocks" | "deliver" } | Refusal;

export const WITHDRAWN: Resolution = { state: "withdrawn", answer: null, answeredBy: "agentctl" };
export const declined = (by: string): Resolution => ({ state: "declined", answer: null, answeredBy: by });

export const unfit = (flaw: string) =>
  ({ code: "usage.invalid", message: `${flaw} The question still waits.` }) as const;

/** An agent's form. It ends in one way, and the first answer that fits wins. */
export const questionMachine = setup({
  types: {} as { context: QuestionInput; input: QuestionInput; events: Stamped<QuestionEvent> },
  actions: { command: commandOf<QuestionCommand>() },
  delays: { approvalTimeout: ({ context }) => context.timeout },
}).createMachine({
  id: "question",
  context: ({ input }) => ({ ...input }),
  initial: "raised",
  states: {
    raised: {
      always: [{ guard: ({ context }) => context.resolution === null, target: "pending" }, { target: "resolved" }],
    },
    pending: {
      entry: { type: "command", params: { type: "holdClocks" } },
      exit: { type: "command", params: { type: "releaseClocks" } },
      after: { approvalTimeout: { target: "resolved", actions: assign({ resolution: declined(NOBODY.inTime) }) } },
      on: {
        answer: [
          {
            guard: ({ context, event }) => flawInValues(context.fields, event.values) === undefined,
            target: "resolved",
            actions: assign({
              resolution: ({ event }) => ({ state: "answered", answer: event.values, answeredBy: event.by }),
            }),
          },
          {
            actions: {
              type: "command",
              params: ({ context, event }) => ({
                type: "refuse",
                failure: unfit(flawInValues(context.fields, event.values)!),
              }),
            },
          },
        ],
        decline: { target: "resolved", actions: assign({ resolution: ({ event }) => declined(event.by) }) },
        withdraw: { target: "resolved", actions: assign({ resolution: WITHDRAWN }) },
      },
    },
    resolved: { type: "final", entry: { type: "command", params: { type: "deliver" } } },
  },
});
