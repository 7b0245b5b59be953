import { describeCheck, describeFile, describeFinding, describeReview, describeSize } from "../text/changes.ts";
import { someOf } from "../text/some-of.ts";
import type { Job } from "./records.ts";

const quoted = (text: string): string => text.replace(/^/gm, "> ");

export const changedTestsOf = ({ check }: Pick<Job, "check">): string | undefined =>
  check?.changedTests?.length ? someOf(check.changedTests) : undefined;

export const failedChildrenOf = ({ failedChildren }: Job): string | undefined =>
  failedChildren?.map(({ conversation, code }) => `${conversation} (${code})`).join(", ");

/** For the model that has delegated the job: its verdicts, and what it has changed. */
export function workSummary(job: Job): string[] {
  const [{ settled, check, review, changes, changedFiles = [] }, tests, children] = [
    job,
    changedTestsOf(job),
    failedChildrenOf(job),
  ];
  const files = changedFiles.map((file) => describeFile(file).join(" "));
  const unlisted = (changes?.files ?? 0) > files.length && files.length > 0 ? ["…"] : [];
  return [
    settled && check && `Its check: ${describeCheck(check)}.`,
    check && !check.passed && check.output !== "" && `From the check's output:\n${quoted(check.output)}`,
    tests && `Changed tests: ${tests}`,
    settled &&
      review &&
      [`Its review: ${describeReview(review)}.`, ...review.findings.map(describeFinding).map(quoted)].join("\n"),
    children && `Failed below it: ${children}`,
    changes && [`Its changes: ${describeSize(changes)}.`, ...files, ...unlisted].join("\n"),
  ].filter((line) => typeof line === "string");
}

export function whereItsFilesAre({ worktree }: Job): string | undefined {
  if (!worktree) return undefined;
  return `Its files are in ${worktree.path}, on the branch ${worktree.branch}. agent_diff shows its changes, and agent_apply merges them into your directory.`;
}

export function howItGoesOn({ conversation, handedTo, resumable }: Job): string | undefined {
  const session = handedTo ?? conversation;
  const parts = [
    handedTo !== undefined && `Its work was handed over to the session ${handedTo}.`,
    resumable && `To have it go on where it stopped, call agent with session "${session}" and resume.`,
  ];
  return parts.filter(Boolean).join(" ") || undefined;
}
