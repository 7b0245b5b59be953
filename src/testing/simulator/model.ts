import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Journal } from "../../../adapters/journal/journal.ts";
import { type ApproveMode, tighter } from "../../../machines/domain/approval.ts";
import type { FakeAgent } from "./fake-agent.ts";

/** What the story knows of a job, kept apart from what the core says of it. */
export class ModelJob {
  readonly name: string;
  /** The job that delegated it, or for a report the job that it continues. */
  readonly above: ModelJob | undefined;
  readonly isReport: boolean;
  /** It has taken over from the job above, at a usage limit. */
  readonly isSuccessor: boolean;
  readonly depth: number;
  /** The loosest that it may run under. */
  mode: ApproveMode;
  /** What was asked for it by name. Without that it follows the job above. */
  chosenMode: ApproveMode | undefined;
  /** What the user has changed its conversation to since it settled. A hand-over takes the conversation's mode. */
  laterMode: ApproveMode | undefined;
  readonly budget: number | undefined;
  /** The journal's word, as of the last move. Unset for a job that was never stored. */
  row: JobRow | undefined;

  /** Which supervisor took it, counted from 1. */
  admittedBy = 0;
  acknowledged = false;
  prompts = 0;
  repairs = 0;
  /** For a job with a schema: what the latest check of its reply found. */
  inspection: "none needed" | "due" | "passed" | "failed" = "none needed";
  asksForCheck = false;
  /** For a job with a check: what that has found last, and how often it has sent the work back. */
  check: { result: "due" | "passed" | "failed" | "not started" | "needs agreement"; returns: number } | undefined;
  /** How often a review has sent it back. */
  blocks = 0;
  /** Of its set-up and its check, those that the user has allowed. */
  readonly approvedCommands = new Set<string>();
  /** Whether it, and the job above, had the mode `all` before a change. What that allowed at its admission stays allowed. */
  readonly hadAll = { own: false, above: false };
  onRecord = false;
  said = "";
  spent = 0;
  spentInEarlierTurns = 0;
  /** Its agent ended its turn well. */
  finished = false;
  /** Why nothing more may happen in it or under it. */
  stopReason: string | undefined;
  /** A request in it or below it was denied for want of anyone to ask. */
  deniedUnasked = false;
  cancelledWhileWaiting = false;
  /** The job that has died while this one was queued behind it. */
  heldBy: string | undefined;
  consented = false;
  /** Its result has reached its parent: for certain, or perhaps. */
  delivered: boolean | "perhaps" = false;
  /** Time on its turn's clock. */
  ran = 0;
  /** Time that its set-up has taken. */
  prepared = 0;
  /** Time in which a command of its own had been told to stop, and had not yet. */
  awaitedKill = 0;
  /** Its check has run without the work, so one that cannot start with it is the agent's doing. */
  hasBaseline = false;
  silence = 0;
  /** Time since its turn's end, and the part of that in which its agent certainly worked on its clock. */
  waited = 0;
  ranInBackground = 0;
  /** Until when its agent counts as working, although it ought to wait. */
  worksUntil = 0;
  /** For a root that may have passed its budget with a last request: when it must stop all the same. */
  graceUntil: number | undefined;
  hasHadOwnWork = false;
  onLimit = "fail";
  /** The usage limit that its last turn has met: when, by the monotonic clock, and its end by the date. */
  limit: { readonly metAt: number; readonly resetsAt: number | undefined; readonly offset: number } | undefined;

  constructor(
    name: string,
    above: ModelJob | undefined,
    mode: ApproveMode,
    { isReport = false, isSuccessor = false, budget }: { isReport?: boolean; isSuccessor?: boolean; budget?: number },
  ) {
    this.name = name;
    this.above = above;
    this.isReport = isReport;
    this.isSuccessor = isSuccessor;
    this.depth = (above?.depth ?? 0) + (isReport || isSuccessor ? 0 : 1);
    this.mode = mode;
    this.budget = budget;
  }

  get root(): ModelJob {
    return this.above?.root ?? this;
  }

  /** The job itself, or the one whose work a report continues. */
  get continued(): ModelJob {
    return this.isReport ? this.above!.continued : this;
  }

  get mustStop(): string | undefined {
    return this.stopReason ?? this.above?.mustStop;
  }

  get open(): boolean {
    return this.row !== undefined && !this.row.settled;
  }

  beginFurtherTurn(): void {
    [this.finished, this.spentInEarlierTurns] = [false, this.spent];
    if (this.inspection !== "none needed") this.inspection = "due";
  }

  /** Or is that job itself. */
  isUnder(other: ModelJob): boolean {
    return this === other || (this.above?.isUnder(other) ?? false);
  }
}

