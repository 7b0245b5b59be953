import type { Approval, Denial } from "../../machines/domain/approval.ts";
import { NOBODY, type Question } from "../../machines/domain/question.ts";
import { isUsageLimit } from "../../machines/domain/usage-limit.ts";
import type { CheckResult } from "../../machines/domain/work.ts";
import type { Job } from "../api/records.ts";
import { describeCheck, describeSize } from "../text/changes.ts";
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

const SHOWN_LINES = 20;

export function checkLines(check: CheckResult): string {
  const output = check.passed ? "" : check.output.split("\n").slice(-SHOWN_LINES).join("\n");
  return `Check ${describeCheck(check)}: ${check.command}\n${output}`.trimEnd();
}

/** How the check went, what has changed, and the commands for that. */
export function workLines(
  { id, conversation, turn, resumes, settled, check, changes, worktree, remote }: Job,
  withCommands = true,
): string[] {
  if (!settled) return [];
  const read = `agentctl diff ${worktree || turn === 1 || resumes ? conversation : id}`;
  const next =
    remote || !withCommands
      ? ""
      : `\nRead: ${read}\n${worktree ? `Apply: agentctl apply ${conversation}` : `Undo: agentctl undo ${id}`}`;
  return [
    ...(check ? [checkLines(check)] : []),
    ...(changes?.files ? [`Changed: ${describeSize(changes)}${next}`] : []),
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
