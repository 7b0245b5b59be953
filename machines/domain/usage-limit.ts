import type { Outcome } from "./outcome.ts";

const [SECOND, MINUTE] = [1000, 60_000];

/** The waits at a limit whose end its agent has not named. The last one repeats. */
export const LIMIT_BACKOFF: readonly number[] = [30 * SECOND, MINUTE, 2 * MINUTE, 5 * MINUTE, 15 * MINUTE];

/** Timers stand still while the machine sleeps, and a reset does not. So a long wait looks at the date this often. */
export const LOOK_AT_DATE = 5 * MINUTE;

export const isUsageLimit = ({ error }: Outcome): boolean => error?.code === "agent.quota";

/** Nothing was wrong with the work, and nobody meant it to end. */
export const isCutOff = (outcome: Outcome): boolean =>
  outcome.status === "interrupted" || outcome.status === "timeout" || isUsageLimit(outcome);
