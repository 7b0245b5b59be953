import { Journal } from "../../../adapters/journal/journal.ts";
import { IN_MEMORY } from "../../../adapters/journal/open.ts";
import type { Registry } from "../../core/jobs/live/registry.ts";

/** Ends a supervisor, as SIGKILL would. */
export class Crash extends Error {}

/** Stands for a bug in an adapter or in the handling of a request. */
export class Defect extends TypeError {
  constructor(where: string) {
    super(`A defect in ${where}`);
  }
}

/** The real journal, which can end its supervisor just before a commit or just after, and fail one request halfway. */
export class FaultyJournal extends Journal {
  /** The journal outlives each supervisor of a story, as a file would. */
  override readonly file = "(simulated)";
  plannedCrash: { steps: number; readonly committed: boolean } | undefined;
  /** A job with this idempotency key is written, and then its request throws. */
  defectiveKey: string | undefined;

  constructor() {
    super(IN_MEMORY);
    const insert = this.jobs.insert.bind(this.jobs);
    this.jobs.insert = (row, prompt) => {
      insert(row, prompt);
      if (row.idempotencyKey === this.defectiveKey) throw new Defect(`the request for ${row.idempotencyKey}`);
    };
  }

  override transaction(work: () => void, synced?: boolean): void {
    const { plannedCrash } = this;
    if (!plannedCrash || --plannedCrash.steps > 0) return super.transaction(work, synced);
    this.plannedCrash = undefined;
    super.transaction(() => {
      work();
      this.events.flush();
      if (!plannedCrash.committed) throw new Crash();
    });
    throw new Crash();
  }
}

/** The request for the job with this idempotency key throws late, when its machines are already in memory. */
export function breakLoading({ jobs }: Pick<Registry, "jobs">, key: string): void {
  const set = jobs.set.bind(jobs);
  jobs.set = (id, job) => {
    if (job.row.idempotencyKey === key) throw new Defect(`the request for ${key}`);
    return set(id, job);
  };
}
