import { assign, setup } from "xstate";
import { commandOf } from "./domain/command.ts";
import type { Outcome } from "./domain/outcome.ts";

export interface AcpTurnInput {
  /** Null for a prompt that is still to be sent. */
  readonly job: string | null;
  /** A turn is over only once its job has settled: inside a tree, and with a check, which runs last. */
  readonly awaitsSettling: boolean;
}

export type AcpTurnEvent =
  | { readonly type: "acknowledged"; readonly job: string }
  | { readonly type: "jobEnded"; readonly outcome: Outcome; readonly seq: number }
  | { readonly type: "settled"; readonly outcome: Outcome }
  | { readonly type: "cancel"; readonly otherJobs: readonly string[] }
  | { readonly type: "failed"; readonly error: unknown }
  | { readonly type: "shown" | "refreshed" | "stopped" | "drained" | "lost" };

export type AcpAnswer =
  | { readonly kind: "cancelled" | "uncertain" }
  | { readonly kind: "outcome"; readonly outcome: Outcome }
  | { readonly kind: "error"; readonly error: unknown };

export type AcpTurnCommand =
  | { readonly type: "send" | "refresh" }
  | { readonly type: "awaitEnd" | "awaitSettling"; readonly job: string }
  /** Sends the editor all that is stored, or all up to that event. */
  | { readonly type: "show"; readonly upTo: number | undefined }
  | { readonly type: "stop"; readonly jobs: readonly string[] }
  /** What `awaitSettling`, `show` and `refresh` do, for a turn whose outcome no longer matters. */
  | { readonly type: "drain"; readonly job: string }
  | { readonly type: "answer"; readonly answer: AcpAnswer };

interface Context extends AcpTurnInput {
  readonly otherJobs: readonly string[];
  /** What the editor would be told if the turn were over now. */
  readonly answer: AcpAnswer;
}

const UNCERTAIN: AcpAnswer = { kind: "uncertain" };

const chart = setup({
  types: {} as { context: Context; input: AcpTurnInput; events: AcpTurnEvent },
  actions: { command: commandOf<AcpTurnCommand>() },
  guards: {
    hasJob: ({ context }) => context.job !== null,
    // A job that did not complete takes its descendants with it. And inside a tree, a result that is still open when
    // the turn ends would come back as a report, to be sent on as another prompt.
    mustSettle: ({ context, event }) =>
      context.awaitsSettling || (event.type === "jobEnded" && event.outcome.status !== "completed"),
  },
});

const aboutJob = (type: "awaitEnd" | "awaitSettling" | "drain") =>
  chart.enqueueActions(({ context: { job }, enqueue }) => {
    if (job !== null) enqueue({ type: "command", params: { type, job } });
  });

const noteJob = chart.assign(({ event }) => (event.type === "acknowledged" ? { job: event.job } : {}));
const noteOutcome = chart.assign(({ event }) =>
  "outcome" in event ? { answer: { kind: "outcome", outcome: event.outcome } } : {},
);
const noteError = chart.assign(({ event }) =>
  event.type === "failed" ? { answer: { kind: "error", error: event.error } } : {},
);
const noteCancel = chart.assign(({ event }) =>
  event.type === "cancel" ? { otherJobs: event.otherJobs, answer: { kind: "cancelled" } } : {},
);

/** One turn as an editor sees it. The answer comes once, and after all of the turn's updates. */
export const acpTurnMachine = chart.createMachine({
  id: "acpTurn",
  context: ({ input }) => ({ ...input, otherJobs: [], answer: UNCERTAIN }),
  initial: "new",
  on: { lost: ".answered" },
  states: {
    new: { always: [{ guard: "hasJob", target: "acknowledged" }, { target: "sent" }] },
    sent: {
      entry: { type: "command", params: { type: "send" } },
      on: {
        acknowledged: { target: "acknowledged", actions: noteJob },
        failed: { target: "answered", actions: noteError },
        cancel: { target: "cancelling.awaitingJob", actions: noteCancel },
      },
    },
    acknowledged: {
      initial: "running",
      on: {
        failed: { target: "answered", actions: noteError },
        cancel: { target: "cancelling.stopping", actions: noteCancel },
      },
      states: {
        running: {
          entry: aboutJob("awaitEnd"),
          on: {
            jobEnded: [
              { guard: "mustSettle", target: "settling" },
              { target: "showing", actions: noteOutcome },
            ],
          },
        },
        settling: { entry: aboutJob("awaitSettling"), on: { settled: { target: "showing", actions: noteOutcome } } },
        showing: {
          entry: {
            type: "command",
            params: ({ event }) => ({ type: "show", upTo: event.type === "jobEnded" ? event.seq : undefined }),
          },
          on: {
            shown: "refreshing",
            // The outcome is known, but the editor may lack a part of the reply.
            lost: { target: "#acpTurn.answered", actions: assign({ answer: UNCERTAIN }) },
          },
        },
        refreshing: { entry: { type: "command", params: { type: "refresh" } }, on: { refreshed: "#acpTurn.answered" } },
      },
    },
    cancelling: {
      initial: "awaitingJob",
      states: {
        awaitingJob: { on: { acknowledged: { target: "stopping", actions: noteJob }, failed: "stopping" } },
        stopping: {
          // The turn's own job goes first, or it would start as soon as the one before it had stopped.
          entry: {
            type: "command",
            params: ({ context: { job, otherJobs } }) => ({
              type: "stop",
              jobs: job === null ? otherJobs : [job, ...otherJobs],
            }),
          },
          on: { stopped: [{ guard: "hasJob", target: "draining" }, { target: "#acpTurn.answered" }] },
        },
        draining: { entry: aboutJob("drain"), on: { drained: "#acpTurn.answered" } },
      },
    },
    answered: {
      type: "final",
      entry: { type: "command", params: ({ context: { answer } }) => ({ type: "answer", answer }) },
    },
  },
});
