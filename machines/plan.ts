import { assign, setup } from "xstate";
import { commandOf, type Interruption, type InterruptionWait, type Stamped } from "./domain/command.ts";
import type { Failure } from "./domain/failure.ts";
import type { PlanState } from "./domain/plan.ts";

/** A task that has yet to land. One that asks the user leaves its place to another. */
export interface OpenTask {
  readonly key: string;
  /** The keys of the open tasks that it waits for. */
  readonly after: readonly string[];
  readonly state: "waiting" | "active" | "asking" | "failed" | "stopped";
}

export interface PlanInput {
  readonly tasks: readonly OpenTask[];
  readonly parallel: number;
  /** It ends with a push, and perhaps a pull request. */
  readonly publishes?: boolean;
}

export type PlanEnd = Extract<PlanState, "ended" | "cancelled" | "interrupted">;

interface PlanContext extends PlanInput {
  /** How many tasks have a chart. One that has landed keeps that while its worktree is removed. */
  readonly live: number;
  readonly end: PlanEnd;
  /** Why no further task starts. */
  readonly failure?: Failure;
}

export type PlanEvent =
  | ({ readonly type: "replanned" } & PlanInput)
  | { readonly type: "begun" | "published" | "taskLeft" | "cancel" | "shutdown" | "interrupted" }
  | {
      readonly type: "taskChanged";
      readonly key: string;
      readonly state: Exclude<OpenTask["state"], "waiting"> | "landed";
      readonly failure?: Failure;
    }
  | { readonly type: "fault"; readonly failure: Failure };

export type PlanCommand =
  | { readonly type: "begin" | "cancelBaseCheck" | "publish" | "finish" }
  | { readonly type: "startTask"; readonly key: string }
  | { readonly type: "stopTask"; readonly key: string; readonly how: "cancel" | "shutdown" }
  | Interruption<"begin" | "publish">
  | InterruptionWait;

const chart = setup({
  types: {} as { context: PlanContext; input: PlanInput; events: Stamped<PlanEvent> },
  actions: { command: commandOf<PlanCommand>() },
});

const order = <Type extends PlanCommand["type"]>(type: Type) => ({ type: "command", params: { type } }) as const;

const isUnderWay = ({ state }: OpenTask): boolean => state === "active" || state === "asking";

function nextToStart({ tasks, parallel, failure }: PlanContext): OpenTask[] {
  const room = failure ? 0 : parallel - tasks.filter(({ state }) => state === "active").length;
  if (room <= 0) return [];
  const open = new Set(tasks.map(({ key }) => key));
  const isReady = ({ state, after }: OpenTask): boolean => state === "waiting" && !after.some((key) => open.has(key));
  return tasks.values().filter(isReady).take(room).toArray();
}

const startTasks = chart.enqueueActions(({ context, enqueue }) => {
  const starting = new Set(nextToStart(context));
  enqueue.assign({
    tasks: context.tasks.map((task) => (starting.has(task) ? { ...task, state: "active" as const } : task)),
    live: context.live + starting.size,
  });
  for (const { key } of starting) enqueue({ type: "command", params: { type: "startTask", key } });
});

/** A task that is under way goes on, unless it has left the plan. */
const replan = chart.enqueueActions(({ context, event, enqueue }) => {
  if (event.type !== "replanned") return;
  const underWay = new Map(context.tasks.filter(isUnderWay).map((task) => [task.key, task]));
  const tasks = event.tasks.map((task) => ({ ...task, state: underWay.get(task.key)?.state ?? task.state }));
  const dropped = [...underWay.values()].filter(({ key }) => !tasks.some((task) => task.key === key));
  const { parallel, publishes } = event;
  enqueue.assign({ tasks: [...tasks, ...dropped], parallel, publishes, failure: undefined });
  for (const { key } of dropped) enqueue({ type: "command", params: { type: "stopTask", key, how: "cancel" } });
});

const stop = (how: "cancel" | "shutdown") =>
  chart.enqueueActions(({ context, enqueue }) => {
    enqueue.assign({ end: how === "cancel" ? "cancelled" : "interrupted" });
    for (const { key } of context.tasks.filter(isUnderWay))
      enqueue({ type: "command", params: { type: "stopTask", key, how } });
  });

const UNPUBLISHED = {
  cancel: { code: "operation.cancelled", message: "The plan was cancelled while its branch was being published." },
  shutdown: { code: "job.interrupted", message: "The supervisor stopped while the branch was being published." },
} as const satisfies Record<string, Failure>;

const joined = (first: Failure | undefined, second: Failure): Failure =>
  first ? { ...first, message: `${first.message}\n${second.message}` } : second;

/** Starts each task once those that it waits for have landed. */
export const planMachine = chart.createMachine({
  id: "plan",
  context: ({ input }) => ({ ...input, live: 0, end: "ended" }),
  initial: "checkingBase",
  on: {
    taskChanged: {
      actions: assign(({ context, event: { key, state, failure } }) => ({
        tasks: context.tasks.flatMap((task) =>
          task.key !== key ? task : state === "landed" ? [] : { ...task, state },
        ),
        failure: context.failure ?? (state === "stopped" ? failure : undefined),
      })),
    },
    taskLeft: { actions: assign({ live: ({ context }) => context.live - 1 }) },
  },
  states: {
    checkingBase: {
      entry: order("begin"),
      exit: { type: "command", params: { type: "interrupt", operation: "begin" } },
      on: {
        begun: "running",
        replanned: { actions: replan },
        fault: { target: "ended", actions: assign({ failure: ({ event }) => event.failure }) },
        cancel: { target: "stoppingBaseCheck", actions: [stop("cancel"), order("cancelBaseCheck")] },
        shutdown: { target: "stoppingBaseCheck", actions: stop("shutdown") },
      },
    },
    stoppingBaseCheck: { tags: "ending", entry: order("awaitInterruptions"), on: { interrupted: "ended" } },
    running: {
      always: [
        { guard: ({ context }) => nextToStart(context).length > 0, actions: startTasks },
        { guard: ({ context }) => context.live === 0 && context.publishes === true, target: "publishing" },
        { guard: ({ context }) => context.live === 0, target: "ended" },
      ],
      on: {
        replanned: { actions: replan },
        cancel: { target: "stopping", actions: stop("cancel") },
        shutdown: { target: "stopping", actions: stop("shutdown") },
      },
    },
    publishing: {
      tags: "ending",
      entry: order("publish"),
      exit: { type: "command", params: { type: "interrupt", operation: "publish" } },
      on: {
        published: "ended",
        fault: {
          target: "ended",
          actions: assign({ failure: ({ context, event }) => joined(context.failure, event.failure) }),
        },
        cancel: { target: "stoppingPublishing", actions: assign({ end: "cancelled", failure: UNPUBLISHED.cancel }) },
        shutdown: {
          target: "stoppingPublishing",
          actions: assign({ end: "interrupted", failure: UNPUBLISHED.shutdown }),
        },
      },
    },
    stoppingPublishing: { tags: "ending", entry: order("awaitInterruptions"), on: { interrupted: "ended" } },
    stopping: { tags: "ending", always: { guard: ({ context }) => context.live === 0, target: "ended" } },
    ended: { type: "final", entry: order("finish") },
  },
});
