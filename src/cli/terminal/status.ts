import { basename } from "node:path";
import type { Approval } from "../../../machines/domain/approval.ts";
import { roughly } from "../../../machines/domain/duration.ts";
import { gistOf, type Question } from "../../../machines/domain/question.ts";
import { gistOfFailure } from "../../api/plan-facts.ts";
import type { Plan } from "../../api/plan-records.ts";
import { allChangesOf } from "../../api/ranking.ts";
import type { Conversation, Job, Status } from "../../api/records.ts";
import { describeTotal, factsOf, wordsInPlaceOfWork } from "../../api/status-facts.ts";
import { doingOf } from "../../api/tree.ts";
import { oneLine, revealed } from "../../text/safe.ts";
import { planEntry } from "./plan.ts";

/** Of the settled jobs of each kind, so that all fits one screen. */
const SHOWN = 4;

interface Inbox {
  readonly approvals: readonly Approval[];
  readonly questions: readonly Question[];
}

export interface StatusView {
  /** One for each job that needs the user. */
  readonly inboxes: readonly Inbox[];
  readonly period: string;
  readonly all: boolean;
  readonly width: number;
}

/** What there is to say of a job, and the command to run next. */
interface Entry {
  readonly job: Job;
  readonly state?: string;
  readonly next: string;
}

function asking(job: Job, { approvals: [approval, ...more], questions }: Inbox): Entry {
  const [question] = questions;
  const others = more.length + questions.length - (approval ? 0 : 1);
  const state = (text: string): string => (others > 0 ? `(${others} more) ` : "") + revealed(text);
  // The summary may be cut, so the way to an approval leads past the whole request.
  if (approval) return { job, state: state(approval.summary), next: "approvals" };
  if (question) return { job, state: state(`asks: ${gistOf(question)}`), next: "approvals" };
  return { job, state: "has waited since a restart", next: `resume ${job.id}` };
}

const running = (job: Job): Entry => ({
  job,
  state: doingOf(job, Date.now()),
  next: `logs ${job.conversation} --follow`,
});

function failed(job: Job): Entry {
  const { status, error } = job.outcome!;
  const handle = job.handedTo ?? job.conversation;
  const resumes = job.resumable && status !== "cancelled";
  return {
    job,
    state:
      (status === "failed" ? "" : `${status}: `) +
      (error?.message.split("\n")[0]!.replace(" The end of its stderr:", "") ?? ""),
    next: resumes ? `resume ${handle}` : job.changes?.files ? `diff ${job.conversation}` : `logs ${job.conversation}`,
  };
}

function done(job: Job, { applied, landed, landError, pullRequest }: Conversation): Entry {
  const [{ id, conversation, worktree, changes, turn, review }, words] = [job, wordsInPlaceOfWork(job)];
  if (words !== undefined) return { job, state: `It says: ${revealed(words)}`, next: `result ${conversation}` };
  if (landed) return { job, ...(pullRequest && { state: revealed(pullRequest) }), next: `discard ${conversation}` };
  if (landError && !applied) {
    const isDropped = landError.code === "operation.cancelled";
    return {
      job,
      state: revealed(gistOfFailure(landError)),
      next: `${isDropped ? "discard" : "land"} ${conversation}`,
    };
  }
  if (worktree && !applied && review && (!review.approved || review.outdated))
    return { job, next: review.outdated ? `review ${review.agent} ${conversation}` : `result ${conversation}` };
  if (worktree && !applied && allChangesOf(job)?.files !== 0)
    return { job, next: `diff ${conversation}, then agentctl apply ${conversation}` };
  if (!worktree && changes && (changes.files > 0 || job.resumes))
    return { job, next: `diff ${turn === 1 || job.resumes ? conversation : id}` };
  return { job, next: `result ${conversation}` };
}

export function describeStatus(status: Status, { inboxes, period, all, width }: StatusView): string {
  const conversationOf = (job: Job): Conversation => status.conversations.find(({ id }) => id === job.conversation)!;

  const projects = [...new Set([...status.plans, ...status.conversations].flatMap(({ project }) => project ?? []))];

  function placeOf({ project }: Conversation | Plan): string {
    if (project === undefined || projects.length < 2) return "";
    const isAmbiguous = projects.filter((other) => basename(other) === basename(project)).length > 1;
    return `, in ${revealed(isAmbiguous ? project : basename(project))}`;
  }

  function linesOf({ job, state, next }: Entry): string[] {
    const conversation = conversationOf(job);
    const endedAt = job.reports.at(-1)?.endedAt ?? job.endedAt;
    const when = job.settled
      ? `${roughly(Date.now() - Date.parse(endedAt!))} ago`
      : `for ${roughly(Date.now() - Date.parse(job.createdAt))}`;
    const details = [state, ...factsOf(job, conversation)].flatMap((text) => (text ? oneLine(text, width - 5) : []));
    const heading = `${job.conversation} (${when}${placeOf(conversation)}) ${revealed(conversation.title)}`;
    return [`  ${oneLine(heading, width - 3)}`, ...[...details, `agentctl ${next}`].map((line) => `    ${line}`)];
  }

  function section(title: string, entries: readonly Entry[], most = Infinity): string[] {
    const shown = entries.slice(0, all ? undefined : most);
    const rest =
      entries.length > shown.length ? [`  and ${entries.length - shown.length} more, which --all lists`] : [];
    return entries.length === 0 ? [] : [[title, ...shown.flatMap(linesOf), ...rest].join("\n")];
  }

  const sections = [
    ...status.plans.map((plan) => planEntry(plan, placeOf(plan), all, width)),
    ...section(
      "Needs you",
      status.needsYou.map((job, index) => asking(job, inboxes[index]!)),
    ),
    ...section("Running", status.running.map(running)),
    ...section("Failed or stopped", status.failed.map(failed), SHOWN),
    ...section(
      "Done",
      status.done.map((job) => done(job, conversationOf(job))),
      SHOWN,
    ),
  ];
  if (sections.length === 0) return `Nothing has run in the last ${period}. --since looks further back.`;
  return [...sections, describeTotal(status, period)].join("\n\n");
}
