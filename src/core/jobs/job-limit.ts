// Carries out what a job does at its agent's usage limit.
import { formatDuration } from "../../../machines/domain/duration.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { FurtherTurn } from "../../../machines/domain/further-turns.ts";
import type { JobEvent, JobInput } from "../../../machines/domain/job-contract.ts";
import { operation, type Operation } from "../runtime/actor.ts";
import type { JournalReader } from "../runtime/step.ts";
import { goOnPrompt } from "./continuing/go-on-prompt.ts";
import type { JobServices } from "./job-services.ts";
import type { LiveJob } from "./live/live-job.ts";

/** A host has its own config for this, and a subagent shares the limit of its agent. */
export function limitPolicyOf({ row, placement, settings: { onLimit, attended } }: LiveJob): JobInput["onLimit"] {
  if (onLimit === undefined || onLimit === "fail" || placement !== "local") return undefined;
  return onLimit === "wait" ? "wait" : onLimit === row.agent || attended ? undefined : "handOver";
}

export function measureLimit({ actor }: LiveJob, now: number): void {
  const resetsAt = Date.parse(actor.snapshot.context.outcome?.error?.resetsAt ?? "");
  actor.send({ type: "limitMeasured", resetsIn: Math.max(0, resetsAt - now) || 0 });
}

export function holdAbove({ lineage }: LiveJob, hold: boolean): void {
  for (const { actor } of lineage.slice(1)) actor.send({ type: hold ? "hold" : "release" });
}

export function tellOfLimitWait(job: LiveJob, millis: number, now: number): void {
  const { row } = job;
  job.limitEndsAt = now + millis;
  job.notice(
    `${row.agent} has met its usage limit, so the job waits ${formatDuration(millis)}, off the clock. \`agentctl cancel ${row.conversation}\` ends that.`,
  );
}

export function tellOfLongLimit(job: LiveJob): void {
  const longest = formatDuration(job.settings.limits.maxTimeout);
  job.notice(`To wait out the limit of ${job.row.agent} would take more than ${longest} (limits.maxTimeout).`);
}

export function turnAfterLimit(journal: JournalReader, { id, row, actor }: LiveJob): FurtherTurn {
  return {
    reason: "limit",
    prompt: goOnPrompt(journal, journal.jobs.get(id)!, "[agentctl limit] A usage limit has cut your last turn off."),
    notice: `The wait is over, and ${row.agent} goes on.`,
    otherwise: actor.snapshot.context.outcome!,
  };
}

/** If it works, the chart hears of that from the successor's admission. */
export function handOver(admission: Pick<JobServices, "startSuccessor">, job: LiveJob): Operation<JobEvent> {
  return operation<JobEvent>(async (signal) => {
    try {
      await admission.startSuccessor(job, signal);
    } catch (error) {
      if (!signal.aborted) job.notice(`${job.settings.onLimit} cannot take over: ${messageOf(error)}`);
    }
    return { type: "notHandedOver" };
  });
}