export interface ModelRequest {
  readonly name: string;
  readonly command: string;
  /** The asker's job, and then any other that may answer for the request. */
  readonly answerers: readonly ModelJob[];
  readonly withdrawal: AbortController;
  /** What the user said. */
  given?: "allow" | "deny";
  /** The user gave a reason. It is owed if the job's agent was in its turn then. */
  reason?: { readonly isFor: ModelJob; readonly isOwed: boolean; told?: boolean };
  heard?: string;
}

export interface ModelQuestion {
  readonly name: string;
  readonly withdrawal: AbortController;
  given?: string;
  heard?: string;
}

/** An "always", and the modes that are no tighter than the asker's. */
export interface ModelGrant {
  readonly command: string;
  readonly conversation: string;
  readonly modes: readonly ApproveMode[];
}

/** What an agent runs in the background. */
export interface BackgroundTask {
  readonly name: string;
  readonly agent: FakeAgent;
  /** Unset if its job was being stopped as it began. */
  readonly owner: ModelJob | undefined;
  /** The owner, or the report of its that began the task. */
  readonly turn: ModelJob;
  ended: boolean;
}

/** Its job has stopped waiting for it, and says so. */
export function isNamed({ name, owner }: BackgroundTask): boolean {
  return owner?.row!.settings.leftRunning?.includes(name) ?? false;
}

/** What the story knows of all its jobs and questions. */
export class Model {
  readonly #journal: Journal;
  readonly jobs = new Map<string, ModelJob>();
  readonly requests: ModelRequest[] = [];
  readonly questions: ModelQuestion[] = [];
  readonly grants: ModelGrant[] = [];
  readonly tasks: BackgroundTask[] = [];

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  get stored(): (ModelJob & { row: JobRow })[] {
    return [...this.jobs.values()].filter((job) => job.row) as (ModelJob & { row: JobRow })[];
  }

  get runningTasks(): BackgroundTask[] {
    return this.tasks.filter(({ ended, agent }) => !ended && agent.alive);
  }

  byId(id: string | null | undefined): ModelJob | undefined {
    return this.stored.find(({ row }) => row.id === id);
  }

  /** Reads the journal, and calls `onChange` with each job and what it read of it before. */
  read(onChange: (job: ModelJob, before: JobRow | undefined) => void): void {
    for (const row of this.#journal.jobs.all()) {
      const job = this.jobs.get(row.idempotencyKey ?? "") ?? this.byId(row.id) ?? this.#unasked(row);
      const before = job.row;
      job.row = row;
      if (row.settings.check) job.check ??= { result: "due", returns: 0 };
      onChange(job, before);
    }
  }

  /** One that goes on with another's work has that one's rights. */
  #continuation({ parent, conversation, settings }: JobRow): ModelJob {
    const above = this.byId(parent);
    const isSuccessor = settings.takesOver !== undefined && above?.row!.settings.handedTo === conversation;
    const earlier =
      this.byId(settings.resumes) ?? this.stored.find(({ row }) => row.settings.handedTo === conversation)!;
    const name = `${earlier.name}.${settings.resumes ? "resumed" : "successor"}${this.stored.length}`;
    const laterMode = settings.resumes ? undefined : earlier.laterMode;
    const mode = tighter(laterMode ?? earlier.mode, above?.mode ?? "all");
    const job = new ModelJob(name, above, mode, {
      isSuccessor,
      budget: above ? undefined : Number(settings.budget ?? Infinity),
    });
    job.chosenMode = laterMode ?? earlier.chosenMode;
    job.onLimit = settings.onLimit!;
    this.jobs.set(name, job);
    return job;
  }

  #reviewer(author: ModelJob): ModelJob {
    const job = new ModelJob(
      `${author.name}.reviewer${this.reviewersOf(author).length + 1}`,
      author,
      tighter("reads", author.mode),
      {},
    );
    job.chosenMode = "reads";
    job.onLimit = author.onLimit === "wait" ? "wait" : "fail";
    // It is the verdict that takes a reviewer's result.
    job.delivered = true;
    this.jobs.set(job.name, job);
    return job;
  }

  reviewersOf(author: ModelJob): ModelJob[] {
    return this.stored.filter(({ above, row }) => above === author && row.settings.reviews);
  }

  /** A job that the story has not named is a continuation, a reviewer, a subagent or a report. */
  #unasked(row: JobRow): ModelJob {
    const { path, origin, conversation, settings } = row;
    if (settings.resumes ?? settings.takesOver) return this.#continuation(row);
    if (settings.reviews) return this.#reviewer(this.byId(row.parent)!);
    if (origin !== "report") return this.jobs.get(this.#journal.conversations.get(conversation)!.title)!;
    const above = this.byId(path.split("/").at(-3))!;
    const earlier = this.stored.filter((job) => job.isReport && job.above === above).length;
    const job = new ModelJob(`${above.name}.report${earlier + 1}`, above, above.mode, { isReport: true });
    job.onLimit = above.onLimit;
    this.jobs.set(job.name, job);
    return job;
  }
}
