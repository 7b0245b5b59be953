import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { Journal } from "../../../adapters/journal/journal.ts";
import type { ApproveMode } from "../../../machines/domain/approval.ts";

/** What the story knows of a job, kept apart from what the core says of it. */
export class Task {
  readonly name: string;
  /** The job that delegated it, or for a report the job that it continues. */
  readonly above: Task | undefined;
  readonly isReport: boolean;
  readonly depth: number;
  /** The loosest that it may run under. */
  readonly mode: ApproveMode;
  readonly budget: number | undefined;
  /** The journal's word, as of the last move. Unset for a job that was never stored. */
  row: JobRow | undefined;

  acknowledged = false;
  prompts = 0;
  said = "";
  spent = 0;
  /** Its agent ended its turn well. */
  finished = false;
  /** Why nothing more may happen in it or under it. */
  doom: string | undefined;
  consented = false;
  /** Its result has reached its parent: for certain, or perhaps. */
  delivered: boolean | "perhaps" = false;
  /** Time on its turn's clock. */
  ran = 0;
  silence = 0;

  constructor(
    name: string,
    above: Task | undefined,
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

  get root(): Task {
    return this.above?.root ?? this;
  }

  get doomed(): string | undefined {
    return this.doom ?? this.above?.doomed;
  }

  get open(): boolean {
    return this.row !== undefined && !this.row.settled;
  }

  /** Or is that job itself. */
  isUnder(other: Task): boolean {
    return this === other || (this.above?.isUnder(other) ?? false);
  }
}

export interface Question {
  readonly name: string;
  readonly task: Task;
  readonly withdrawal: AbortController;
  /** What the user said. */
  given?: "allow" | "deny";
  heard?: string;
}

export class Ledger {
  readonly #journal: Journal;
  readonly tasks = new Map<string, Task>();
  readonly questions: Question[] = [];

  constructor(journal: Journal) {
    this.#journal = journal;
  }

  get stored(): (Task & { row: JobRow })[] {
    return [...this.tasks.values()].filter((task) => task.row) as (Task & { row: JobRow })[];
  }

  byId(id: string | null | undefined): Task | undefined {
    return this.stored.find(({ row }) => row.id === id);
  }

  /** Reads the journal, and calls `onChange` with each job and what it read of it before. */
  read(onChange: (task: Task, before: JobRow | undefined) => void): void {
    for (const row of this.#journal.jobs.all()) {
      const task = this.tasks.get(row.idempotencyKey ?? "") ?? this.byId(row.id) ?? this.#report(row);
      const before = task.row;
      task.row = row;
      onChange(task, before);
    }
  }

  #report({ path }: JobRow): Task {
    const above = this.byId(path.split("/").at(-3))!;
    const earlier = this.stored.filter((task) => task.isReport && task.above === above).length;
    const task = new Task(`${above.name}.report${earlier + 1}`, above, above.mode, { isReport: true });
    this.tasks.set(task.name, task);
    return task;
  }
}
