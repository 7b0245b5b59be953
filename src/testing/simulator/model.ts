import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Journal } from "../../../adapters/journal/journal.ts";
import type { ApproveMode } from "../../../machines/domain/approval.ts";

/** What the story knows of a job, kept apart from what the core says of it. */
export class ModelJob {
  readonly name: string;
  /** The job that delegated it, or for a report the job that it continues. */
  readonly above: ModelJob | undefined;
  readonly isReport: boolean;
  readonly depth: number;
  /** The loosest that it may run under. */
  readonly mode: ApproveMode;
  readonly budget: number | undefined;
  /** The journal's word, as of the last move. Unset for a job that was never stored. */
  row: JobRow | undefined;

  /** Which supervisor took it, counted from 1. */
  admittedBy = 0;
  acknowledged = false;
  prompts = 0;
  repairs = 0;
  /** For a job with a schema: what the latest check of its reply found. */
  review: "none needed" | "due" | "passed" | "failed" = "none needed";
  said = "";
  spent = 0;
  /** Its agent ended its turn well. */
  finished = false;
  /** Why nothing more may happen in it or under it. */
  stopReason: string | undefined;
  consented = false;
  /** Its result has reached its parent: for certain, or perhaps. */
  delivered: boolean | "perhaps" = false;
  /** Time on its turn's clock. */
  ran = 0;
  silence = 0;

  constructor(
    name: string,
    above: ModelJob | undefined,
    mode: ApproveMode,
    { isReport = false, budget }: { isReport?: boolean; budget?: number },
  ) {
    this.name = name;
    this.above = above;
    this.isReport = isReport;
    this.depth = (above?.depth ?? 0) + (isReport ? 0 : 1);
    this.mode = mode;
    this.budget = budget;
  }

  get root(): ModelJob {
    return this.above?.root ?? this;
  }

  get mustStop(): string | undefined {
    return this.stopReason ?? this.above?.mustStop;
  }

  get open(): boolean {
    return this.row !== undefined && !this.row.settled;
  }

  /** Or is that job itself. */
  isUnder(other: ModelJob): boolean {
    return this === other || (this.above?.isUnder(other) ?? false);
  }
}

export interface Question {
  readonly name: string;
  readonly job: ModelJob;
  readonly withdrawal: AbortController;
  /** What the user said. */
  given?: "allow" | "deny";
  heard?: string;
}

/** What the story knows of all its jobs and questions. */
export class Model {
  readonly #journal: Journal;
  readonly jobs = new Map<string, ModelJob>();
  readonly questions: Question[] = [];

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  get stored(): (ModelJob & { row: JobRow })[] {
    return [...this.jobs.values()].filter((job) => job.row) as (ModelJob & { row: JobRow })[];
  }

  byId(id: string | null | undefined): ModelJob | undefined {
    return this.stored.find(({ row }) => row.id === id);
  }

  /** Reads the journal, and calls `onChange` with each job and what it read of it before. */
  read(onChange: (job: ModelJob, before: JobRow | undefined) => void): void {
    for (const row of this.#journal.jobs.all()) {
      const job = this.jobs.get(row.idempotencyKey ?? "") ?? this.byId(row.id) ?? this.#report(row);
      const before = job.row;
      job.row = row;
      onChange(job, before);
    }
  }

  #report({ path }: JobRow): ModelJob {
    const above = this.byId(path.split("/").at(-3))!;
    const earlier = this.stored.filter((job) => job.isReport && job.above === above).length;
    const job = new ModelJob(`${above.name}.report${earlier + 1}`, above, above.mode, { isReport: true });
    this.jobs.set(job.name, job);
    return job;
  }
}
