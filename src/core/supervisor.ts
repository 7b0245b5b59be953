import * as Effect from "effect/Effect";
import type { Journal } from "../../adapters/journal/journal.ts";
import type { Load } from "../../machines/daemon.ts";
import type { EventBody } from "../../machines/domain/events.ts";
import { messageOf } from "../../machines/domain/failure.ts";
import { type SupervisorCommand, type SupervisorEvent, supervisorMachine } from "../../machines/supervisor.ts";
import type { Orchestrator } from "../api/orchestrator.ts";
import { activityAfter } from "./activity.ts";
import type { Actor } from "./actor.ts";
import type { LiveApproval } from "./actors/approval.ts";
import { LiveConversation } from "./actors/conversation.ts";
import type { LiveJob } from "./actors/job.ts";
import type { LiveQuestion } from "./actors/question.ts";
import { Changes, EVERYTHING, LOAD } from "./changes.ts";
import { ChildSlots } from "./child-slots.ts";
import { HoldClock } from "./clock.ts";
import type { ConfigSource } from "./config/load.ts";
import { startSuccessor } from "./continuing/start-successor.ts";
import type { Endpoint } from "./endpoint.ts";
import { Interpreter, type StepHooks } from "./interpreter.ts";
import { Notifier } from "./notifier.ts";
import { Processes } from "./processes.ts";
import { Projection } from "./projection.ts";
import { Secrets } from "./secrets/secrets.ts";
import type { Threads } from "./threads/threads.ts";
import type { Checkouts } from "./work/checkouts.ts";
import type { Workplaces } from "./work/workplaces.ts";

export interface SupervisorOptions {
  readonly journal: Journal;
  readonly endpoint: Endpoint;
  /** The interface for an agent that runs in this process. */
  readonly inside?: (token: string, cwd: string) => Orchestrator;
  /** Opens a socket on which every caller is the child with this token. Resolves with what closes it. */
  readonly listenFor?: (socket: string, token: string) => Promise<() => Promise<void>>;
  readonly config: ConfigSource;
  /** The credentials that the journal and the log hide. */
  readonly secrets?: Secrets;
  /** The home's folder, which also takes worktrees. Without one they go where the caller's own state is. */
  readonly state?: string;
  /** In place of real threads, for the simulator. */
  readonly threads?: Threads;
  /** In place of git and real commands, for the simulator. */
  readonly workplaces?: Workplaces;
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
  readonly questions = new Map<string, LiveQuestion>();
  /** Requests to start that are under way, by their idempotency key. */
  readonly keyedStarts = new Map<string, Promise<unknown>>();
  readonly changes = new Changes();
  readonly slots = new ChildSlots();
  readonly projection: Projection = new Projection(this);
  readonly processes: Processes = new Processes(this);
  readonly notifier: Notifier = new Notifier(this);
  interpreter!: Interpreter;
  actor!: Actor<typeof supervisorMachine, SupervisorEvent>;
  #threads: Promise<Threads> | undefined;
  #checkouts: Promise<Checkouts> | undefined;
  #flushing = false;

