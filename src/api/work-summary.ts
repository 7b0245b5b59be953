import { describeCheck, describeFile, describeSize } from "../text/changes.ts";
import type { Job } from "./records.ts";

/** For the model that has delegated the job: its check, and what it has changed. */
export function workSummary({ settled, check, changes, changedFiles = [] }: Job): string[] {
  const files = changedFiles.map((file) => describeFile(file).join(" "));
  const unlisted = (changes?.files ?? 0) > files.length && files.length > 0 ? ["…"] : [];
  const output = check && !check.passed && check.output !== "" && check.output.replace(/^/gm, "> ");
  return [
    settled && check && `Its check: ${describeCheck(check)}.`,
    output && `The end of the check's output:\n${output}`,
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
