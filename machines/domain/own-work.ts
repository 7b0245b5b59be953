/** What an agent runs beyond its turn, such as a command in the background. */
export interface OwnTask {
  readonly id: string;
  readonly title: string;
}

/**
 * What an agent does while it has no prompt. It `mayWake` just after a task has ended, and is `active` once it has said
 * that it works. With its first output it is in a `turn` of its own.
 */
export type OwnActivity = "none" | "mayWake" | "active" | "turn";

/** The foremost of what a job has set in motion inside its own agent. */
export type OwnWorkState = OwnActivity | "tasks";

/** In milliseconds. */
export const SHORT_WAITS = {
  /** For an agent to wake after a task has ended. */
  wake: 2000,
  /** For a turn to end, after the request that passed the budget. That may have been its last. */
  lastRequest: 3000,
  /** The clock runs for this long after a sign of work from an agent that is meant to be waiting. */
  workWhileHeld: 10_000,
} as const;
