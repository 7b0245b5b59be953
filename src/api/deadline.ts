import { DURATION_FORMS, parseDuration } from "../../machines/domain/duration.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Duration } from "./settings.ts";

/** Node fires a longer timer at once. */
export const LONGEST_TIMER = 2 ** 31 - 1;

export function timeoutInMillis(timeout: Duration, name = "timeout"): number {
  const millis = parseDuration(timeout);
  if (millis === undefined)
    throw new AgentctlError("usage.invalid", `${name}: "${timeout}" is not a duration: ${DURATION_FORMS}.`);
  return Math.min(millis, LONGEST_TIMER);
}
