import * as Effect from "effect/Effect";
import type { Adapter } from "../../adapters/agents/adapter.ts";
import type { Journal } from "../../adapters/journal/journal.ts";
import type { Load } from "../../machines/daemon.ts";
import type { EventBody } from "../../machines/domain/events.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { activityIn } from "./activity.ts";
import type { LiveApproval } from "./actors/approval.ts";
import { LiveConversation } from "./actors/conversation.ts";
import type { LiveJob } from "./actors/job.ts";
import { Changes } from "./changes.ts";
import { ChildSlots } from "./child-slots.ts";
import type { ConfigSource } from "./config/load.ts";
import type { Endpoint } from "./endpoint.ts";
import { Interpreter } from "./interpreter.ts";
import { Notifier } from "./notifier.ts";
import { Processes } from "./processes.ts";
import { Secrets } from "./secrets/secrets.ts";
import type { Threads } from "./threads/threads.ts";

/** The key in `changes` for any child that has come to rest, and any job that has come or gone. */
export const LOAD = "load";

/** The key in `changes` for any event at all. */
export const EVERYTHING = "*";

export interface SupervisorOptions {
  readonly journal: Journal;
  readonly endpoint: Endpoint;
  readonly adapters: Readonly<Record<string, Adapter>>;
  /** The interface for an agent that runs in this process. */
  readonly inside?: (token: string, cwd: string) => Orchestrator;
  readonly config: ConfigSource;
  /** Those that the journal and the log hide. */
  readonly secrets?: Secrets;
  /** The home's folder, which also takes worktrees. Without one they go where the caller's own state is. */
  readonly state?: string;
  readonly log: (message: string, details?: object) => void;
  /** The supervisor can take no more steps, and its owner must close its scope. */
  readonly onFault: (error: unknown) => void;
}

/** What is alive now, and what the live things share. The journal has the rest. */
export class Supervisor {
  readonly options: SupervisorOptions;
  readonly journal: Journal;
  readonly secrets: Secrets;
  readonly jobs = new Map<string, LiveJob>();
  readonly conversations = new Map<string, LiveConversation>();
  readonly approvals = new Map<string, LiveApproval>();
  readonly changes = new Changes();
  readonly slots = new ChildSlots();
  readonly processes = new Processes(this);
  readonly notifier = new Notifier(this);
  #threads: Promise<Threads> | undefined;
  readonly #maybeUnused = new Set<LiveConversation>();
  interpreter!: Interpreter;
  #flushing = false;
  #shuttingDown = false;

  /** Closing the scope kills whatever still runs. `shutDown` first, for an orderly end. */
  static readonly make = Effect.fnUntraced(function* (options: SupervisorOptions) {
    const supervisor = new Supervisor(options);
    yield* Effect.addFinalizer(() =>
      Effect.promise(async () => {
        await supervisor.notifier.drain();
        await (await supervisor.#threads)?.close();
        await supervisor.processes.close();
      }),
    );
    supervisor.interpreter = yield* Interpreter.make({
      transaction: (work, synced) => options.journal.transaction(work, synced),
      quiet: () => supervisor.#whenQuiet(),
      committed: () => supervisor.changes.publish(),
      fault(error) {
        supervisor.changes.end(error);
        options.onFault(error);
      },
    });
    return supervisor;
  });

  private constructor(options: SupervisorOptions) {
    this.options = options;
    this.journal = options.journal;
    this.secrets = options.secrets ?? new Secrets();
  }

  get load(): Load {
    const working =
      this.jobs.values().some((job) => job.atWork) || this.slots.holders.values().some((child) => child.ownJobs > 0);
    return { working, occupied: this.slots.holders.size > 0 };
  }

  threads(): Promise<Threads> {
    return (this.#threads ??= import("./threads/threads.ts").then(({ Threads }) => new Threads(this.journal)));
  }

  /** Loads its machines if need be. Use it within one step: between steps, an unused conversation is unloaded. */
  conversation(id: string): LiveConversation {
    const conversation = this.conversations.get(id) ?? new LiveConversation(this, this.journal.conversations.get(id)!);
    this.conversations.set(id, conversation);
    this.review(conversation);
    return conversation;
  }

  /** Call when a conversation may have lost its last job or its child. */
  review(conversation: LiveConversation): void {
    this.#maybeUnused.add(conversation);
    this.changes.touch([LOAD, conversation.id]);
  }

  /** Chunks skip the machines. All that one read brings is committed together. */
  record(job: LiveJob, body: EventBody): void {
    const at = this.interpreter.now();
    this.journal.events.append(job.id, at, body);
    job.activity = { text: activityIn(body) ?? job.activity.text, at };
    this.changes.touch(job.audience);
    this.changes.touch([EVERYTHING]);
    if (this.#flushing || this.interpreter.stepping) return;
    this.#flushing = true;
    queueMicrotask(() => {
      this.#flushing = false;
      this.interpreter.step(() => {});
    });
  }

  refuseIfShuttingDown(): void {
    if (this.#shuttingDown)
      throw new AgentctlError("daemon.unreachable", "agentctl is shutting down, so nothing was started. Try again.");
  }

  /** Interrupts every job and takes every child down the stop ladder. Remote work runs on. */
  async shutDown(): Promise<void> {
    this.interpreter.step(() => {
      this.#shuttingDown = true;
      for (const job of this.jobs.values()) job.actor.send({ type: "shutdown" });
    });
    await this.changes.until([LOAD], () => this.slots.holders.values().every((child) => child.outlivesUs));
  }

  get shuttingDown(): boolean {
    return this.#shuttingDown;
  }

  #whenQuiet(): void {
    this.slots.allot();
    if (this.#shuttingDown)
      for (const child of this.slots.holders) if (child.idle) child.actor.send({ type: "release" });
    for (const conversation of this.#maybeUnused) {
      if (conversation.unused && this.conversations.delete(conversation.id)) conversation.actor.stop();
    }
    this.#maybeUnused.clear();
  }
}
