import * as Cause from "effect/Cause";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as Fiber from "effect/Fiber";
import * as Scope from "effect/Scope";
import type { AnyStateMachine, EventObject, InputFrom, SnapshotFrom } from "xstate";
import type { ForInterpreter, Interruption } from "../../../machines/domain/command.ts";
import { type AgentctlError, asAgentctlError, type Failure, failureOf } from "../../../machines/domain/failure.ts";
import type { Interpreter } from "./interpreter.ts";
import type { Step } from "./step.ts";
import { type Action, firstTransition, nextTransition, throwIfRefused, type Transition } from "./transition.ts";

/** So many times in one step is `onFailure` asked, in case its answer fails in turn. */
const MAX_FAILURES_PER_STEP = 5;

/** Work outside the process. An operation starts once its step is committed, and may answer with an event. */
export type Operation<Event> = Effect.Effect<Event | void, AgentctlError>;

/** An operation from a promise. The signal fires when the operation ends, however it ends. An interruption lasts until the promise settles. */
export function operation<Event>(work: (signal: AbortSignal) => Promise<Event | void>): Operation<Event> {
  return Effect.callback((resume) => {
    const stop = new AbortController();
    const finish = (result: Operation<Event>): void => {
      stop.abort();
      resume(result);
    };
    const settled = work(stop.signal).then(
      (event) => finish(Effect.succeed(event)),
      (error: unknown) => finish(Effect.fail(asAgentctlError(error))),
    );
    return Effect.promise(() => {
      stop.abort();
      return settled;
    });
  });
}

/** A running chart. */
export interface Actor<Machine extends AnyStateMachine, Event> {
  readonly snapshot: SnapshotFrom<Machine>;
  /** Owns the actor's timers, its operations, and the scopes of the actors under it. */
  readonly scope: Scope.Scope;
  send(event: Event): void;
  /** Throws if the chart would refuse the event. Changes nothing. */
  throwIfRefused(event: Event): void;
  stop(): void;
}

export interface SpawnOptions<Machine extends AnyStateMachine, Event, Command> {
  readonly input: InputFrom<Machine>;
  readonly parent?: Scope.Scope;
  /** Runs after each transition, before its commands. The first time there is no snapshot before. */
  readonly project?: (step: Step, now: SnapshotFrom<Machine>, before: SnapshotFrom<Machine> | undefined) => void;
  /** It may write the journal and send events; anything else must be the operation that it returns. */
  readonly perform: (command: Exclude<Command, ForInterpreter>, step: Step, event: Event) => Operation<Event> | void;
  /** A command or its operation has failed, or else the chart or the projection. The other commands still run. */
  readonly onFailure?: (failure: Failure, command: Command | undefined, step: Step) => Event | void;
}

/** A timer or an operation. An answer counts only while its entry is listed, so no stale event reaches a chart. */
interface Pending {
  /** A timer's id, or the type of an operation's command. */
  readonly name: string;
  fiber?: Fiber.Fiber<unknown, unknown>;
}

