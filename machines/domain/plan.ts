/** `done` was ticked beforehand, and `blocked` waits for a task that has failed. */
export const TASK_STATES = ["done", "waiting", "working", "landing", "landed", "failed", "blocked"] as const;
export type TaskState = (typeof TASK_STATES)[number];

/** A dry run is `planned`. While a plan is `checking`, its check runs on the base, and `publishing` writes its pull request. */
export const PLAN_STATES = [
  "planned",
  "checking",
  "running",
  "publishing",
  "ended",
  "cancelled",
  "interrupted",
] as const;
export type PlanState = (typeof PLAN_STATES)[number];

export const DEFAULT_PARALLEL = 4;

/** Why work leaves the landing queue for another turn of its own conversation. */
export type SendBack = "conflict" | "markers left" | "check failed" | "hook failed" | "verdict outdated";

/** Work is `busy` if its conversation has had another prompt meanwhile. */
export type LandingEnd = "landed" | "busy" | "withdrawn" | "fault" | SendBack;

export interface Landed {
  readonly branch: string;
  readonly commit: string;
  /** The check has failed on these very files, and then passed. */
  readonly flaky?: boolean;
}
