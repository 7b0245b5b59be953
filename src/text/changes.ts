import type { CheckResult, Finding, ReviewResult } from "../../machines/domain/verdict.ts";
import type { ChangedFile, ChangeSize } from "../../machines/domain/work.ts";
import { revealed } from "./safe.ts";

const LETTERS = { added: "A", modified: "M", deleted: "D", renamed: "R" } as const;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export function describeSize({ files, added, removed }: ChangeSize): string {
  return files === 0 ? "none" : `${counted(files, "file")} +${added} -${removed}`;
}

/** A file's name may hold anything, a line break too. */
export const shownName = (path: string): string =>
  revealed(path).replace(/[\n\t]/g, (space) => JSON.stringify(space).slice(1, -1));

export function describeFile({ path, from, status, added, removed, binary }: ChangedFile): [string, string] {
  const name = (from === undefined ? [path] : [from, path]).map(shownName).join(" -> ");
  return [`${LETTERS[status]} ${name}`, binary ? "binary" : `+${added} -${removed}`];
}

export function describeCheck({ passed, rounds, before, weakened, flaky, outdated }: CheckResult): string {
  if (rounds === 0) return "not run";
  if (outdated) return "out of date";
  if (weakened && !passed) return "needs changed tests";
  const remarks = [
    weakened && " with changed tests",
    flaky && " (flaky)",
    !passed && before === "failed" && ", as before the work",
  ];
  return (
    (passed ? "passed" : "failed") +
    (rounds > 1 && !flaky ? ` in round ${rounds}` : "") +
    remarks.filter(Boolean).join("")
  );
}

export function describeReview({ agent, approved, rounds, failed, outdated }: ReviewResult): string {
  if (failed) return `by ${agent} failed`;
  if (rounds === 0) return "not done";
  return outdated
    ? "out of date"
    : `${approved ? "approved" : "blocked"} by ${agent}${rounds > 1 ? ` in round ${rounds}` : ""}`;
}

export function describeFinding({ severity, path, line, text }: Finding): string {
  const place = path === undefined ? "" : ` ${shownName(path)}${line === undefined ? "" : `:${line}`}`;
  return `[${severity}]${place}: ${text}`;
}
