import * as Deferred from "effect/Deferred";
import * as Effect from "effect/Effect";
import { cutOff } from "../../adapters/agents/temporal/endings.ts";
import type { Attempt } from "../../adapters/temporal/attempt.ts";
import { reasonOf } from "../../adapters/temporal/connection.ts";
import { type Order, pack, PART_LENGTH, type Report, type Result } from "../../adapters/temporal/contract.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../machines/domain/outcome.ts";
import { type LeaseCommand, type LeaseEvent, leaseMachine } from "../../machines/lease.ts";
import type { JobHandle, RunOptions } from "../api/orchestrator.ts";
import type { Actor, Operation } from "../core/runtime/actor.ts";
import { expandPath } from "../home.ts";
import { tryAsync, tryAsyncToTheEnd } from "../host/typed-failure.ts";
import { deliverablesOf } from "./calls.ts";
import type { WorkerContext } from "./context.ts";
import { type EventLimits, RECENT_EVENT_LIMITS, RecentEvents } from "./recent-events.ts";

const CANCELLED = cancelled("Its workflow was cancelled.");
const REVOKED = cancelled("Temporal no longer counts it as this worker's.");

/** One job of the pool's on this worker. The class carries out what the lease's chart decides. */
export class LeasedJob {
  readonly #worker: WorkerContext;
  readonly #order: Order;
  readonly #attempt: Attempt;
  readonly #lease: Actor<typeof leaseMachine, LeaseEvent>;
  readonly #events = new RecentEvents();
  readonly #stopped = Deferred.makeUnsafe<void>();
  readonly #markStored = Deferred.makeUnsafe<void>();
  readonly #released = Deferred.makeUnsafe<void>();
  /** The first reason to stop. */
  #stopOutcome: Outcome | undefined;
  /** The job is ready to begin, so each heartbeat from now on carries a report, which is the mark. */
  #marking = false;
  #job: JobHandle | undefined;
  #result: Result | undefined;
  #failing = false;

