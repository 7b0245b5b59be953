import type { SnapshotFrom } from "xstate";
import type { JobRow } from "../../adapters/journal/jobs.ts";
import { approvalMachine } from "../../machines/approval.ts";
import { conversationMachine } from "../../machines/conversation.ts";
import { AgentctlError, failureOf, messageOf } from "../../machines/domain/failure.ts";
import type { JobContext } from "../../machines/domain/job-contract.ts";
import { gistOf } from "../../machines/domain/question.ts";
import { runsOwnWork } from "../../machines/job-parts/setup.ts";
import { jobMachine, statusOf } from "../../machines/job.ts";
import type { questionMachine } from "../../machines/question.ts";
import { labelOf } from "../text/label.ts";
import type { LiveApproval } from "./actors/approval.ts";
import { noteDenial } from "./actors/asking.ts";
import type { LiveConversation } from "./actors/conversation.ts";
import type { LiveJob } from "./actors/job.ts";
import { type LiveQuestion, nobodyAnswered } from "./actors/question.ts";
import { LOAD } from "./changes.ts";
import type { Supervisor } from "./supervisor.ts";

/**
 * Follows the charts. After each transition it writes to the journal what has become true, and wakes whoever waits for
 * that. No command writes a status, and none has to remember a waiter.
 */
export class Projection {
  readonly #supervisor: Supervisor;
  readonly #usageChanged = new Set<LiveConversation>();

  constructor(supervisor: Supervisor) {
    this.#supervisor = supervisor;
  }

  job(
    job: LiveJob,
    now: SnapshotFrom<typeof jobMachine>,
    before: SnapshotFrom<typeof jobMachine> | undefined,
    lastSeen?: number,
  ): void {
    const { journal, interpreter } = this.#supervisor;
    // A job that ends as it is restored was not at work while no supervisor ran.
    const time =
      before || lastSeen === undefined ? interpreter.now() : Math.max(lastSeen, job.row.startedAt ?? job.row.createdAt);
    const changes = jobChanges(before ? factsOf(before) : storedFacts(job.row), now, time);
    if (Object.keys(changes).length > 0) orHalt(() => journal.jobs.update(job.id, changes));
    if (before && awaitsTasks(now) !== awaitsTasks(before)) job.storeSettings({ awaitsTasks: awaitsTasks(now) });
    if (changes.endedAt != null) journal.conversations.update(job.row.conversation, { updatedAt: interpreter.now() });
    if (changes.settled) job.unload();
    this.progress(job);
  }

  conversation(
    conversation: LiveConversation,
    { value }: SnapshotFrom<typeof conversationMachine>,
    before: SnapshotFrom<typeof conversationMachine> | undefined,
  ): void {
    const { journal, interpreter } = this.#supervisor;
    if (before && value !== before.value) {
      if (value === "lost") journal.conversations.update(conversation.id, { state: "lost" });
      if (value === "closed")
        journal.conversations.update(conversation.id, { state: "closed", updatedAt: interpreter.now() });
    }
    this.usage(conversation);
  }

  approval({ job, record }: LiveApproval, { context: { verdict } }: SnapshotFrom<typeof approvalMachine>): void {
    if (!verdict) return;
    const { journal, approvals } = this.#supervisor;
    approvals.delete(record.id);
    job.approvals.delete(record.id);
    const { answer, by, always, reason } = verdict;
    const approval = { ...record, answer, answeredBy: by, granted: always, reason };
    journal.approvals.update(record.id, { pending: false, approval });
    this.#supervisor.record(job, { type: "approval_resolved", approval });
    if (answer !== "deny") return;
    journal.jobs.update(job.id, { denied: journal.jobs.get(job.id)!.denied + 1 });
    noteDenial(this.#supervisor, job, { summary: record.summary, by, reason });
  }

  question({ job, record }: LiveQuestion, { context: { resolution } }: SnapshotFrom<typeof questionMachine>): void {
    if (!resolution) return;
    this.#supervisor.questions.delete(record.id);
    job.questions.delete(record.id);
    this.#supervisor.record(job, { type: "question_resolved", question: { ...record, ...resolution } });
    const summary = `${labelOf(record)} the question: ${gistOf(record)}`;
    if (nobodyAnswered(resolution)) noteDenial(this.#supervisor, job, { summary, by: resolution.answeredBy! });
  }

  /** Something has changed that a reader of the job, or of one above it, could see. */
  progress(job: LiveJob): void {
    this.#supervisor.changes.touch(job.audience);
    this.usage(job.conversation);
  }

  /** The conversation may have gained or lost a job, its child or its attachment. */
  usage(conversation: LiveConversation): void {
    this.#usageChanged.add(conversation);
    this.#supervisor.changes.touch([LOAD, conversation.id]);
  }

  /** Call when every snapshot is current. Returns false if that is no longer so, since a child has been sent an event. */
  settleUsage(): boolean {
    const { conversations } = this.#supervisor;
    const loaded = [...this.#usageChanged].filter(
      (conversation) => conversations.get(conversation.id) === conversation,
    );
    this.#usageChanged.clear();
    const mispinned = loaded.filter(({ child, working }) => child.actor.snapshot.context.pinned !== working);
    for (const { child, working } of mispinned) child.actor.send({ type: "pin", pinned: working });
    for (const conversation of loaded) {
      if (!conversation.unused || mispinned.includes(conversation)) continue;
      conversations.delete(conversation.id);
      conversation.actor.stop();
    }
    return mispinned.length === 0;
  }
}

/** A job whose status cannot be stored could not even be failed, and its callers would wait for ever. */
function orHalt(write: () => void): void {
  try {
    write();
  } catch (error) {
    throw new AgentctlError(
      failureOf(error).code === "journal.damaged" ? "journal.damaged" : "journal.unwritable",
      messageOf(error),
      { cause: error },
    );
  }
}

/** A restart must know, or a job whose tasks it has killed would settle as completed. */
function awaitsTasks({ context }: SnapshotFrom<typeof jobMachine>): boolean {
  return context.ended && !context.cut && runsOwnWork(context);
}

type Facts = Pick<JobContext, "started" | "ended" | "cut" | "cancelRequested"> & Pick<JobRow, "status" | "settled">;

function factsOf({ context, status }: SnapshotFrom<typeof jobMachine>): Facts {
  const { started, ended, cut, cancelRequested } = context;
  return { started, ended, cut, cancelRequested, status: statusOf(context), settled: status === "done" };
}

export function storedFacts({ status, startedAt, endedAt, cancelledAt, cut, settled }: JobRow): Facts {
  return {
    started: startedAt !== null,
    ended: endedAt !== null,
    cut,
    cancelRequested: cancelledAt !== null,
    status,
    settled,
  };
}

function jobChanges(before: Facts, snapshot: SnapshotFrom<typeof jobMachine>, time: number): Partial<JobRow> {
  const now = factsOf(snapshot);
  const became = (fact: keyof Facts): boolean => now[fact] !== before[fact];
  const { stopReason = null, error = null } = snapshot.context.outcome ?? {};
  return {
    ...(became("status") && { status: now.status }),
    ...(became("started") && { startedAt: time }),
    ...(became("ended") && { endedAt: time, stopReason, error }),
    ...(became("cancelRequested") && { cancelledAt: time }),
    ...(became("cut") && { cut: true }),
    ...(became("settled") && { settled: true }),
  };
}
