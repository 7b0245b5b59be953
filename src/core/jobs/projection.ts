import type { SnapshotFrom } from "xstate";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import { AgentctlError, failureOf, messageOf } from "../../../machines/domain/failure.ts";
import type { JobContext } from "../../../machines/domain/job-contract.ts";
import { runsOwnWork } from "../../../machines/job-parts/setup.ts";
import { jobMachine, statusOf } from "../../../machines/job.ts";
import type { Step } from "../runtime/step.ts";
import { storeFacts } from "./store-job.ts";

type Snapshot = SnapshotFrom<typeof jobMachine>;

/** Writes what a transition of the job's chart has made true, at this time. No command writes a status. */
export function projectJob(
  step: Step,
  row: JobRow,
  now: Snapshot,
  before: Snapshot | undefined,
  time: number,
): Partial<JobRow> {
  const changes = jobChanges(before ? progressOf(before) : storedProgress(row), now, time);
  if (Object.keys(changes).length > 0) orHalt(() => step.journal.jobs.update(row.id, changes));
  if (before && awaitsTasks(now) !== awaitsTasks(before)) storeFacts(step, row.id, { awaitsTasks: awaitsTasks(now) });
  return changes;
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
function awaitsTasks({ context }: Snapshot): boolean {
  return context.ended && !context.cut && runsOwnWork(context);
}

type Progress = Pick<JobContext, "started" | "ended" | "cut" | "cancelRequested"> & Pick<JobRow, "status" | "settled">;

function progressOf({ context, status }: Snapshot): Progress {
  const { started, ended, cut, cancelRequested } = context;
  return { started, ended, cut, cancelRequested, status: statusOf(context), settled: status === "done" };
}

export function storedProgress({ status, startedAt, endedAt, cancelledAt, cut, settled }: JobRow): Progress {
  return {
    started: startedAt !== null,
    ended: endedAt !== null,
    cut,
    cancelRequested: cancelledAt !== null,
    status,
    settled,
  };
}

function jobChanges(before: Progress, snapshot: Snapshot, time: number): Partial<JobRow> {
  const now = progressOf(snapshot);
  const became = (fact: keyof Progress): boolean => now[fact] !== before[fact];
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
