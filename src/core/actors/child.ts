import * as Effect from "effect/Effect";
import * as Scope from "effect/Scope";
import type { Child } from "../../../adapters/agents/adapter.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { type ChildCommand, type ChildEvent, childMachine } from "../../../machines/child.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { AgentctlError, type ErrorCode, errorOf, type Failure, failureOf } from "../../../machines/domain/failure.ts";
import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { type Actor, type Task, task } from "../actor.ts";
import { withAlternatives } from "../config/agents.ts";
import { isInTransit } from "../remote/reachability.ts";
import { isConfinedAlike } from "../sandbox/in-force.ts";
import type { Supervisor } from "../supervisor.ts";
import { ChildInstance } from "./child-instance.ts";
import type { LiveConversation } from "./conversation.ts";
import type { LiveJob } from "./job.ts";

/** Failures to start that another attempt could cure. A missing sign-in or a lost session would only fail again. */
const TRANSIENT: readonly ErrorCode[] = ["agent.exited", "agent.failed"];

/** Names the agents that could take over. That takes a look at the config and the PATH, so never call it within a step. */
function explained(failure: Failure, job: LiveJob): Failure {
  return withAlternatives(failure, job.row.agent, () => job.config, job.tree.env ?? {}, job.conversation.cwd);
}

/** Carries out what the child's chart decides, on one instance after another. */
export class LiveChild {
  readonly #supervisor: Supervisor;
  readonly #conversation: LiveConversation;
  readonly actor: Actor<typeof childMachine, ChildEvent>;
  /** The job that the child serves, or served last. */
  #job!: LiveJob;
  instance: ChildInstance | undefined;
  lastUsed = 0;

