import * as Clock from "effect/Clock";
import type * as Context from "effect/Context";
import * as Effect from "effect/Effect";
import type * as Fiber from "effect/Fiber";
import * as Scope from "effect/Scope";
import type { AnyStateMachine } from "xstate";
import type { Journal } from "../../../adapters/journal/journal.ts";
import { JournalBusy } from "../../../adapters/journal/store.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { type Actor, spawnActor, type SpawnOptions } from "./actor.ts";
import type { Step } from "./step.ts";

const FLOOD_COMMIT_INTERVAL = 4;
const BUSY_RETRY = 25;

export interface StepHooks {
  readonly journal: Journal;
  /** Throws JournalBusy if the work could not begin. */
  transaction(work: () => void, synced: boolean): void;
  /** Every event has been handled, so every snapshot is current. The hook may send more. */
  quiet?(): void;
  committed?(): void;
  /** Steps have begun to wait for the journal. The returned function is called when they go on. */
  busy?(): () => void;
  /** Something threw that the supervisor survives. */
  defect(error: unknown): void;
  /** The machines may now be ahead of the journal, so no further step is taken. */
  fault(error: unknown): void;
}

interface QueuedStep {
  readonly work: () => void;
  readonly synced: boolean;
  readonly done?: (failure?: { readonly error: unknown }) => void;
}

/** Carries a request's error out of its transaction, which that undoes. */
class Rollback extends Error {}

const isFatal = (error: unknown): boolean =>
  error instanceof AgentctlError && (error.code === "journal.unwritable" || error.code === "journal.damaged");

/**
 * Runs every machine. A step takes one event from outside and all the events that machines then send each other,
 * commits what they wrote in one transaction, and only then starts their operations.
 * So a cancel crosses a whole tree at once: nothing can slip in between, and a crash cannot leave half of it.
 */
export class Interpreter {
  readonly #services: Context.Context<never>;
  readonly #hooks: StepHooks;
  readonly #clock: Clock.Clock;
  readonly #step: Step;
  readonly #mailbox: (() => void)[] = [];
  readonly #afterCommit: (() => void)[] = [];
  /** Steps that wait for a busy journal, in order. */
  readonly #queue: QueuedStep[] = [];
  #undo: (() => void)[] | undefined;
  #stepping = false;
  #flushing = false;
  #lateFlush: NodeJS.Timeout | undefined;
  #halted: { readonly error: unknown } | undefined;
  #wait: { readonly retry: NodeJS.Timeout; readonly end: (() => void) | undefined } | undefined;

  readonly scope: Scope.Scope;
  /** How many steps have begun. */
  steps = 0;

  static readonly make = Effect.fnUntraced(function* (hooks: StepHooks) {
    // A scope of their own, or actors spawned later would be closed before what was acquired after the interpreter.
    const actors = yield* Scope.fork(yield* Effect.scope);
    return new Interpreter(yield* Effect.context<never>(), actors, yield* Clock.Clock, hooks);
  });

  /** For charts that write no journal, such as the daemon's own. They go on while the journal is busy or has failed. */
  static readonly standalone = (defect: StepHooks["defect"]) =>
    Interpreter.make({ journal: undefined as never, transaction: (work) => work(), defect, fault: defect });

