import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Event } from "../../../machines/domain/events.ts";
import type { JobStream } from "./job-stream.ts";

export interface Delegated {
  readonly job: string;
  readonly conversation: string;
  readonly depth: number;
  /** The conversation that delegated the job. */
  readonly under: string;
  /** Set if the job above works in another directory. */
  readonly cwd?: string;
  /** Left out for a report, and for a job that began before the editor came. */
  readonly prompt?: readonly ContentBlock[];
}

/** One of the two ways to show delegated work. */
export interface Descendants {
  begin(job: Delegated): void;
  /** Any event of a job that has begun, up to its `job_ended`. */
  show(event: Event): void;
  /** Where that job's own updates go, if the job has a session of its own. */
  streamOf(job: string): JobStream | undefined;
  has(sessionId: string): boolean;
  /** The session's own turn has completed, and its response is next. */
  outliveTurn(): void;
  /** Tells again of the work under way. What is sent before a `session/load` response counts as history. */
  restate(): void;
  /** The work can no longer be observed. */
  abandon(): void;
}
