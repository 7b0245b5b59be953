import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import * as Fiber from "effect/Fiber";
import * as FiberSet from "effect/FiberSet";
import { workerLost } from "../../adapters/agents/temporal/endings.ts";
import type { Attempt } from "../../adapters/temporal/attempt.ts";
import { Envelope, Order } from "../../adapters/temporal/contract.ts";
import { VERSION } from "../../adapters/wire/version.ts";
import { failed, type Outcome } from "../../machines/domain/outcome.ts";
import { type WorkerCommand, type WorkerEvent, workerMachine } from "../../machines/worker.ts";
import type { Actor, Operation } from "../core/runtime/actor.ts";
import { tryAsync } from "../host/typed-failure.ts";
import type { WorkerContext } from "./context.ts";
import { ending, LeasedJob } from "./leased-job.ts";

const otherVersion = (worker: string, version = "an earlier version"): Outcome =>
  failed({
    code: "daemon.version",
    message: `The worker ${worker} runs agentctl ${VERSION}, and the job came from ${version}. Nothing has run. Install one version on both machines, restart the worker and the daemon, and send the job again.`,
  });

type Verdict = "admit" | "handBack";

export interface AdmissionOptions extends Readonly<Record<"collectGarbage" | "stopTaking", Effect.Effect<void>>> {
  readonly capacity: number;
}

/** Admits the jobs that Temporal offers, or hands them back, as the worker's chart decides. */
export class Admission {
  readonly #worker: WorkerContext;
  readonly #options: AdmissionOptions;
  readonly #fibers: FiberSet.FiberSet<void, never>;
  readonly #actor: Actor<typeof workerMachine, WorkerEvent>;
  readonly #verdicts = new Map<string, Deferred.Deferred<Verdict>>();
  readonly #drained = Deferred.makeUnsafe<void>();
  #placeFreed = Deferred.makeUnsafe<void>();

  /** Closing the scope stops the trees that are at work. */
  static readonly make = Effect.fnUntraced(function* (worker: WorkerContext, options: AdmissionOptions) {
    return new Admission(worker, options, yield* FiberSet.make<void, never>());
  });

  private constructor(worker: WorkerContext, options: AdmissionOptions, fibers: FiberSet.FiberSet<void, never>) {
    [this.#worker, this.#options, this.#fibers] = [worker, options, fibers];
    this.#actor = worker.interpreter.spawn(workerMachine, {
      input: { capacity: options.capacity },
      perform: (command: WorkerCommand) => this.#perform(command),
    });
  }

  /** Takes nothing new, and waits until the trees that are at work have ended. */
  readonly drain: Effect.Effect<void> = Effect.suspend(() => {
    this.#worker.say(`Draining: ${this.#actor.snapshot.context.busy} at work. Another signal stops them at once.`);
    this.#actor.send({ type: "drain" });
    return Deferred.await(this.#drained);
  });

  /** Temporal's slot is in use until this ends. */
  take(given: unknown, attempt: Attempt): Effect.Effect<void> {
    const envelope = Envelope.safeParse(given).data;
    const order = envelope?.version === VERSION ? Order.safeParse(envelope.order).data : undefined;
    if (order && !attempt.earlier) return this.#offer(order, attempt);
    const { report } = attempt.earlier ?? {};
    const outcome = ending(
      attempt.earlier
        ? workerLost(report?.worker ?? "that had it")
        : otherVersion(this.#worker.name, envelope?.version),
    );
    // If this result does not get through, the next attempt says the same.
    return Effect.ignore(tryAsync(() => attempt.complete({ outcome, report })));
  }

  #offer(order: Order, attempt: Attempt): Effect.Effect<void> {
    const job = `${order.key}/${attempt.number}`;
    return Effect.gen({ self: this }, function* () {
      const verdict = yield* Deferred.make<Verdict>();
      const placeFreed = this.#placeFreed;
      this.#verdicts.set(job, verdict);
      this.#actor.send({ type: "offer", job, followUp: order.conversation !== undefined });
      const { status, context } = this.#actor.snapshot;
      if (!context.waiting.includes(job) && (status === "done" || (yield* Deferred.await(verdict)) === "handBack")) {
        yield* Effect.promise(() => attempt.handBack(`${this.#worker.name} is full or draining`));
        // Holding on to Temporal's slot keeps Temporal from offering the next job to a worker that is still full.
        if (this.#actor.snapshot.matches("serving")) yield* this.#untilClosed(Deferred.await(placeFreed));
        return;
      }
      yield* Effect.suspend(() => new LeasedJob(this.#worker, order, attempt).carryOut(Deferred.await(verdict))).pipe(
        // The heartbeat timeout tells the submitter.
        Effect.catch(({ message }) => Effect.sync(() => this.#worker.say(`${order.key} has no result: ${message}`))),
        (work) => this.#untilClosed(work),
      );
      this.#actor.send({ type: "leave", job });
    }).pipe(Effect.ensuring(Effect.sync(() => this.#verdicts.delete(job))));
  }

  /** Waits for `work`, which the end of the worker's scope interrupts. */
  #untilClosed(work: Effect.Effect<void>): Effect.Effect<unknown> {
    return Effect.flatMap(FiberSet.run(this.#fibers, work), Fiber.await);
  }

  #perform(command: WorkerCommand): Operation<never> {
    switch (command.type) {
      case "admit":
      case "handBack": {
        const verdict = this.#verdicts.get(command.job);
        return verdict ? Effect.asVoid(Deferred.succeed(verdict, command.type)) : Effect.void;
      }
      case "placeFreed": {
        const awaited = this.#placeFreed;
        this.#placeFreed = Deferred.makeUnsafe();
        return Effect.asVoid(Deferred.succeed(awaited, undefined));
      }
      case "exit":
        return Effect.asVoid(Deferred.succeed(this.#drained, undefined));
      default:
        return this.#options[command.type];
    }
  }
}