export function spawnActor<Machine extends AnyStateMachine, Event, Command>(
  interpreter: Interpreter,
  machine: Machine,
  { input, parent = interpreter.scope, project, perform, onFailure }: SpawnOptions<Machine, Event, Command>,
): Actor<Machine, Event> {
  const initial = firstTransition(machine, input);
  const scope = Scope.forkUnsafe(parent);
  const pending = new Set<Pending>();
  let snapshot = initial[0] as SnapshotFrom<Machine>;
  let failures = { step: 0, count: 0 };
  /** Each fiber that has not ended, with its entry. That is no longer pending if the fiber has been interrupted. */
  const fibers = new Map<Fiber.Fiber<unknown, unknown>, Pending>();
  let open = true;

  function interrupt(step: Step, name: string): void {
    for (const entry of pending) {
      if (entry.name !== name) continue;
      pending.delete(entry);
      if (entry.fiber) step.afterCommit(() => entry.fiber?.interruptUnsafe());
    }
  }

  const interruptionsOver = Effect.suspend(() => {
    const interrupted = [...fibers].flatMap(([fiber, entry]) => (pending.has(entry) ? [] : [fiber]));
    return Effect.as(Fiber.awaitAll(interrupted), { type: "interrupted" } as Event);
  });

  function fail(step: Step, error: unknown, command: Command | undefined): void {
    interpreter.noteFailure(error);
    failures = { step: interpreter.steps, count: failures.step === interpreter.steps ? failures.count + 1 : 1 };
    if (failures.count > MAX_FAILURES_PER_STEP) return;
    const event = onFailure?.(failureOf(error), command, step);
    if (event) actor.send(event);
  }

  function guarded(work: (step: Step) => void, command?: Command): void {
    interpreter.step(work, (error, step) => fail(step, error, command));
  }

  function fork(entry: Pending, work: Operation<Event>, command?: Command): void {
    if (!open || !pending.has(entry)) return;
    const fiber = (entry.fiber = interpreter.fork(work));
    fibers.set(fiber, entry);
    fiber.addObserver((exit) => {
      fibers.delete(fiber);
      const silent = Exit.isSuccess(exit) ? exit.value === undefined : Cause.hasInterruptsOnly(exit.cause);
      if (silent) return void pending.delete(entry);
      interpreter.post((step) => {
        if (!pending.delete(entry)) return;
        if (Exit.isSuccess(exit)) deliver(exit.value as Event);
        else fail(step, Cause.squash(exit.cause), command);
      });
    });
  }

  function execute(step: Step, action: Action, event: Event): void {
    if (action.type === "xstate.cancel") return interrupt(step, action.params.sendId);
    if (action.type === "xstate.raise") {
      const { id, delay, event: due } = action.params;
      if (delay === undefined) return;
      const timer = { name: id };
      pending.add(timer);
      return fork(timer, Effect.as(Effect.sleep(Math.max(1, delay)), due as Event));
    }
    if (action.params.type === "interrupt") return interrupt(step, (action.params as Interruption).operation);
    const command = action.params as Exclude<Command, ForInterpreter>;
    guarded(() => {
      const work = action.params.type === "awaitInterruptions" ? interruptionsOver : perform(command, step, event);
      if (!work) return;
      const entry = { name: action.params.type };
      pending.add(entry);
      step.afterCommit(() => fork(entry, work, command));
    }, command);
  }

  function enter(
    step: Step,
    [now, actions]: Transition,
    before: SnapshotFrom<Machine> | undefined,
    event: Event,
  ): void {
    snapshot = now as SnapshotFrom<Machine>;
    if (project) guarded(() => project(step, snapshot, before));
    for (const action of actions) execute(step, action, event);
    if (now.status === "done") actor.stop();
  }

  const next = (event: Event): Transition =>
    nextTransition(machine, snapshot, { ...(event as EventObject), at: interpreter.elapsed() } as EventObject);

  function deliver(event: Event): void {
    if (open && (snapshot as Transition[0]).status === "active")
      guarded((step) => enter(step, next(event), snapshot, event));
  }

  const close = (): void => void Effect.runFork(Scope.close(scope, Exit.void));
  const actor: Actor<Machine, Event> = {
    scope,
    get snapshot() {
      return snapshot;
    },
    send: (event) => interpreter.post(() => deliver(event)),
    throwIfRefused: (event) => throwIfRefused(next(event)),
    // Behind the operations of the last step, which would otherwise find the scope closed.
    stop: () => interpreter.step((step) => step.afterCommit(close)),
  };
  const endFibers = Effect.sync(() => {
    open = false;
    for (const fiber of fibers.keys()) fiber.interruptUnsafe();
  });
  Effect.runSync(Scope.addFinalizer(scope, endFibers));
  interpreter.step((step) => {
    step.onRollback(close);
    interpreter.post(() => enter(step, initial, undefined, { type: "xstate.init" } as Event));
  });
  return actor;
}