  constructor(worker: WorkerContext, order: Order, attempt: Attempt) {
    [this.#worker, this.#order, this.#attempt] = [worker, order, attempt];
    this.#lease = worker.interpreter.spawn(leaseMachine, {
      input: { timeout: attempt.heartbeatTimeout },
      perform: (command: LeaseCommand) => this.#perform(command),
    });
  }

  /** Ends when nothing of the tree runs, and Temporal has the result or wants none. An interruption stops the tree. */
  carryOut(admitted: Effect.Effect<unknown>): Effect.Effect<void, AgentctlError> {
    return Effect.gen({ self: this }, function* () {
      void this.#attempt.announce(this.#worker.name);
      const result = yield* Effect.catch(this.#work(admitted), (error) => this.#resultOf(error));
      const { status, error } = result.outcome;
      this.#worker.say(`${this.#order.key} ${status}${error ? `: ${error.message}` : ""}`);
      // Unless the job has begun, one that we could not hold is better left to the heartbeat timeout, and another worker.
      if (!this.#marking && this.#lease.snapshot.matches("cutOff")) this.#lease.send({ type: "revoked" });
      this.#result = result;
      this.#lease.send({ type: "urgent" });
      yield* Deferred.await(this.#released);
    }).pipe(Effect.ensuring(Effect.sync(() => this.#lease.send({ type: "revoked" }))));
  }

  #work(admitted: Effect.Effect<unknown>): Effect.Effect<Result, AgentctlError> {
    return Effect.gen({ self: this }, function* () {
      const conversation = yield* Effect.raceFirst(
        Effect.as(Deferred.await(this.#stopped), undefined),
        Effect.andThen(admitted, this.#prepare()),
      );
      if (this.#stopOutcome) return yield* Effect.fail(new AgentctlError("operation.cancelled", "It never began."));
      const { job, ...outcome } = yield* this.#runTree(conversation);
      const packed = yield* tryAsync(async () => pack(await deliverablesOf(this.#worker.agents, job)));
      return {
        outcome: ending((outcome.status === "cancelled" && this.#stopOutcome) || outcome),
        report: yield* tryAsync(() => this.#report(RECENT_EVENT_LIMITS.result)),
        belongings: packed.length > PART_LENGTH ? null : packed,
      };
    });
  }

  /** Does all that can be done again elsewhere, and then has the mark stored. Gives the conversation, if there is one yet. */
  #prepare(): Effect.Effect<string | undefined, AgentctlError> {
    return Effect.gen({ self: this }, function* () {
      const { backend, env } = this.#worker;
      const { agent, workplace } = this.#order;
      const { repo, ref, task } = workplace;
      let { conversation } = this.#order;
      if (conversation === undefined && repo !== undefined) {
        const request = { agent, cwd: this.#cwd, repo, ref, env: { ...env, AGENTCTL_TASK: task } };
        conversation = (yield* tryAsyncToTheEnd((signal) => backend.call("create", request, signal))).id;
      }
      this.#marking = true;
      this.#lease.send({ type: "urgent" });
      yield* Deferred.await(this.#markStored);
      return conversation;
    });
  }

  /** Sends the prompt and follows the tree. Gives the root's id and how it all went, once no process is left. */
  #runTree(conversation: string | undefined): Effect.Effect<Outcome & { readonly job: string }, AgentctlError> {
    return Effect.gen({ self: this }, function* () {
      const { agents, say } = this.#worker;
      const { key, agent, turn } = this.#order;
      // An idle agent would hold memory that the capacity does not count.
      const options = { ...(turn as RunOptions), idempotencyKey: key, inbox: true, park: true };
      const begin = (): Promise<JobHandle> =>
        conversation === undefined
          ? agents.run({ ...options, agent, cwd: this.#cwd })
          : agents.send(conversation, options);
      const cancel = (job: JobHandle): Effect.Effect<void> => Effect.ignore(tryAsync(() => job.cancel()));
      // Even after the job has settled, its processes may still be on their way down.
      const job = (this.#job = yield* Effect.acquireRelease(tryAsync(begin), cancel));
      yield* Effect.forkScoped(Effect.andThen(Deferred.await(this.#stopped), cancel(job)));
      say(`${key} began as ${job.id}`);
      this.#lease.send({ type: "news" });
      return { ...(yield* tryAsync((signal) => this.#follow(job, signal))), job: job.id };
    }).pipe(Effect.scoped);
  }

  async #follow(job: JobHandle, signal: AbortSignal): Promise<Outcome> {
    for await (const event of job.events({ signal })) {
      this.#events.add(event);
      if (this.#lease.snapshot.context.news === "none") this.#lease.send({ type: "news" });
    }
    const { outcome } = await job.wait({ replyLimit: 0, signal });
    if (!outcome) throw new AgentctlError("job.unsettled", `The wait for ${job.id} ended before the job had settled.`);
    return outcome;
  }

  get #cwd(): string {
    return expandPath(this.#order.workplace.cwd ?? ".", this.#worker.base);
  }

  #resultOf({ code, message }: AgentctlError): Effect.Effect<Result, AgentctlError> {
    const outcome = this.#stopOutcome ?? failed({ code, message: `On the worker ${this.#worker.name}: ${message}` });
    return tryAsync(async () => ({ outcome: ending(outcome), report: await this.#report(RECENT_EVENT_LIMITS.result) }));
  }

  async #report(limits: EventLimits): Promise<Report | undefined> {
    if (!this.#marking) return undefined;
    const { name, agents, interpreter } = this.#worker;
    const job = this.#job && (await agents.result(this.#job.id, { replyLimit: 0 }));
    return {
      worker: name,
      attempt: this.#attempt.number,
      ...(job && {
        job: { id: job.id, conversation: job.conversation, depth: job.depth },
        usage: job.usage.total as Report["usage"],
      }),
      ...this.#events.latest(interpreter.now(), limits),
    };
  }

  #stop(outcome: Outcome): void {
    this.#stopOutcome ??= outcome;
    Deferred.doneUnsafe(this.#stopped, Effect.void);
  }

  async #beat(): Promise<LeaseEvent> {
    if (this.#result) return { type: await this.#attempt.complete(this.#result) };
    const report = await this.#report(RECENT_EVENT_LIMITS.heartbeat);
    const reply = await this.#attempt.beat(report);
    if (reply === "revoked") {
      this.#stop(REVOKED);
      return { type: reply };
    }
    const marks = report !== undefined && !this.#job;
    if (reply === "cancelled" || (marks && !(await this.#attempt.isWanted()))) this.#stop(CANCELLED);
    else if (marks) Deferred.doneUnsafe(this.#markStored, Effect.void);
    this.#failing = false;
    return { type: "renewed" };
  }

  #perform({ type }: LeaseCommand): Operation<LeaseEvent> {
    const { name, say } = this.#worker;
    if (type === "stopWork") return Effect.sync(() => this.#stop(cutOff(name)));
    if (type === "release") return Effect.asVoid(Deferred.succeed(this.#released, undefined));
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
