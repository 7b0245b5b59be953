import type { ChangedFile } from "../../../machines/domain/work.ts";
import type { LiveJob } from "../actors/job.ts";

export interface CommandRun {
  readonly succeeded: boolean;
  /** Such as `exited with code 1`. */
  readonly ending: string;
  /** The end of stdout and stderr together. */
  readonly output: string;
}

export interface Recorded {
  readonly files: readonly ChangedFile[];
  readonly leftOut: readonly string[];
}

/** What a job's phases do in its directory. The signal ends each, which then settles once no process of it is left. */
export interface Workplaces {
  setUp(job: LiveJob, signal: AbortSignal): Promise<void>;
  check(job: LiveJob, signal: AbortSignal): Promise<CommandRun>;
  openRecord(job: LiveJob, signal: AbortSignal): Promise<void>;
  /** Undefined if the job has opened none. */
  closeRecord(job: LiveJob, signal: AbortSignal): Promise<Recorded | undefined>;
}