  /** Closing the scope kills whatever still runs. `shutDown` first, for an orderly end. */
  static readonly make = Effect.fnUntraced(function* (options: SupervisorOptions) {
    const supervisor = new Supervisor(options);
    yield* Effect.addFinalizer(() => Effect.promise(() => supervisor.#release()));
    supervisor.interpreter = yield* Interpreter.make(supervisor.#stepHooks(yield* HoldClock));
    supervisor.actor = supervisor.interpreter.spawn(supervisorMachine, {
      input: {},
      project: () => supervisor.changes.touch([LOAD]),
      perform: (command: SupervisorCommand) => supervisor.#perform(command),
    });
    return supervisor;
  });

  private constructor(options: SupervisorOptions) {
    this.options = options;
    this.journal = options.journal;
    this.#threads = options.threads && Promise.resolve(options.threads);
    this.secrets = options.secrets ?? new Secrets();
  }

  get load(): Load {
    const working =
      this.jobs.values().some(({ actor }) => !actor.snapshot.hasTag("asleep")) ||
      this.slots.holders.values().some((child) => child.ownJobs > 0);
    return { working, occupied: this.slots.holders.size > 0 };
  }

  threads(): Promise<Threads> {
    return (this.#threads ??= import("./threads/threads.ts").then(({ Threads }) => new Threads(this.journal)));
  }

  /** Loaded late, like the threads, since it would add to every start of the daemon. */
  checkouts(): Promise<Checkouts> {
    return (this.#checkouts ??= import("./work/checkouts.ts").then(({ Checkouts }) => new Checkouts(this)));
  }

  async workplaces(): Promise<Workplaces> {
    return this.options.workplaces ?? (await import("./work/local-workplaces.ts")).workplacesOf(await this.checkouts());
  }

  /** Here, since admission makes jobs and so no job can import it. */
  startSuccessor(job: LiveJob, signal: AbortSignal): Promise<void> {
    return startSuccessor(this, job, signal);
  }

  /** Loads the conversation's machines if need be. Use them within one step: between steps, unused ones are unloaded. */
  conversation(id: string): LiveConversation {
    let conversation = this.conversations.get(id);
    if (!conversation) {
      this.conversations.set(id, (conversation = new LiveConversation(this, this.journal.conversations.get(id)!)));
      this.interpreter.onRollback(() => this.conversations.delete(id));
    }
    this.projection.usage(conversation);
    return conversation;
  }

  /** Chunks skip the machines. All that one read brings is committed together. */
  record(job: LiveJob, body: EventBody): void {
    const at = this.interpreter.now();
    job.outputSize += this.journal.events.append(job.id, at, body);
    job.activity = activityAfter(job.activity, body, at);
    this.changes.touch(job.audience);
    this.changes.touch([EVERYTHING]);
    if (this.#flushing || this.interpreter.stepping) return;
    this.#flushing = true;
    queueMicrotask(() => this.interpreter.step(() => (this.#flushing = false)));
  }

  /** Interrupts every job and takes every child down the stop ladder. Work on another machine runs on. */
  async shutDown(): Promise<void> {
    this.actor.send({ type: "shutDown" });
    await this.changes.until([LOAD], () => this.actor.snapshot.matches("stopped"));
  }

  #perform({ type }: SupervisorCommand): void {
    if (type !== "interruptEverything") return;
    for (const job of this.jobs.values()) job.actor.send({ type: "shutdown" });
    for (const { child } of this.conversations.values()) child.actor.send({ type: "shutdown" });
  }

  #stepHooks(holdClock: () => () => void): StepHooks {
    const { journal, log, onFault } = this.options;
    return {
      transaction(work, synced) {
        const restoreEvents = journal.events.savepoint();
        try {
          journal.transaction(work, synced);
        } catch (error) {
          restoreEvents();
          throw error;
        }
      },
      quiet: () => this.#whenQuiet(),
      committed: () => this.changes.publish(),
      busy() {
        log("Another program has locked the journal, so everything waits");
        return holdClock();
      },
      defect: (error) => log("Survived a defect", { cause: messageOf(error), stack: stackOf(error) }),
      fault: (error) => {
        this.changes.end(error);
        onFault(error);
      },
    };
  }

  #whenQuiet(): void {
    if (!this.projection.settleUsage()) return;
    this.slots.allot();
    if (this.actor?.snapshot.matches("stopping") && this.#isDrained) this.actor.send({ type: "drained" });
  }

  get #isDrained(): boolean {
    const finishing = this.jobs.values().some(({ actor }) => actor.snapshot.hasTag("finishing"));
    return !finishing && this.slots.holders.values().every((child) => child.canBeLeft);
  }

  async #release(): Promise<void> {
    await this.notifier.drain();
    await this.#threads?.then(
      (threads) => threads.close(),
      () => {},
    );
    await this.processes.close();
  }
}

function stackOf(error: unknown): string | undefined {
  return error instanceof Error ? (stackOf(error.cause) ?? error.stack) : undefined;
}
