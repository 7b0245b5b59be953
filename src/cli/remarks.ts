import type { Approval, Denial } from "../../machines/domain/approval.ts";
import { NOBODY, type Question } from "../../machines/domain/question.ts";
import { isUsageLimit } from "../../machines/domain/usage-limit.ts";
import type { CheckResult, ReviewResult } from "../../machines/domain/verdict.ts";
import { allChangesOf, hasPassed } from "../api/ranking.ts";
import type { Job } from "../api/records.ts";
import { changedTestsOf, failedChildrenOf } from "../api/work-summary.ts";
import { describeCheck, describeFinding, describeReview, describeSize } from "../text/changes.ts";
import { questionSummary } from "../text/question-details.ts";
import { oneLine, revealed } from "../text/safe.ts";

export function waitingLine(item: Approval | Question): string {
  return "summary" in item
    ? `Waiting for an answer: ${revealed(item.summary)}\nagentctl approve ${item.id}, or agentctl deny ${item.id}`
    : `Waiting for an answer: ${questionSummary(item)}\nagentctl approvals shows the choices, and agentctl answer ${item.id} TEXT answers`;
}

const CAUSES = new Map<string, string>([
  [NOBODY.inTime, "nobody answered in time"],
  [NOBODY.there, "nobody was there to ask"],
]);

export function denialLine({ summary, by, reason }: Denial): string {
  return oneLine(`Denied (${CAUSES.get(by) ?? by}): ${summary}${reason ? `, because: ${reason}` : ""}`, Infinity);
}

export const leftRunningLine = (title: string, conversation: string): string =>
  `It left running: ${title}. \`agentctl cancel ${conversation}\` stops that.`;

const SHOWN_LINES = 30;

export function checkLines(check: CheckResult): string {
  const { passed, output, outputFile, command } = check;
  const lines = passed || output === "" ? [] : output.split("\n");
  // A long output begins with its first failure, and ends with the totals.
  const shown =
    lines.length > SHOWN_LINES ? [...lines.slice(0, SHOWN_LINES / 2), "[…]", ...lines.slice(-SHOWN_LINES / 2)] : lines;
  const [tests, file] = [changedTestsOf({ check }), lines.length > 0 && outputFile];
  return [
    `Check ${describeCheck(check)}: ${command}`,
    ...shown,
    ...(file ? [`All of its output: ${file}`] : []),
    ...(tests ? [`Changed tests: ${tests}`] : []),
  ].join("\n");
}

export function reviewLines(review: ReviewResult): string {
  return [
    `Review ${describeReview(review)}`,
    ...review.findings.map((finding) => describeFinding(finding).replace(/^/gm, "  ")),
  ].join("\n");
}

/** How the check and the review went, what has changed, and the commands for that. */
export function workLines(job: Job, withCommands = true): string[] {
  const [{ id, conversation, turn, resumes, settled, check, review, worktree, remote, plan }, children] = [
    job,
    failedChildrenOf(job),
  ];
  if (!settled) return [];
  const changes = resumes ? allChangesOf(job) : job.changes;
  const read = `agentctl diff ${worktree || turn === 1 || resumes ? conversation : id}`;
  const take = plan ? `Follow its plan: agentctl wait ${plan}` : `Apply: agentctl apply ${conversation}`;
  const apply = hasPassed(job) || !(check ?? review) ? `\n${take}` : "";
  const next = remote || !withCommands ? "" : `\nRead: ${read}${worktree ? apply : `\nUndo: agentctl undo ${id}`}`;
  return [
    ...(check ? [checkLines(check)] : []),
    ...(review && !job.reviewer ? [reviewLines(review)] : []),
    ...(children ? [`Failed below it: ${children}`] : []),
    ...(changes?.files
      ? [`Changed: ${describeSize(changes)}${next}`]
      : check && allChangesOf(job)?.files === 0 && !resumes
        ? ["Changed: nothing"]
        : []),
  ];
}

export function resumeLines({ resumable, outcome, handedTo, conversation }: Job): string[] {
  if (!resumable) return [];
  const handle = handedTo ?? conversation;
  const way = outcome?.status === "timeout" ? " --timeout DURATION" : isUsageLimit(outcome!) ? " --on-limit wait" : "";
  const other = isUsageLimit(outcome!) ? [`Or hand over: agentctl send ${handle} --to AGENT`] : [];
  return [`Go on with: agentctl resume ${handle}${way}`, ...other];
}

/** What a reply does not tell, and whoever comes back to the job should know. */
export function caveatsOf(job: Job): string[] {
  const { id, conversation, denied, denials = [], leftRunning = [] } = job;
  return [
    ...workLines(job),
    ...denials.map(denialLine),
    ...(denied > denials.length ? [`${denied} requests were denied in all. \`agentctl logs ${id}\` has each.`] : []),
    ...leftRunning.map((title) => leftRunningLine(title, conversation)),
    ...resumeLines(job),
  ];
}
