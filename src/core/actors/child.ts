import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import type { Child } from "../../../adapters/agents/adapter.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { type ChildCommand, type ChildEvent, childMachine } from "../../../machines/child.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { type ErrorCode, failureOf } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import type { Actor, Task } from "../interpreter.ts";
import type { Supervisor } from "../supervisor.ts";
import { ChildInstance } from "./child-instance.ts";
import type { LiveConversation } from "./conversation.ts";
import type { LiveJob } from "./job.ts";
import { turnEnding } from "./turn-ending.ts";

/** Failures to start that another attempt could cure. A missing sign-in or a lost session would only fail again. */
const TRANSIENT: readonly ErrorCode[] = ["agent.exited", "agent.failed"];

/** Carries out what the child's chart decides, on one process after another. */
export class LiveChild {
  readonly #supervisor: Supervisor;
  readonly #conversation: LiveConversation;
  readonly actor: Actor<typeof childMachine, ChildEvent>;
  /** The job that it serves, or served last. */
  #job!: LiveJob;
  instance: ChildInstance | undefined;
  lastUsed = 0;

  constructor(supervisor: Supervisor, conversation: LiveConversation, { session }: ConversationRow) {
    this.#supervisor = supervisor;
    this.#conversation = conversation;
    this.actor = supervisor.interpreter.spawn(childMachine, {
      input: { session: session === null ? "none" : session.resumable ? "resumable" : "unresumable" },
      parent: conversation.actor.scope,
      perform: (command: ChildCommand) => this.#perform(command),
    });
    const killLeftover = Effect.promise(async () => this.instance?.end());
    Effect.runSync(Scope.addFinalizer(this.actor.scope, killLeftover));
  }

  get idle(): boolean {
    return this.actor.snapshot.matches({ placed: "idle" });
  }

  get evictable(): boolean {
    return this.actor.snapshot.matches({ placed: { idle: "resting" } });
  }

  get stopping(): boolean {
    return this.actor.snapshot.matches({ placed: "stopping" });
  }

  get unresumable(): boolean {
    return this.actor.snapshot.context.session === "unresumable";
  }

  /** Its work is elsewhere. A job or a cancel on its way there is waited for, unless the host is away. */
  get outlivesUs(): boolean {
    const { snapshot } = this.actor;
    const stuck = snapshot.matches({ placed: "cancelling" }) && this.#job.link?.outage != null;
    return snapshot.context.durable && (stuck || (snapshot.matches({ placed: "busy" }) && !this.#job.inTransit));
  }

  /** How many jobs the agent runs on its own, beyond our sight. */
  get ownJobs(): number {
    return this.instance?.background ?? 0;
  }

  /** The adapter's child, while it is in a turn. */
  get busy(): Child | undefined {
    return this.actor.snapshot.matches({ placed: "busy" }) ? this.instance?.child : undefined;
  }

  take(job: LiveJob): void {
    this.#job = job;
    this.actor.send({ type: "turn", clocks: job.settings.limits, durable: job.settings.remote !== undefined });
  }

  #perform(command: ChildCommand): Task<ChildEvent> | void {
    const { slots, journal, interpreter } = this.#supervisor;
    const job = this.#job;
    switch (command.type) {
      case "requestRoom":
        return slots.claim(this, {
          maxChildren: job.settings.limits.maxChildren,
          nested: job.row.parent !== null,
          exempt: job.settings.pooled ?? false,
        });
      case "leaveRoom":
        slots.leave(this);
        return this.#supervisor.review(this.#conversation);
      case "begin":
        return job.actor.send({ type: "begin" });
      case "start":
        return Effect.promise(() => this.#start(job));
      case "explainDelay":
        return this.actor.send({ type: "startFailed", outcome: this.#overdue(job), retry: false });
      case "prompt":
        return this.#with(async (instance) => {
          // The step that began this turn may have gone on to stop it.
          if (!this.busy) return { type: "turnEnded", outcome: cancelled("The turn was stopped before its prompt.") };
          // An orderly stop may be waiting for a remote turn to be under way.
          if (job.settings.remote) interpreter.step(() => this.#supervisor.review(this.#conversation));
          return instance.prompt(job).then(
            (outcome) => ({ type: "turnEnded", outcome }),
            (error: unknown) => ({ type: "died", failure: failureOf(error) }),
          );
        });
      case "cancel":
        return Effect.sync(() => this.instance?.child?.cancel());
      case "dismiss":
        return Effect.sync(() => this.instance?.child?.dismiss?.());
      case "hangUp":
      case "terminate":
        this.#supervisor.options.log("Stopping a child", { conversation: this.#conversation.id, rung: command.type });
        return this.#with(async ({ child }) => {
          await child?.[command.type as "hangUp" | "terminate"]();
          return { type: "died", failure: (await child?.died) ?? failureOf("It never started.") };
        });
      case "sweep":
        return Effect.promise(async () => {
          await this.instance?.end();
          this.instance = undefined;
          interpreter.step(() => this.#conversation.repin());
          return { type: "swept" };
        });
      case "loseSession":
        if (journal.conversations.get(this.#conversation.id)?.state === "open") {
          journal.conversations.update(this.#conversation.id, { state: "lost" });
        }
        return this.#conversation.actor.send({ type: "sessionLost" });
      case "endTurn":
        this.lastUsed = interpreter.now();
        return job.actor.send(turnEnding(journal, job, command.outcome));
    }
  }

  /** A task on the present process. Its answer is dropped if another process has taken over meanwhile. */
  #with(work: (instance: ChildInstance) => Promise<ChildEvent>): Task<ChildEvent> {
    return Effect.suspend(() => {
      const instance = this.instance!;
      const answer = Effect.promise(() => work(instance));
      return Effect.map(answer, (event) => (this.instance === instance ? event : undefined));
    });
  }

  async #start(job: LiveJob): Promise<void> {
    const tell = (event: ChildEvent): void => (this.instance === instance ? this.actor.send(event) : undefined);
    const instance = (this.instance = new ChildInstance(this.#supervisor, job, tell));
    try {
      const { canResume } = await instance.open();
      tell({ type: "started", canResume });
      void instance.child!.died.then((failure) => tell({ type: "died", failure }));
    } catch (error) {
      const failure = failureOf(error);
      tell({ type: "startFailed", outcome: failed(failure), retry: TRANSIENT.includes(failure.code) });
    }
  }

  #overdue({ row, settings }: LiveJob): Outcome {
    const cause = this.instance?.child?.diagnose();
    if (cause) return failed(cause);
    const limit = formatDuration(settings.limits.startTimeout);
    const message = `${row.agent} did not start within ${limit}. Check that its command speaks ACP, or raise limits.startTimeout.`;
    return { status: "timeout", error: { code: "agent.start_timeout", message } };
  }
}
