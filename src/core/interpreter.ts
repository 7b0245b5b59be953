import * as Cause from "effect/Cause";
import * as Clock from "effect/Clock";
import type * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import * as Exit from "effect/Exit";
import * as FiberMap from "effect/FiberMap";
import * as Scope from "effect/Scope";
import type { AnyStateMachine, EventObject, InputFrom, SnapshotFrom } from "xstate";
import type { Refusal } from "../../machines/domain/command.ts";
import { AgentctlError, errorOf } from "../../machines/domain/failure.ts";
import { type Action, initialStep, nextStep } from "./transition.ts";

/** Work outside the process. It starts once its step is committed, and may answer with an event. */
export type Task<Event> = Effect.Effect<Event | void>;

export interface Actor<Machine extends AnyStateMachine, Event> {
  readonly snapshot: SnapshotFrom<Machine>;
  /** Owns the machine's timers, its tasks, and the scopes of the machines under it. */
  readonly scope: Scope.Scope;
  send(event: Event): void;
  /** Throws if the chart would refuse the event. Changes nothing. */
  check(event: Event): void;
  stop(): void;
}

export interface SpawnOptions<Machine extends AnyStateMachine, Event, Command> {
  readonly input: InputFrom<Machine>;
  readonly parent?: Scope.Scope;
  /** Runs inside the step. It may write the journal and send events; anything else must be the task that it returns. */
  readonly perform: (command: Command, event: Event) => Task<Event> | void;
}

export interface StepHooks {
  transaction(work: () => void, synced: boolean): void;
  /** Every event has been handled, so every snapshot is current. It may send more. */
  quiet(): void;
  committed(): void;
  /** The machines may now be ahead of the journal, so no further step is taken. */
  fault(error: unknown): void;
}

function throwIfRefused(actions: readonly Action[]): void {
  const refusal = actions.find((action) => action.type === "command" && action.params.type === "refuse");
  if (refusal) throw errorOf((refusal.params as Refusal).failure);
}

/**
 * Runs every machine. A step takes one event from outside and all the events that machines then send each other,
 * commits what they wrote in one transaction, and only then starts their tasks.
 * So a cancel crosses a whole tree at once: nothing can slip in between, and a crash cannot leave half of it.
 */
export class Interpreter {
  readonly #services: Context.Context<never>;
  readonly #scope: Scope.Scope;
  readonly #hooks: StepHooks;
  readonly #clock: Clock.Clock;
  readonly #mailbox: (() => void)[] = [];
  readonly #afterCommit: (() => void)[] = [];
  #stepping = false;
  #halted: { readonly error: unknown } | undefined;
  #tasks = 0;

  static readonly make = Effect.fnUntraced(function* (hooks: StepHooks) {
    return new Interpreter(yield* Effect.context<never>(), yield* Effect.scope, yield* Clock.Clock, hooks);
  });

  /** For charts that write no journal, such as the daemon's own. They go on while the journal is busy or has failed. */
  static readonly standalone = (fault: StepHooks["fault"]) =>
    Interpreter.make({ transaction: (work) => work(), quiet() {}, committed() {}, fault });

  private constructor(services: Context.Context<never>, scope: Scope.Scope, clock: Clock.Clock, hooks: StepHooks) {
    this.#services = services;
    this.#scope = scope;
    this.#clock = clock;
    this.#hooks = hooks;
  }

  get stepping(): boolean {
    return this.#stepping;
  }

  get halted(): boolean {
    return this.#halted !== undefined;
  }

  now(): number {
    return this.#clock.currentTimeMillisUnsafe();
  }

