import * as Effect from "effect/Effect";
import { cutOff } from "../../adapters/agents/temporal/endings.ts";
import type { Attempt } from "../../adapters/temporal/attempt.ts";
import { reasonOf } from "../../adapters/temporal/connection.ts";
import { type Order, pack, PART_LENGTH, type Report, type Result } from "../../adapters/temporal/contract.ts";
import { failureOf } from "../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../machines/domain/outcome.ts";
import { type LeaseCommand, type LeaseEvent, leaseMachine } from "../../machines/lease.ts";
import type { Backend } from "../api/backend.ts";
import type { JobHandle, Orchestrator, RunOptions } from "../api/orchestrator.ts";
import { finalTurn } from "../api/records.ts";
import type { Params } from "../api/requests.ts";
import type { Actor, Task } from "../core/actor.ts";
import type { Interpreter } from "../core/interpreter.ts";
import { expandPath } from "../home.ts";
import { deliverablesOf } from "./desk.ts";
import { TAIL, Tail } from "./tail.ts";

/** What all of a worker's assignments share. */
export interface Shop {
  readonly name: string;
  readonly agents: Orchestrator;
  readonly backend: Backend;
  readonly interpreter: Interpreter;
  readonly env: Params<"start">["env"];
  /** Where a job works unless it says otherwise. */
  readonly base: string;
  readonly say: (text: string) => void;
}

const CANCELLED = cancelled("Its workflow was cancelled.");
const REVOKED = cancelled("Temporal no longer counts it as this worker's.");

/** One job of the pool's on this worker. It carries out what the lease's chart decides. */
export class Assignment {
  readonly #shop: Shop;
  readonly #order: Order;
  readonly #attempt: Attempt;
  readonly #lease: Actor<typeof leaseMachine, LeaseEvent>;
  readonly #tail = new Tail();
  /** Its reason is the outcome. */
  readonly #stop = new AbortController();
  readonly #letGo = Promise.withResolvers<void>();
  /** Set once it is ready to begin, and resolved when Temporal has stored the mark. */
  #mark: PromiseWithResolvers<void> | undefined;
  #job: JobHandle | undefined;
  #result: Result | undefined;
  #failing = false;

