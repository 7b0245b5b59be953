import * as Effect from "effect/Effect";
import type { Journal } from "../../adapters/journal/journal.ts";
import type { Load } from "../../machines/daemon.ts";
import { messageOf } from "../../machines/domain/failure.ts";
import { type SupervisorCommand, type SupervisorEvent, supervisorMachine } from "../../machines/supervisor.ts";
import { admitSubagent } from "./jobs/admission/subagent.ts";
import { startSuccessor } from "./jobs/continuing/start-successor.ts";
import type { JobServices, Verdicts } from "./jobs/job-services.ts";
import type { LiveJob, RunningSubagent } from "./jobs/live/live-job.ts";
import { Registry } from "./jobs/live/registry.ts";
import { Notifier } from "./jobs/notifier.ts";
import type { Actor } from "./runtime/actor.ts";
import { LOAD } from "./runtime/changes.ts";
import { HoldClock } from "./runtime/clock.ts";
import { Interpreter, type StepHooks } from "./runtime/interpreter.ts";
import { Processes } from "./runtime/processes.ts";
import type { JournalReader } from "./runtime/step.ts";
import { Secrets } from "./secrets/secrets.ts";
import type { Surroundings } from "./services.ts";
import { concludeReview } from "./tasks/review-by-itself.ts";
import { noteSettledReviewer } from "./tasks/review.ts";
import { seekVerdict } from "./tasks/verdict.ts";
import type { Threads } from "./threads/threads.ts";
import type { Checkouts } from "./workspaces/checkouts.ts";
import { LiveWorkspaces } from "./workspaces/live-workspaces.ts";
import type { Workplaces } from "./workspaces/workplaces.ts";

export interface SupervisorOptions extends Surroundings {
  readonly journal: Journal;
  /** The credentials that the journal and the log hide. */
  readonly secrets?: Secrets;
  /** In place of real threads, for the simulator. */
  readonly threads?: Threads;
  /** In place of git and real commands, for the simulator. */
  readonly workplaces?: Workplaces;
  /** The supervisor can take no more steps, and its owner must close its scope. */
  readonly onFault: (error: unknown) => void;
}

/** Wires the layers together. */
export class Supervisor extends Registry implements JobServices {
  readonly options: SupervisorOptions;
  readonly journal: JournalReader;
  readonly secrets: Secrets;
  processes!: Processes;
  readonly notifier: Notifier;
  readonly workspaces: LiveWorkspaces = new LiveWorkspaces(this);
  readonly verdicts: Verdicts = {
    seek: (step, job, schema) => seekVerdict(step, this, job, schema),
    noteSettledReviewer: (step, reviewer) => noteSettledReviewer(step, this, reviewer),
    concludeReview: (reviewer, reply) => concludeReview(this, reviewer, reply),
  };
  interpreter!: Interpreter;
  actor!: Actor<typeof supervisorMachine, SupervisorEvent>;
  #threads: Promise<Threads> | undefined;
  #checkouts: Promise<Checkouts> | undefined;

  /** Closing the scope kills whatever still runs. `shutDown` first, for an orderly end. */
  static readonly make = Effect.fnUntraced(function* (options: SupervisorOptions) {
    const supervisor = new Supervisor(options);
    yield* Effect.addFinalizer(() => Effect.promise(() => supervisor.#release()));
    const interpreter = (supervisor.interpreter = yield* Interpreter.make(supervisor.#stepHooks(yield* HoldClock)));
    const { journal, secrets, jobs } = supervisor;
    supervisor.processes = new Processes({ interpreter, journal, hide: secrets.hide, isAtWork: () => jobs.size > 0 });
    supervisor.actor = interpreter.spawn(supervisorMachine, {
      input: {},
      project: () => supervisor.changes.touch([LOAD]),
      perform: (command: SupervisorCommand) => supervisor.#perform(command),
    });
    return supervisor;
  });

  private constructor(options: SupervisorOptions) {
    super();
    this.options = options;
    this.journal = options.journal;
    this.#threads = options.threads && Promise.resolve(options.threads);
    this.secrets = options.secrets ?? new Secrets();
    this.notifier = new Notifier(this.secrets.hide, options.log);
  }

  get load(): Load {
    const working =
      this.scheduled.size > 0 ||
      this.jobs.values().some(({ actor }) => !actor.snapshot.hasTag("asleep")) ||
      this.slots.holders.values().some((child) => child.ownJobs > 0);
    return { working, occupied: this.slots.holders.size > 0 };
  }

  threads(): Promise<Threads> {
    return (this.#threads ??= import("./threads/threads.ts").then(({ Threads }) => new Threads(this.options.journal)));
  }

  /** Loaded late, like the threads, since it would add to every start of the daemon. */
  checkouts(): Promise<Checkouts> {
    return (this.#checkouts ??= import("./workspaces/checkouts.ts").then(
      ({ Checkouts }) => new Checkouts(this, this.jobs),
    ));
  }

  async workplaces(): Promise<Workplaces> {
    return (
      this.options.workplaces ?? (await import("./workspaces/local-workplaces.ts")).workplacesOf(await this.checkouts())
    );
  }

  startSuccessor(job: LiveJob, signal: AbortSignal): Promise<void> {
    return startSuccessor(this, job, signal);
  }

  admitSubagent(parent: LiveJob, subagent: RunningSubagent): Promise<void> {
    return this.interpreter.request((step) => admitSubagent(step, this, parent, subagent));
  }

  /** Interrupts every job and takes every child down the stop ladder. Work on another machine runs on. */
  async shutDown(): Promise<void> {
    this.actor.send({ type: "shutDown" });
    await this.changes.until([LOAD], () => this.actor.snapshot.matches("stopped"));
  }

  #perform({ type }: SupervisorCommand): void {
    if (type !== "interruptEverything") return;
    for (const actor of this.scheduled) actor.send({ type: "shutdown" });
    for (const job of this.jobs.values()) job.actor.send({ type: "shutdown" });
    for (const { child } of this.conversations.values()) child.actor.send({ type: "shutdown" });
  }

  #stepHooks(holdClock: () => () => void): StepHooks {
    const { journal, log, onFault } = this.options;
    return {
      journal,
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
    if (!this.settleUse()) return;
    this.slots.allot();
    if (this.actor?.snapshot.matches("stopping") && this.#isDrained) this.actor.send({ type: "drained" });
  }

  get #isDrained(): boolean {
    const finishing = this.jobs.values().some(({ actor }) => actor.snapshot.hasTag("finishing"));
    return !finishing && this.scheduled.size === 0 && this.slots.holders.values().every((child) => child.canBeLeft);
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