  private constructor(services: Context.Context<never>, scope: Scope.Scope, clock: Clock.Clock, hooks: StepHooks) {
    this.#services = services;
    this.scope = scope;
    this.#clock = clock;
    this.#hooks = hooks;
    this.#step = {
      journal: hooks.journal,
      afterCommit: (start) => void this.#afterCommit.push(start),
      onRollback: (undo) => void this.#undo?.push(undo),
    };
  }

  get waitsForJournal(): boolean {
    return this.#wait !== undefined;
  }

  get halted(): boolean {
    return this.#halted !== undefined;
  }

  /** The wall clock, for dates. It can jump, so nothing is timed by it. The journal takes only whole milliseconds. */
  now(): number {
    return Math.floor(this.#clock.currentTimeMillisUnsafe());
  }

  /** Monotonic milliseconds, for durations. */
  elapsed(): number {
    return Number(this.#clock.monotonicTimeNanosUnsafe()) / 1e6;
  }

  spawn<Machine extends AnyStateMachine, Event, Command>(
    machine: Machine,
    options: SpawnOptions<Machine, Event, Command>,
  ): Actor<Machine, Event> {
    return spawnActor(this, machine, options);
  }

  fork<A, E>(effect: Effect.Effect<A, E>): Fiber.Fiber<A, E> {
    return Effect.runForkWith(this.#services)(effect);
  }

  /** Takes a step, or joins the one under way. What `work` throws goes to `onError`, and the step goes on. */
  step(work: (step: Step) => void, onError?: (error: unknown, step: Step) => void): void {
    const run = (): void => this.#contain(() => work(this.#step), onError);
    if (this.#stepping) run();
    else this.#submit({ work: run, synced: false });
  }

  /** Delivers in this step, behind what the mailbox already holds. */
  post(delivery: (step: Step) => void): void {
    this.step((step) => this.#mailbox.push(() => delivery(step)));
  }

  /** Sees to a commit for events that were appended outside a step. All that one read brings shares it. */
  flushSoon(): void {
    if (this.#flushing || this.#stepping) return;
    this.#flushing = true;
    queueMicrotask(() => this.step(() => (this.#flushing = false)));
  }

  /** The same for a job that floods, whose reads are many and small: those of a few milliseconds share a commit. */
  flushInAMoment(): void {
    this.#lateFlush ??= setTimeout(() => {
      this.#lateFlush = undefined;
      this.flushSoon();
    }, FLOOD_COMMIT_INTERVAL);
  }

  /**
   * A step for a caller, who gets its result once that is committed. If `work` throws, nothing has happened: its
   * writes and the events that it sent are dropped. A `synced` commit also survives a power cut.
   */
  request<Result>(work: (step: Step) => Result, synced = false): Promise<Result> {
    return new Promise((resolve, reject) => {
      let result: Result;
      this.#submit({
        work: () => void (result = this.#undoable(() => work(this.#step))),
        synced,
        done: (failure) => (failure ? reject(failure.error as Error) : resolve(result)),
      });
    });
  }

  /** Logs a defect that is otherwise dealt with. The error of a journal that has failed is thrown again. */
  noteFailure(error: unknown): void {
    if (isFatal(error)) throw error;
    if (!(error instanceof AgentctlError) || error.code === "internal.error") this.#hooks.defect(error);
  }

  halt(error: unknown): void {
    this.#halted ??= { error };
    this.#afterCommit.length = 0;
    clearTimeout(this.#lateFlush);
    this.#stopWaiting();
    for (const { done } of this.#queue.splice(0)) done?.(this.#halted);
  }

  #contain(work: () => void, onError?: (error: unknown, step: Step) => void): void {
    // Within a request's own work, an error must reach the request.
    if (this.#undo) return work();
    try {
      work();
    } catch (error) {
      if (isFatal(error)) throw error;
      if (onError) this.#contain(() => onError(error, this.#step));
      else this.#hooks.defect(error);
    }
  }

  #undoable<Result>(work: () => Result): Result {
    const [undo, operations] = [(this.#undo = [] as (() => void)[]), this.#afterCommit.length];
    try {
      return work();
    } catch (error) {
      this.#mailbox.length = 0;
      this.#afterCommit.length = operations;
      for (const takeBack of undo.reverse()) takeBack();
      this.noteFailure(error);
      throw new Rollback("", { cause: error });
    } finally {
      this.#undo = undefined;
    }
  }

  #submit(step: QueuedStep): void {
    if (this.#halted) return step.done?.(this.#halted);
    this.#queue.push(step);
    if (!this.#stepping && !this.#wait) this.#runQueue();
  }

  #runQueue(): void {
    for (let step; (step = this.#queue.shift());) {
      try {
        this.#commit(step);
        step.done?.();
      } catch (error) {
        if (error instanceof JournalBusy) return this.#waitForJournal(step);
        step.done?.({ error: error instanceof Rollback ? error.cause : error });
        if (!(error instanceof Rollback)) return this.#fail(error);
      }
      this.#stopWaiting();
      this.#hooks.committed?.();
      // An operation may answer at once. That step then carries on with this list, which keeps the order.
      for (let start; (start = this.#afterCommit.shift());) this.#startOperation(start);
      if (this.#wait) return;
    }
  }

  #commit({ work, synced }: QueuedStep): void {
    this.#stepping = true;
    this.steps++;
    try {
      this.#hooks.transaction(() => {
        work();
        do {
          for (let delivery; (delivery = this.#mailbox.shift());) this.#contain(delivery);
          this.#contain(() => this.#hooks.quiet?.());
        } while (this.#mailbox.length > 0);
      }, synced);
    } finally {
      this.#stepping = false;
    }
  }

  #startOperation(start: () => void): void {
    try {
      start();
    } catch (error) {
      this.#hooks.defect(error);
    }
  }

  #waitForJournal(step: QueuedStep): void {
    this.#queue.unshift(step);
    const end = this.#wait ? this.#wait.end : this.#hooks.busy?.();
    this.#wait = { retry: setTimeout(() => this.#runQueue(), BUSY_RETRY), end };
  }

  #stopWaiting(): void {
    clearTimeout(this.#wait?.retry);
    this.#wait?.end?.();
    this.#wait = undefined;
  }

  #fail(error: unknown): void {
    if (this.#halted) return;
    this.halt(error);
    this.#hooks.fault(error);
  }
}
