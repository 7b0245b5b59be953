import { assign, setup } from "xstate";
import { commandOf, type Refusal, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";

/** A job that is at work there. */
export interface Occupant {
  readonly job: string;
  /** The conversation whose process does the work, and then each above it. */
  readonly lineage: readonly string[];
  readonly writes: boolean;
}

/** What agentctl itself does to it. An update and an undo change its own files. */
export type Act = "apply" | "change" | "discard";

export interface WorkspaceInput {
  readonly path: string;
  /** Null while it is being made. */
  readonly handle: string | null;
  readonly discarded: boolean;
}

interface WorkspaceContext extends WorkspaceInput {
  readonly occupants: readonly Occupant[];
}

/** `by` are the conversations of whoever asks and of those above, who wait for the answer. */
export type WorkspaceEvent =
  | { readonly type: "made"; readonly handle: string }
  | { readonly type: "abandoned" | "removed" | "ended" | "discarded" }
  | { readonly type: "admit"; readonly by: readonly string[]; readonly writes: boolean }
  | { readonly type: "entered"; readonly occupant: Occupant }
  | { readonly type: "left"; readonly job: string }
  | { readonly type: "read"; readonly by: readonly string[] }
  | { readonly type: "begin"; readonly act: Act; readonly by: readonly string[] };

export type WorkspaceCommand = { readonly type: "removeFiles" | "forget" } | Refusal;

const chart = setup({
  types: {} as { context: WorkspaceContext; input: WorkspaceInput; events: Stamped<WorkspaceEvent> },
  actions: { command: commandOf<WorkspaceCommand>() },
});

export const atWork = (conversation: string, where: string): Failure => ({
  code: "conversation.busy",
  message: `${conversation} is at work in ${where}, so nothing was done. Wait for it, or stop it with \`agentctl cancel ${conversation}\`.`,
});

/** Whoever is in the way of this event. The agents of one tree may write side by side, since their lead answers for that. */
function rivalOf({ occupants }: WorkspaceContext, event: WorkspaceEvent): string | undefined {
  if (!("by" in event)) return undefined;
  const isRival = ({ lineage, writes }: Occupant): boolean =>
    event.type === "admit"
      ? event.writes && writes && !lineage.some((one) => event.by.includes(one))
      : !event.by.includes(lineage[0]!);
  return occupants.find(isRival)?.lineage[0];
}

const refuse = (failureFor: (context: WorkspaceContext, event: WorkspaceEvent) => Failure) =>
  chart.enqueueActions(({ context, event, enqueue }) =>
    enqueue({ type: "command", params: { type: "refuse", failure: failureFor(context, event) } }),
  );

const ifRival = {
  guard: ({ context, event }: { context: WorkspaceContext; event: WorkspaceEvent }) => !!rivalOf(context, event),
  actions: refuse((context, event) => atWork(rivalOf(context, event)!, context.path)),
};

function refuseWhile(doing: string) {
  const actions = refuse(({ path }) => ({
    code: "conversation.busy",
    message: `${path} is being ${doing} just now, so nothing was done. Try again.`,
  }));
  return { admit: { actions }, begin: { actions } };
}

const refuseAsDiscarded = refuse(({ handle }, { type }) => ({
  code: type === "admit" ? "conversation.closed" : "usage.invalid",
  message: `${handle} is discarded already. \`agentctl apply ${handle}\` still brings its work back.`,
}));

const isAct = (act: Act) => (args: { event: WorkspaceEvent }) => args.event.type === "begin" && args.event.act === act;

const acts = [
  { guard: isAct("apply"), target: "applying" },
  { guard: isAct("change"), target: "changing" },
  { target: "discarding" },
];

/** A worktree or a clone: who may work in it, and what agentctl is doing to it. */
export const workspaceMachine = chart.createMachine({
  id: "workspace",
  context: ({ input }) => ({ ...input, occupants: [] }),
  initial: "idle",
  on: {
    entered: { actions: assign({ occupants: ({ context, event }) => [...context.occupants, event.occupant] }) },
    left: {
      actions: assign({ occupants: ({ context, event }) => context.occupants.filter(({ job }) => job !== event.job) }),
    },
    read: ifRival,
    removed: ".removed",
  },
  states: {
    idle: {
      always: [
        { guard: ({ context }) => context.handle === null, target: "making" },
        { guard: ({ context }) => context.discarded, target: "discarded" },
        { target: "ready" },
      ],
    },
    making: {
      on: {
        ...refuseWhile("made"),
        made: { target: "ready", actions: assign({ handle: ({ event }) => event.handle }) },
        abandoned: "abandoned",
      },
    },
    // No agent has been there, so it holds nothing but copies.
    abandoned: { entry: { type: "command", params: { type: "removeFiles" } }, on: refuseWhile("removed") },
    ready: { always: { guard: ({ context }) => context.occupants.length > 0, target: "inUse" }, on: { begin: acts } },
    inUse: {
      always: { guard: ({ context }) => context.occupants.length === 0, target: "ready" },
      on: { admit: ifRival, begin: [ifRival, ...acts] },
    },
    applying: { tags: "acting", on: { ...refuseWhile("applied"), ended: "idle" } },
    changing: { tags: "acting", on: { ...refuseWhile("changed"), ended: "idle" } },
    discarding: {
      tags: "acting",
      on: { ...refuseWhile("removed"), discarded: { actions: assign({ discarded: true }) }, ended: "idle" },
    },
    discarded: {
      on: {
        admit: { actions: refuseAsDiscarded },
        begin: [
          { guard: isAct("change"), actions: refuseAsDiscarded },
          { guard: isAct("apply"), target: "applying" },
          { target: "discarding" },
        ],
      },
    },
    removed: { type: "final", entry: { type: "command", params: { type: "forget" } } },
  },
});
