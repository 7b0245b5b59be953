import type { CheckRun } from "../../machines/domain/verdict.ts";

type Counts = NonNullable<CheckRun["tests"]>;

/** Each runner prints one such line for a run, or for each of its parts. */
const SUMMARIES = [
  /^test result: /, // cargo
  /^(=+ )?\d+ (passed|failed)\b.* in [\d.]+s/, // pytest
  /^ *Tests:? +\d+ (passed|failed|skipped)/, // Jest, Vitest
  /^ {2}\d+ (passing \(|failing$)/, // Mocha
];

const numberIn = (line: string, pattern: RegExp): number => Number(pattern.exec(line)?.[1] ?? 0);

/** How many tests a line of output says have passed and failed. Undefined if it is no runner's summary. */
export function countsIn(line: string): Counts | undefined {
  if (SUMMARIES.some((pattern) => pattern.test(line)))
    return { passed: numberIn(line, /(\d+) pass(?:ed|ing)/), failed: numberIn(line, /(\d+) fail(?:ed|ing)/) };
  // Node's own runner.
  if (/^[ℹ#] (pass|fail) \d+$/.test(line))
    return { passed: numberIn(line, /pass (\d+)/), failed: numberIn(line, /fail (\d+)/) };
  // Node counts a file that reports no test, such as one that exits early, as one test.
  const file = /^(?:(✔|ok \d+ -)|✖|not ok \d+ -) \S+\.[cm]?[jt]s( \([\d.]+ms\))?$/.exec(line);
  if (file) return file[1] ? { passed: -1, failed: 0 } : { passed: 0, failed: -1 };
  // unittest, RSpec and Minitest give the number that has run, and Go a line for each package.
  const run = /^Ran (\d+) tests? in |^(\d+) (?:examples?|runs), /.exec(line);
  if (run) return { passed: Number(run[1] ?? run[2]), failed: 0 };
  return /^(ok +|FAIL)\t\S+\t[\d(]/.test(line) ? { passed: 1, failed: 0 } : undefined;
}

/** How many of the tests that ran before the work a successful run has not passed. */
export function testsMissing({ tests: before }: CheckRun, { tests: now }: CheckRun): number {
  return before ? Math.max(0, before.passed + before.failed - Math.max(0, now?.passed ?? 0)) : 0;
}