  constructor(shop: Shop, order: Order, attempt: Attempt) {
    [this.#shop, this.#order, this.#attempt] = [shop, order, attempt];
    this.#lease = shop.interpreter.spawn(leaseMachine, {
      input: { timeout: attempt.heartbeatTimeout },
      perform: (command: LeaseCommand) => this.#perform(command),
    });
  }

  /** Resolves when nothing of the tree runs, and Temporal has the result or wants none. */
  async carryOut(place: Promise<unknown>): Promise<void> {
    const { name, say } = this.#shop;
    const { signal } = this.#stop;
    void this.#attempt.announce(name);
    const result = await this.#work(place).catch(async (error: unknown): Promise<Result> => {
      const { code, message } = failureOf(error);
      const refusal = failed({ code, message: `On the worker ${name}: ${message}` });
      return {
        outcome: ending(signal.aborted ? (signal.reason as Outcome) : refusal),
        report: await this.#report(TAIL.result),
      };
    });
    const { status, error } = result.outcome;
    say(`${this.#order.key} ${status}${error ? `: ${error.message}` : ""}`);
    // Unless it has begun, a job that we could not hold is better left to the heartbeat timeout, and another worker.
    if (!this.#mark && this.#lease.snapshot.matches("cutOff")) this.#lease.send({ type: "revoked" });
    this.#result = result;
    this.#lease.send({ type: "urgent" });
    await this.#letGo.promise;
  }

  async #work(place: Promise<unknown>): Promise<Result> {
    const { agents, say } = this.#shop;
    const { signal } = this.#stop;
    const stopped = new Promise<never>((_, reject) =>
      signal.addEventListener("abort", () => reject(signal.reason as Error)),
    );
    await Promise.race([place, stopped]);
    const begin = await this.#prepare();
    signal.throwIfAborted();
    this.#mark = Promise.withResolvers();
    this.#lease.send({ type: "urgent" });
    await Promise.race([this.#mark.promise, stopped]);

    const job = (this.#job = await begin());
    say(`${this.#order.key} began as ${job.id}`);
    this.#lease.send({ type: "news" });
    for await (const event of job.events()) {
      this.#tail.add(event);
      if (this.#lease.snapshot.context.news === "none") this.#lease.send({ type: "news" });
    }
    const { status, stopReason, error } = finalTurn(await job.wait({ replyLimit: 0 }));
    // It has settled, but its processes may still be on their way down.
    await agents.cancel(job.id);
    const belongings = pack(await deliverablesOf(agents, job.id));
    return {
      outcome:
        status === "cancelled" && signal.aborted
          ? ending(signal.reason as Outcome)
          : { status: status as Outcome["status"], stopReason, error },
      report: await this.#report(TAIL.result),
      belongings: belongings.length > PART_LENGTH ? null : belongings,
    };
  }

  /** All that can be done again elsewhere comes before the mark. Returns what sends the prompt. */
  async #prepare(): Promise<() => Promise<JobHandle>> {
    const { agents, backend, env, base } = this.#shop;
    const { key, agent, workplace, turn } = this.#order;
    const { signal } = this.#stop;
    const { repo, ref } = workplace;
    const cwd = expandPath(workplace.cwd ?? ".", base);
    // An idle agent would hold memory that the capacity does not count.
    const options = { ...(turn as RunOptions), idempotencyKey: key, inbox: true, park: true, signal };
    const conversation =
      this.#order.conversation ??
      (repo === undefined ? undefined : (await backend.call("create", { agent, cwd, repo, ref, env }, signal)).id);
    return () =>
      conversation === undefined ? agents.run({ ...options, agent, cwd }) : agents.send(conversation, options);
  }

  async #report(limits: (typeof TAIL)[keyof typeof TAIL]): Promise<Report | undefined> {
    if (!this.#mark) return undefined;
    const { name, agents, interpreter } = this.#shop;
    const job = this.#job && (await agents.result(this.#job.id, { replyLimit: 0 }));
    return {
      worker: name,
      attempt: this.#attempt.number,
      ...(job && {
        job: { id: job.id, conversation: job.conversation, depth: job.depth },
        usage: job.usage.total as Report["usage"],
      }),
      ...this.#tail.latest(interpreter.now(), limits),
    };
  }

  async #beat(): Promise<LeaseEvent> {
    if (this.#result) return { type: await this.#attempt.complete(this.#result) };
    const report = await this.#report(TAIL.heartbeat);
    const reply = await this.#attempt.beat(report);
    if (reply === "revoked") {
      this.#stop.abort(REVOKED);
      return { type: reply };
    }
    const marks = report !== undefined && !this.#job;
    if (reply === "cancelled" || (marks && !(await this.#attempt.isWanted()))) this.#stop.abort(CANCELLED);
    else if (marks) this.#mark!.resolve();
    this.#failing = false;
    return { type: "renewed" };
  }

  #perform({ type }: LeaseCommand): Task<LeaseEvent> {
    const { name, say } = this.#shop;
    if (type === "stopWork") return Effect.sync(() => this.#stop.abort(cutOff(name)));
    if (type === "letGo") return Effect.sync(() => this.#letGo.resolve());
    return Effect.promise(() =>
      this.#beat().catch((error: unknown): LeaseEvent => {
        if (!this.#failing) say(`${this.#order.key} gets no heartbeat through (${reasonOf(error)})`);
        this.#failing = true;
        return { type: "failed" };
      }),
    );
  }
}

export const ending = (outcome: Outcome): Result["outcome"] => ({ ...outcome, stopReason: outcome.stopReason ?? null });
