import type { OwnWork } from "../../../../adapters/agents/adapter.ts";
import { formatDuration } from "../../../../machines/domain/duration.ts";
import { ownWorkLost } from "../../../../machines/domain/job-endings.ts";
import type { OwnActivity, OwnWorkState } from "../../../../machines/domain/own-work.ts";
import { isOver } from "../../../../machines/job.ts";
import { activityLine } from "../../../text/safe.ts";
import type { Interpreter } from "../../runtime/interpreter.ts";
import type { Step } from "../../runtime/step.ts";
import type { Notifier } from "../notifier.ts";
import type { LiveJob } from "./live-job.ts";

const TITLE_WIDTH = 120;

interface BackgroundTask {
  readonly title: string;
  /** The job whose turn began the task, or one of whose reports did. */
  readonly owner: LiveJob;
  wait: "untold" | "told" | "given up";
}

const continued = (job: LiveJob): LiveJob => job.lineage.find(({ row }) => row.origin !== "report") ?? job;

function isOpen({ actor: { snapshot } }: LiveJob): boolean {
  return !isOver(snapshot) && !snapshot.context.cut;
}

const titlesOf = (tasks: readonly BackgroundTask[]): string[] => tasks.map(({ title }) => title);

/** Assigns an agent's background tasks and unprompted turns to jobs, and tells those jobs' charts of each change. */
export class OwnWorkOwners {
  readonly #notifier: Notifier;
  readonly #tasks = new Map<string, BackgroundTask>();
  readonly #told = new Map<LiveJob, OwnWorkState>();
  #activity: OwnActivity = "none";
  /** The job whose turn or task ended last. If the agent wakes, that is why. */
  #latest: LiveJob | undefined;

  constructor(notifier: Notifier) {
    this.#notifier = notifier;
  }

  get titles(): string[] {
    return titlesOf([...this.#tasks.values()]);
  }

  /** The job that answers for what the agent does between prompts. */
  get jobInCharge(): LiveJob | undefined {
    const waiting = this.#tasks.values().filter(({ wait }) => wait !== "given up");
    return [this.#latest, ...waiting.map(({ owner }) => owner)].find((job) => job && isOpen(job));
  }

  get isEmpty(): boolean {
    return this.#tasks.size === 0 && this.#activity === "none";
  }

  /** A tool call between prompts would be no job's, and no task's. */
  get wouldBeStray(): boolean {
    return this.isEmpty || (this.#activity === "turn" && !this.jobInCharge);
  }

  titlesFor(job: LiveJob): string[] {
    return titlesOf(this.#awaitedBy(job));
  }

  /** A prompt ends the wait for the agent to wake by itself. */
  stopAwaitingWake(interpreter: Interpreter): void {
    if (this.#activity !== "mayWake") return;
    this.#activity = "none";
    interpreter.step(() => this.#tellCharts());
  }

  beginTurn(job: LiveJob): void {
    this.#latest = continued(job);
  }

  /** Returns false if the agent has begun a turn that no job can take. */
  note(step: Step, { tasks, activity, cutShort }: OwnWork, current: LiveJob): boolean {
    const gone = [...this.#tasks].filter(([id]) => !tasks.some((task) => task.id === id));
    for (const [id] of gone) this.#tasks.delete(id);
    const ended = gone.map(([, task]) => task);
    if (cutShort) this.#tellOfLoss(step, ended);
    else for (const task of ended) this.#noteEnd(step, task);
    const owner = continued(current);
    for (const { id, title } of tasks) {
      // A task can begin as a cancel is on its way. Its job is told of it, and stops that too.
      const wait = isOver(owner.actor.snapshot) ? "given up" : "untold";
      if (!this.#tasks.has(id)) this.#tasks.set(id, { title: activityLine(title, TITLE_WIDTH), owner, wait });
    }
    const wakes = activity === "turn" && this.#activity !== "turn";
    this.#activity = activity;
    this.#tellCharts();
    return !wakes || this.jobInCharge !== undefined;
  }

  tellOfWait(job: LiveJob): void {
    const untold = this.#awaitedBy(job).filter(({ wait }) => wait === "untold");
    if (untold.length === 0) return;
    for (const task of untold) task.wait = "told";
    const limit = formatDuration(job.actor.snapshot.context.limits.backgroundWait);
    job.notice(`Waits up to ${limit} for what runs in the background: ${titlesOf(untold).join("; ")}`);
  }

  /** The job stops waiting. Returns what still runs. */
  giveUp(job: LiveJob): string[] {
    const tasks = this.#awaitedBy(job);
    for (const task of tasks) task.wait = "given up";
    this.#told.delete(job);
    if (this.#latest === job) this.#latest = undefined;
    return titlesOf(tasks);
  }

  /** The agent's process has gone. */
  end(step: Step, current: LiveJob): void {
    this.note(step, { tasks: [], activity: "none", cutShort: true }, current);
  }

  #awaitedBy(job: LiveJob): BackgroundTask[] {
    return [...this.#tasks.values()].filter(({ owner, wait }) => owner === job && wait !== "given up");
  }

  #noteEnd(step: Step, { title, owner, wait }: BackgroundTask): void {
    if (wait === "given up") this.#tellOfEnd(step, owner, title, "has ended");
    else this.#latest = owner;
  }

  #tellOfLoss(step: Step, tasks: readonly BackgroundTask[]): void {
    for (const [owner, own] of Map.groupBy(tasks, (task) => task.owner)) {
      for (const { title } of own) this.#tellOfEnd(step, owner, title, "was stopped with its agent");
      const awaited = own.filter(({ wait }) => wait !== "given up");
      if (awaited.length === 0) continue;
      this.#told.delete(owner);
      owner.actor.send({ type: "ownWorkLost", outcome: ownWorkLost(owner.row.agent, titlesOf(awaited)) });
    }
  }

  #tellOfEnd(step: Step, owner: LiveJob, title: string, how: string): void {
    // The job may have been removed since it settled.
    if (!step.journal.jobs.get(owner.id)) return;
    owner.notice(`What ran in the background ${how}: ${title}`);
    if (isOver(owner.actor.snapshot))
      this.#notifier.tell(step, owner, () => ({
        type: "background_ended",
        job: owner.id,
        conversation: owner.conversation.id,
        title,
      }));
  }

  #tellCharts(): void {
    const { jobInCharge } = this;
    const owners = [...this.#tasks.values()].map(({ owner }) => owner);
    for (const job of new Set([...this.#told.keys(), ...owners, ...(jobInCharge ? [jobInCharge] : [])])) {
      const activity = job === jobInCharge ? this.#activity : "none";
      const state = activity !== "turn" && this.#awaitedBy(job).length > 0 ? "tasks" : activity;
      if (state !== (this.#told.get(job) ?? "none")) job.actor.send({ type: "ownWork", state });
      if (state === "none") this.#told.delete(job);
      else this.#told.set(job, state);
    }
  }
}
