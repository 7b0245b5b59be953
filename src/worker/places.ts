import * as Effect from "effect/Effect";
import { workerLost } from "../../adapters/agents/temporal/endings.ts";
import type { Attempt } from "../../adapters/temporal/attempt.ts";
import { Order } from "../../adapters/temporal/contract.ts";
import { failed } from "../../machines/domain/outcome.ts";
import { type WorkerCommand, type WorkerEvent, workerMachine } from "../../machines/worker.ts";
import type { Actor, Task } from "../core/actor.ts";
import { Assignment, ending, type Shop } from "./assignment.ts";

const UNREADABLE = failed({ code: "usage.invalid", message: "The worker cannot read this job. Upgrade its agentctl." });

/** Carries out what the worker's chart decides. */
export class Places {
  readonly #shop: Shop;
  readonly #hooks: Readonly<Record<"tidy" | "stopTaking" | "exit", () => void>>;
  readonly #offers = new Map<string, (verdict: "admit" | "handBack") => void>();
  #vacancy = Promise.withResolvers<void>();
  readonly actor: Actor<typeof workerMachine, WorkerEvent>;

  constructor(shop: Shop, capacity: number, hooks: Readonly<Record<"tidy" | "stopTaking" | "exit", () => void>>) {
    [this.#shop, this.#hooks] = [shop, hooks];
    this.actor = shop.interpreter.spawn(workerMachine, {
      input: { capacity },
      perform: (command: WorkerCommand) => this.#perform(command),
    });
  }

  async take(given: unknown, attempt: Attempt): Promise<void> {
    const order = Order.safeParse(given).data;
    if (attempt.earlier || !order) {
      const { report } = attempt.earlier ?? {};
      const outcome = ending(attempt.earlier ? workerLost(report?.worker ?? "that had it") : UNREADABLE);
      // If this does not get through, the next attempt says the same.
      await attempt.complete({ outcome, report }).catch(() => {});
      return;
    }
    const job = `${order.key}/${attempt.number}`;
    const verdict = new Promise<"admit" | "handBack">((resolve) => this.#offers.set(job, resolve));
    const followUp = order.conversation !== undefined;
    const vacancy = this.#vacancy.promise;
    this.actor.send({ type: "offer", job, followUp });
    const { status, context } = this.actor.snapshot;
    if (!context.waiting.includes(job) && (status === "done" || (await verdict) === "handBack")) {
      this.#offers.delete(job);
      await attempt.handBack(`${this.#shop.name} is full or draining`);
      // Holding on to Temporal's slot keeps it from offering the next job to a worker that is still full.
      return this.actor.snapshot.matches("serving") ? vacancy : undefined;
    }
    try {
      await new Assignment(this.#shop, order, attempt).carryOut(verdict);
    } finally {
      this.#offers.delete(job);
      this.actor.send({ type: "leave", job });
    }
  }

  #perform(command: WorkerCommand): Task<never> {
    return Effect.sync(() => {
      if ("job" in command) return this.#offers.get(command.job)?.(command.type);
      if (command.type !== "vacancy") return this.#hooks[command.type]();
      this.#vacancy.resolve();
      this.#vacancy = Promise.withResolvers();
    });
  }
}
