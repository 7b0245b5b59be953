import type { Failure } from "../../machines/failure.ts";
import type { ApproveMode, JobStatus, Origin, Usage } from "../../machines/vocabulary.ts";

/** One turn of a conversation. Times are ISO 8601. */
export interface Job {
  readonly id: string;
  readonly conversation: string;
  readonly agent: string;
  /** The job that delegated this one. */
  readonly parent: string | null;
  readonly depth: number;
  readonly turn: number;
  readonly origin: Origin;
  readonly status: JobStatus;
  readonly stopReason: string | null;
  /** It has ended, and so have its descendants and the reports that they caused. */
  readonly settled: boolean;
  readonly reply: string;
  /** `reply` is only the beginning: in a list, or under a `replyLimit`. */
  readonly truncated: boolean;
  /** The turns in which it was handed results that it had not collected. */
  readonly reports: readonly Job[];
  /** Approvals refused in this job and below it. */
  readonly denied: number;
  readonly usage: {
    readonly own: Usage;
    /** With everything below it. */
    readonly total: Usage;
    /** Jobs that ran and reported no cost, which `total` therefore lacks. */
    readonly unpriced: number;
  };
  readonly error?: Failure;
  readonly createdAt: string;
  readonly startedAt: string | null;
  readonly endedAt: string | null;
}

/** A series of turns with one agent in one directory. */
export interface Conversation {
  readonly id: string;
  readonly agent: string;
  /** The conversation that started this one. */
  readonly parent: string | null;
  readonly title: string;
  readonly cwd: string;
  readonly model: string | null;
  readonly effort: string | null;
  readonly approve: ApproveMode;
  readonly state: "idle" | "busy" | "lost" | "closed";
  readonly pid: number | null;
  /** It has a job that has not settled. */
  readonly working: boolean;
  /** Jobs that it has delegated and that have not settled. */
  readonly backgroundJobs: number;
  readonly createdAt: string;
  readonly updatedAt: string;
}

export interface AgentInfo {
  readonly name: string;
  readonly installed: boolean;
  readonly takes: readonly ("model" | "effort")[];
  readonly useFor: string | null;
}

export interface Listing {
  readonly jobs: readonly Job[];
  readonly conversations: readonly Conversation[];
}

/** What `remove` or `gc` deleted. */
export interface Removed {
  readonly conversations: readonly string[];
  readonly jobs: number;
}

/** The job that has the last word on how things went. */
export function finalTurn(job: Job): Job {
  return job.reports.at(-1) ?? job;
}
