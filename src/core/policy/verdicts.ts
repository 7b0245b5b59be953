// What every caller is shown of a job's check and its review.
import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import type { CheckResult, ReviewResult, StoredCheck } from "../../../machines/domain/verdict.ts";

export function owesVerdict({ check, checked, review, reviewed }: JobSettings): boolean {
  return (check !== undefined && !checked?.passed) || (review !== undefined && !reviewed?.approved);
}

const isOutdated = (snapshot: string | undefined, { lastSnapshot }: JobSettings): boolean =>
  snapshot !== undefined && lastSnapshot !== undefined && snapshot !== lastSnapshot;

/** The output is cut as the reply is, but to its end. A caller who wants no reply gets all of it. */
function checkOf(settings: JobSettings, limit: number): CheckResult {
  const unchecked = { command: settings.check!.command, passed: false, rounds: 0, output: "" };
  const checked: StoredCheck = settings.checked ?? unchecked;
  const { snapshot, failures: _failures, couldNotStart: _lacks, agreed: _agreed, ...result } = checked;
  return { ...result, output: result.output.slice(-limit), ...(isOutdated(snapshot, settings) && { outdated: true }) };
}

function reviewOf(settings: JobSettings, isUnderWay: boolean): ReviewResult {
  const {
    agent = settings.review!.agent,
    approved = false,
    rounds = 0,
    findings = [],
    failed,
    outdated,
    snapshot,
  } = settings.reviewed ?? {};
  return {
    agent,
    approved,
    rounds,
    findings,
    ...(failed && !isUnderWay && { failed }),
    ...((outdated || isOutdated(snapshot, settings)) && { outdated: true }),
  };
}

export function verdictsOf(
  settings: JobSettings,
  settled: boolean,
  limit: number,
): { readonly check?: CheckResult; readonly review?: ReviewResult } {
  return {
    ...(settings.check && { check: checkOf(settings, limit) }),
    ...((settings.review ?? settings.reviewed) && { review: reviewOf(settings, !settled) }),
  };
}