  /** Takes a step, or joins the one under way. Never throws: a fault goes to the hook. */
  step(work: () => void, synced = false): void {
    if (this.#halted) return;
    if (this.#stepping) return work();
    try {
      this.#stepping = true;
      this.#hooks.transaction(() => this.#drain(work), synced);
      this.#stepping = false;
      this.#hooks.committed();
      // A task may answer at once. That step then carries on with this list, which keeps the order.
      while (this.#afterCommit.length > 0) this.#afterCommit.shift()!();
    } catch (error) {
      this.#fail(error);
    }
  }

  /** A step for a caller, who gets its result or its error. `work` may refuse, but only before it changes anything. */
  request<Result>(work: () => Result, synced = false): Result {
    let finish: (() => Result) | undefined;
    this.step(() => {
      try {
        const result = work();
        finish = () => result;
      } catch (error) {
        if (!(error instanceof AgentctlError) || error.code.startsWith("journal.")) throw error;
        finish = () => {
          throw error;
        };
      }
    }, synced);
    if (this.#halted) throw this.#halted.error;
    return finish!();
  }

  /** For work that outlives the machine which calls for it. */
  afterCommit(start: () => void): void {
    this.#afterCommit.push(start);
  }

  /** For a machine that lives in the journal alone: where an event would take it. Throws if it refuses. */
  consult<Machine extends AnyStateMachine>(
    machine: Machine,
    input: InputFrom<Machine>,
    event?: EventObject,
  ): SnapshotFrom<Machine> {
    const [initial] = initialStep(machine, input);
    const [snapshot, actions] = event ? nextStep(machine, initial, event) : [initial, []];
    throwIfRefused(actions);
    return snapshot as SnapshotFrom<Machine>;
  }

  halt(error: unknown): void {
    this.#halted ??= { error };
    this.#afterCommit.length = 0;
  }

  spawn<Machine extends AnyStateMachine, Event, Command>(
    machine: Machine,
    { input, parent = this.#scope, perform }: SpawnOptions<Machine, Event, Command>,
  ): Actor<Machine, Event> {
    const scope = Scope.forkUnsafe(parent);
    const fibers = Effect.runSync(Scope.provide(FiberMap.make<string | number, unknown, never>(), scope));
    const [initial, initialActions] = initialStep(machine, input);
    let snapshot = initial;

    const fork = (key: string | number, task: Task<Event>): void => {
      const fiber = Effect.runForkWith(this.#services)(task);
      FiberMap.setUnsafe(fibers, key, fiber);
      fiber.addObserver((exit) => {
        if (Exit.isSuccess(exit)) return exit.value === undefined ? undefined : actor.send(exit.value);
        if (!Cause.hasInterruptsOnly(exit.cause)) this.#fail(Cause.squash(exit.cause));
      });
    };

    const execute = (actions: readonly Action[], event: Event): void => {
      for (const action of actions) {
        if (action.type === "command") {
          const task = perform(action.params as Command, event);
          if (task) this.#afterCommit.push(() => fork(++this.#tasks, task));
        } else if (action.type === "xstate.raise" && action.params.delay !== undefined) {
          // A timer fires only between steps and is withdrawn within one, so a stale timer event cannot exist.
          fork(
            action.params.id,
            Effect.as(Effect.sleep(Math.max(1, action.params.delay)), action.params.event as Event),
          );
        } else if (action.type === "xstate.cancel") {
          Effect.runFork(FiberMap.remove(fibers, action.params.sendId));
        }
      }
      if (snapshot.status === "done") actor.stop();
    };

    const next = (event: Event) =>
      nextStep(machine, snapshot, { ...(event as EventObject), at: this.now() } as EventObject);
    const actor: Actor<Machine, Event> = {
      scope,
      get snapshot() {
        return snapshot as SnapshotFrom<Machine>;
      },
      send: (event) =>
        this.#post(() => {
          if (snapshot.status !== "active") return;
          const [after, actions] = next(event);
          snapshot = after;
          execute(actions, event);
        }),
      check: (event) => throwIfRefused(next(event)[1]),
      // Behind the tasks of the last step, which would otherwise find the scope closed.
      stop: () => this.step(() => this.#afterCommit.push(() => void Effect.runFork(Scope.close(scope, Exit.void)))),
    };
    this.#post(() => execute(initialActions, { type: "xstate.init" } as Event));
    return actor;
  }

  #post(delivery: () => void): void {
    this.step(() => this.#mailbox.push(delivery));
  }

  #drain(work: () => void): void {
    work();
    do {
      while (this.#mailbox.length > 0) this.#mailbox.shift()!();
      this.#hooks.quiet();
    } while (this.#mailbox.length > 0);
  }

  #fail(error: unknown): void {
    if (this.#halted) return;
    this.halt(error);
    this.#hooks.fault(error);
  }
}
