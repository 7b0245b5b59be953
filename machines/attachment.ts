import { assign, setup } from "xstate";
import { commandOf, type Refusal, type Stamped } from "./domain/command.ts";
import { LEASE, type Parting } from "./domain/parting.ts";

export interface AttachmentInput {
  readonly handle: string;
  readonly holder: number;
  /** What becomes of the conversation if its holder goes without a word. */
  readonly parting: Parting;
}

export type AttachmentEvent =
  | { readonly type: "attach"; readonly caller: number; readonly parting: Parting }
  | { readonly type: "write"; readonly caller: number }
  | { readonly type: "detach"; readonly caller: number; readonly parting?: Parting };

export type AttachmentCommand = { readonly type: "part"; readonly parting: Parting } | Refusal;

const chart = setup({
  types: {} as { context: AttachmentInput; input: AttachmentInput; events: Stamped<AttachmentEvent> },
  actions: { command: commandOf<AttachmentCommand>() },
  guards: { fromHolder: ({ context, event }) => event.caller === context.holder },
  delays: { lease: LEASE },
});

const refuse = chart.enqueueActions(({ context, enqueue }) => {
  const message = `${context.handle} is open in an editor or by \`agentctl open\`, which alone can prompt or change it. Use it there, or close it there first.`;
  enqueue({ type: "command", params: { type: "refuse", failure: { code: "conversation.attached", message } } });
});

/** One client's sole right to write to a conversation. Others may still read it and stop it. */
export const attachmentMachine = chart.createMachine({
  id: "attachment",
  context: ({ input }) => ({ ...input }),
  initial: "held",
  states: {
    held: {
      // A holder that dies closes its connection. The lease is for one that is frozen or cut off.
      after: { lease: "released" },
      on: {
        attach: [
          {
            guard: "fromHolder",
            target: "held",
            reenter: true,
            actions: assign({ parting: ({ event }) => event.parting }),
          },
          { actions: refuse },
        ],
        write: [{ guard: "fromHolder" }, { actions: refuse }],
        detach: {
          guard: "fromHolder",
          target: "released",
          actions: assign({ parting: ({ context, event }) => event.parting ?? context.parting }),
        },
      },
    },
    released: {
      type: "final",
      entry: { type: "command", params: ({ context }) => ({ type: "part", parting: context.parting }) },
    },
  },
});
