import type { Approval, Denial } from "../../machines/domain/approval.ts";
import { NOBODY, type Question } from "../../machines/domain/question.ts";
import type { Job } from "../api/records.ts";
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

/** What a reply does not tell, and whoever comes back to the job should know. */
export function caveatsOf({ id, conversation, denied, denials = [], leftRunning = [] }: Job): string[] {
  return [
    ...denials.map(denialLine),
    ...(denied > denials.length ? [`${denied} requests were denied in all. \`agentctl logs ${id}\` has each.`] : []),
    ...leftRunning.map((title) => leftRunningLine(title, conversation)),
  ];
}
