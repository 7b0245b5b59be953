import { assign, setup } from "xstate";
import { commandOf, type Interruption, type InterruptionWait, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";

/** The files before the work may hang where the work has mended that, so they get only this share of the time. */
const BASELINE_SHARE = 1 / 3;

export interface VerdictInput {
  /** `roundsLeft` is how often the work may still go back to its author. */
  readonly check?: { readonly roundsLeft: number; readonly allowsTestChanges: boolean };
  readonly review?: { readonly roundsLeft: number };
  /** Of the job's time. A reviewer has its own, and a question takes none. */
  readonly remaining: number;
}

/** What is known of the work before anything has run. */
export interface Situation {
  /** `here` is the agent's own directory. Without a `record`, there are no earlier files to compare with. */
  readonly checkedIn: "copy" | "here" | "here, with no record";
  /** These very files have failed the check before, or have been approved. */
  readonly hasFailed: boolean;
  readonly isApproved: boolean;
}

export type Ruling =
  | "accepted"
  | "check failed"
  | "check cannot start"
  | "check timed out"
  | "tests refused"
  | "blocked"
  | "review failed"
  | "fault"
  | "stopped";

export interface VerdictContext extends VerdictInput, Situation {
  readonly ruling: Ruling | null;
  readonly failure?: Failure;
  /** The check succeeds only with changed tests, and nobody has agreed yet. */
  readonly needsAgreement: boolean;
}

export type VerdictEvent =
  | ({ readonly type: "read" } & Situation)
  | { readonly type: "baselineKnown" | "stop" | "interrupted" | "cleanedUp" }
  | { readonly type: "checked"; readonly result: "passed" | "failed" | "cannot start" }
  | { readonly type: "compared"; readonly isWeakened: boolean }
  | { readonly type: "answered"; readonly agreed: boolean }
  | { readonly type: "reviewed"; readonly approved: boolean }
  | { readonly type: "fault"; readonly failure: Failure };

type VerdictOperation =
  | "readWork"
  | "checkBefore"
  | "checkWork"
  | "checkWithOldTests"
  | "askAboutTests"
  | "startReviewer";

export type VerdictCommand =
  | { readonly type: VerdictOperation | "agree" | "keepApproval" | "cleanUp" }
  | { readonly type: "deliver"; readonly ruling: Ruling; readonly goesBack: boolean }
  | Interruption<VerdictOperation>
  | InterruptionWait;

const chart = setup({
  types: {} as { context: VerdictContext; input: VerdictInput; events: Stamped<VerdictEvent> },
  actions: { command: commandOf<VerdictCommand>() },
  delays: {
    timeout: ({ context }) => context.remaining,
    baselineLimit: ({ context }) => context.remaining * BASELINE_SHARE,
  },
});

const order = <Type extends VerdictCommand["type"]>(type: Type) => ({ type: "command", params: { type } }) as const;

const during = (operation: VerdictOperation) =>
  ({ entry: order(operation), exit: { type: "command", params: { type: "interrupt", operation } } }) as const;

function rule(ruling: Ruling, target = "#verdict.cleaningUp") {
  const actions = chart.assign(({ event }) => ({ ruling, failure: "failure" in event ? event.failure : undefined }));
  return { target, actions };
}

const agree = [chart.assign({ needsAgreement: false }), order("agree")];

/** A round that has changed nothing gets no other. A finding can be answered with no change. */
function goesBack({ ruling, check, review, hasFailed }: VerdictContext): boolean {
  if (ruling === "blocked") return review!.roundsLeft > 0;
  return (ruling === "check failed" || ruling === "tests refused") && check!.roundsLeft > 0 && !hasFailed;
}

const afterBaseline = [
  { guard: ({ context }: { context: VerdictContext }) => context.ruling === null, target: "work" },
  { target: "#verdict.cleaningUp" },
];

const checking = chart.createStateConfig({
  initial: "reading",
  after: { timeout: rule("check timed out", "#verdict.stopping") },
  states: {
    reading: {
      ...during("readWork"),
      on: {
        read: {
          target: "choosing",
          actions: assign(({ event: { checkedIn, hasFailed, isApproved } }) => ({ checkedIn, hasFailed, isApproved })),
        },
      },
    },
    choosing: {
      always: [
        { guard: ({ context }) => !context.check, target: "#verdict.checked" },
        { guard: ({ context }) => context.checkedIn === "copy", target: "before" },
        { target: "work" },
      ],
    },
    before: {
      ...during("checkBefore"),
      after: { baselineLimit: "givingUpBefore" },
      on: { baselineKnown: afterBaseline },
    },
    givingUpBefore: { entry: order("awaitInterruptions"), on: { interrupted: afterBaseline } },
    work: {
      ...during("checkWork"),
      on: {
        checked: [
          { guard: ({ event }) => event.result === "passed", target: "withOldTests" },
          { guard: ({ event }) => event.result === "cannot start", ...rule("check cannot start") },
          // For the user's own checkout, a copy is made only when there is something to explain.
          { guard: ({ context }) => context.checkedIn === "here", ...rule("check failed", "before") },
          rule("check failed"),
        ],
      },
    },
    withOldTests: {
      ...during("checkWithOldTests"),
      on: {
        compared: { target: "#verdict.checked", actions: assign({ needsAgreement: ({ event }) => event.isWeakened }) },
      },
    },
  },
});

/** What the check and the reviewer say of the files that one turn has left. */
export const verdictMachine = chart.createMachine({
  id: "verdict",
  context: ({ input }) => ({
    ...input,
    checkedIn: "here, with no record",
    hasFailed: false,
    isApproved: false,
    ruling: null,
    needsAgreement: false,
  }),
  initial: "checking",
  on: { stop: rule("stopped", ".stopping"), fault: rule("fault", ".stopping") },
  states: {
    checking,
    checked: {
      always: [
        { guard: ({ context }) => context.needsAgreement && context.check!.allowsTestChanges, actions: agree },
        {
          guard: ({ context }) => context.isApproved && !context.needsAgreement,
          target: "cleaningUp",
          actions: [order("keepApproval"), rule("accepted").actions],
        },
        { guard: ({ context }) => context.review !== undefined, target: "reviewing" },
        { guard: ({ context }) => !context.needsAgreement, ...rule("accepted") },
        { target: "asking" },
      ],
    },
    asking: {
      ...during("askAboutTests"),
      on: {
        answered: [{ guard: ({ event }) => event.agreed, target: "checked", actions: agree }, rule("tests refused")],
      },
    },
    reviewing: {
      ...during("startReviewer"),
      on: {
        reviewed: [
          { guard: ({ event }) => !event.approved, ...rule("blocked") },
          { guard: ({ context }) => !context.needsAgreement, ...rule("accepted") },
          { target: "cleaningUp", actions: [...agree, rule("accepted").actions] },
        ],
        fault: rule("review failed"),
      },
    },
    // The job hears nothing until no process of the check is left.
    stopping: {
      entry: order("awaitInterruptions"),
      on: { interrupted: "cleaningUp", stop: { actions: rule("stopped").actions } },
    },
    cleaningUp: {
      entry: order("cleanUp"),
      on: { cleanedUp: "given", stop: { actions: rule("stopped").actions } },
    },
    given: {
      type: "final",
      entry: {
        type: "command",
        params: ({ context }) => ({ type: "deliver", ruling: context.ruling!, goesBack: goesBack(context) }),
      },
    },
  },
});