  constructor(supervisor: Supervisor, conversation: LiveConversation, { session }: ConversationRow) {
    this.#supervisor = supervisor;
    this.#conversation = conversation;
    this.actor = supervisor.interpreter.spawn(childMachine, {
      input: { session: session === null ? "none" : session.resumable ? "resumable" : "unresumable" },
      parent: conversation.actor.scope,
      project: () => supervisor.projection.usage(conversation),
      perform: (command: ChildCommand) => this.#perform(command),
      onFailure: (failure, command) => this.#onFailure(failure, command),
    });
    const killLeftover = Effect.ignore(task(async () => this.instance?.end()));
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

  /** The work goes on without us. A job or a cancel on its way there is waited for, unless the host is away. */
  get canBeLeft(): boolean {
    const { snapshot } = this.actor;
    const turn = this.#job.remoteTurn;
    if (snapshot.matches({ placed: "cancelling" })) return turn?.outage != null;
    return snapshot.matches({ placed: "busy" }) && turn !== undefined && !isInTransit(this.#job);
  }

  /** How many tasks the agent runs in the background. */
  get ownJobs(): number {
    return this.instance?.ownWork.titles.length ?? 0;
  }

  /** The adapter's child, while it is in a turn. */
  get busy(): Child | undefined {
    return this.actor.snapshot.matches({ placed: "busy" }) ? this.instance?.child : undefined;
  }

  /** The child is in a turn that is neither this job's nor that of one of its reports. */
  worksOutside(job: LiveJob): boolean {
    return this.instance !== undefined && !this.idle && !this.stopping && !this.#job.lineage.includes(job);
  }

  take(job: LiveJob): void {
    this.#job = job;
    // A sandbox is fixed when its process starts.
    if (this.instance && !isConfinedAlike(this.instance.startedUnder, job.settings))
      this.actor.send({ type: "release" });
    this.actor.send({ type: "turn", clocks: job.settings.limits, runsElsewhere: job.settings.remote !== undefined });
  }

  #perform(command: ChildCommand): Task<ChildEvent> | void {
    const { slots, interpreter, options } = this.#supervisor;
    const job = this.#job;
    switch (command.type) {
      case "requestRoom":
        return slots.claim(this, {
          maxChildren: job.settings.limits.maxChildren,
          nested: job.row.parent !== null,
          exempt:
            job.settings.pooled === true || job.subagent !== undefined || job.actor.snapshot.context.rejoins === true,
        });
      case "leaveRoom":
        return slots.leave(this);
      case "begin":
        return job.actor.send({ type: "begin" });
      case "start":
        return task(() => this.#start(job));
      case "explainDelay":
        return this.actor.send({ type: "startFailed", outcome: this.#overdue(job), retry: false });
      case "prompt":
        job.storeSettings({ prompted: true });
        job.promptedUnder = job.settings.approve;
        return task(() => this.#prompt(job));
      case "cancel":
      case "dismiss":
        return task(async () => this.instance?.child?.[command.type as "cancel" | "dismiss"]?.());
      case "cancelStrayWork":
        if (this.actor.snapshot.context.strays === 1)
          job.notice(
            `${job.row.agent} began more work with no job open, and was told to stop. Send it a prompt to go on.`,
          );
        return task(async () => this.instance?.child?.cancel());
      case "tellOfStrayWork":
        return job.notice(`${job.row.agent} kept working with no job open, so it was stopped.`);
      case "hangUp":
      case "terminate":
        options.log("Stopping a child", { conversation: this.#conversation.id, rung: command.type });
        return task(() => this.#stop(command.type as "hangUp" | "terminate"));
      case "sweep":
        return task(() => this.#sweep());
      case "loseSession":
        return this.#conversation.actor.send({ type: "sessionLost" });
      case "endTurn":
        this.lastUsed = interpreter.elapsed();
        return job.actor.send({ type: "turnEnded", outcome: command.outcome });
      case "interrupt":
        return;
    }
  }

  /** An adapter that fails cannot be relied on to stop its agent, so the child counts as dead and is swept. */
  #onFailure(failure: Failure, command: ChildCommand | undefined): ChildEvent {
    const { snapshot } = this.actor;
    if (snapshot.matches({ placed: "waitingForRoom" })) return { type: "noRoom", failure };
    if (snapshot.matches({ placed: "starting" }))
      return { type: "startFailed", outcome: failed(failure), retry: TRANSIENT.includes(failure.code) };
    // A turn that is being stopped has its outcome already.
    if (failure.code === "internal.error" && snapshot.context.outcome !== null)
      this.#job.notice(`${this.#job.row.agent} could not be stopped in order, and was killed: ${failure.message}`);
    return command?.type === "sweep" ? { type: "swept" } : { type: "died", failure };
  }

  async #start(job: LiveJob): Promise<ChildEvent | void> {
    const tell = (event: ChildEvent): void => (this.instance === instance ? this.actor.send(event) : undefined);
    const instance = (this.instance = new ChildInstance(this.#supervisor, job, tell));
    const { canResume, died } = await instance.open().catch((error: unknown) => {
      throw error instanceof AgentctlError ? errorOf(explained(failureOf(error), job)) : error;
    });
    tell({ type: "started", canResume });
    void died.catch(failureOf).then((failure) => tell({ type: "died", failure }));
  }

  async #prompt(job: LiveJob): Promise<ChildEvent> {
    this.instance?.ownWork.stopAwaitingWake();
    // That can settle a job which closes the conversation. And the step that began this turn may have gone on to stop it.
    if (!this.busy || !this.instance)
      return { type: "turnEnded", outcome: cancelled("The turn was stopped before its prompt.") };
    const outcome = await this.instance.prompt(job);
    return {
      type: "turnEnded",
      outcome: outcome.error ? { ...outcome, error: explained(outcome.error, job) } : outcome,
    };
  }

  async #stop(rung: "hangUp" | "terminate"): Promise<ChildEvent> {
    const child = this.instance?.child;
    await child?.[rung]();
    return { type: "died", failure: (await child?.died) ?? failureOf("The child never started.") };
  }

  async #sweep(): Promise<ChildEvent> {
    try {
      await this.instance?.end();
      return { type: "swept" };
    } finally {
      this.instance = undefined;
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
