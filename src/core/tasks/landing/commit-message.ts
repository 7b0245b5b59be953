import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { textOf } from "../../../../machines/domain/content.ts";
import { withoutCommands } from "../../../text/markdown.ts";
import { harmless, oneLine } from "../../../text/safe.ts";
import { promptOf } from "../../jobs/continuing/chain.ts";
import { lastMessage } from "../../jobs/job-inspection.ts";
import type { JournalReader } from "../../runtime/step.ts";
import { HOW_TO_NAME_SUBJECT } from "./sent-back.ts";

const LONGEST_PART = 1500;
const PAST_72_COLUMNS = /(?=[^\n]{73})([^\n]{1,72}) +/g;

/** It cannot pass for a trailer of ours, or end the message as a patch does. */
function asParagraphs(text: string): string {
  const plain = harmless(text).trim();
  const cut = plain.length > LONGEST_PART ? `${plain.slice(0, LONGEST_PART).replace(/\s+\S*$/, "")} [...]` : plain;
  return cut
    .toWellFormed()
    .replace(PAST_72_COLUMNS, "$1\n")
    .replace(/^(?=Agentctl-\w+:|---|diff -|Index: )/gim, "  ")
    .replace(/\n{3,}/g, "\n\n");
}

const SUBJECT = /^Subject: (.*\S)\s*$/m;

/** The end of the first turn says what was done. That of the last says only what a check or a reviewer had it mend. */
function wordsOf(journal: JournalReader, job: string): string {
  const ends: string[] = [];
  let open: { readonly messageId: string; readonly text: string } | undefined;
  for (const event of journal.events.all({ only: job }, 0, ["message", "notice", "tool"])) {
    if (event.type === "notice" && open) ends.push(open.text);
    const before = event.type === "message" && open?.messageId === event.messageId ? open.text : "";
    open = event.type === "message" ? { messageId: event.messageId, text: before + event.text } : undefined;
  }
  const last = lastMessage(journal, job, 0).text;
  return [...new Set([ends[0] ?? last, last])].join("\n\n");
}

/** The task says why, and its agent what was done. The verdicts are our own words. */
export function commitMessage(journal: JournalReader, { title, details }: TaskWords, jobs: readonly JobRow[]): string {
  const replies = jobs.map((job) => ({
    text: wordsOf(journal, job.id),
    isReport: job.origin === "report",
    isOfLanding: textOf(promptOf(journal, job)).startsWith("[agentctl landing]"),
    wasAskedForSubject: textOf(promptOf(journal, job)).includes(HOW_TO_NAME_SUBJECT),
  }));
  // An agent chooses the subject only when a hook has refused the task's title.
  const chosen = replies
    .flatMap(
      ({ text, isOfLanding, wasAskedForSubject }) =>
        ((isOfLanding || wasAskedForSubject) && SUBJECT.exec(text)?.[1]) || [],
    )
    .at(-1);
  const ofWork = replies.filter(({ text, isOfLanding }) => !isOfLanding && text.trim() !== "");
  // An agent that keeps its session mends in a report, which is a job of its own.
  const firstAndLast = new Set([ofWork.findLast(({ isReport }) => !isReport), ofWork.at(-1)]);
  const said = [...firstAndLast].flatMap((reply) => reply?.text ?? []).join("\n\n");
  const { check, review } = jobs.findLast(({ origin }) => origin !== "report")!.settings;
  const verdicts = [check && `Checked with \`${check.command}\`.`, review && `Reviewed by ${review.agent}.`];
  const summary = withoutCommands(chosen === undefined ? said : said.replace(SUBJECT, ""));
  const body = [details, summary, verdicts.filter(Boolean).join(" ")].map(asParagraphs).filter(Boolean);
  return [oneLine(chosen === undefined ? title : withoutCommands(chosen), Infinity), ...body].join("\n\n");
}

export interface TaskWords {
  readonly title: string;
  /** What else the task says. */
  readonly details: string;
}
