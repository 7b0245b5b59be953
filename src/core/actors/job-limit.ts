// Carries out what a job does at its agent's usage limit.
import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import { formatDuration } from "../../../machines/domain/duration.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { FurtherTurn } from "../../../machines/domain/further-turns.ts";
import type { JobEvent, JobInput } from "../../../machines/domain/job-contract.ts";
import { type Task, task } from "../actor.ts";
import { goOnPrompt } from "../continuing/go-on-prompt.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";

/** A host has its own config for this, and a subagent shares the limit of its agent. */
export function limitPolicyOf(
  agent: string,
  { onLimit, remote, subagent, attended }: JobSettings,
): JobInput["onLimit"] {
  if (onLimit === undefined || onLimit === "fail" || remote !== undefined || subagent) return undefined;
  return onLimit === "wait" ? "wait" : onLimit === agent || attended ? undefined : "handOver";
}

export class JobLimit {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  /** By the wall clock, when the present wait ends. */
  until = 0;

  constructor(supervisor: Supervisor, job: LiveJob) {
    this.#supervisor = supervisor;
    this.#job = job;
  }

  measure(): void {
    const { actor } = this.#job;
    const resetsAt = Date.parse(actor.snapshot.context.outcome?.error?.resetsAt ?? "");
    actor.send({ type: "limitMeasured", resetsIn: Math.max(0, resetsAt - this.#supervisor.interpreter.now()) || 0 });
  }

  holdAbove(hold: boolean): void {
    for (const { actor } of this.#job.lineage.slice(1)) actor.send({ type: hold ? "hold" : "release" });
  }

  tellOfWait(millis: number): void {
    const { row } = this.#job;
    this.until = this.#supervisor.interpreter.now() + millis;
    this.#job.notice(
      `${row.agent} has met its usage limit, so the job waits ${formatDuration(millis)}, off the clock. \`agentctl cancel ${row.conversation}\` ends that.`,
    );
  }

  tellOfLongLimit(): void {
    const { row, settings } = this.#job;
    const longest = formatDuration(settings.limits.maxTimeout);
    this.#job.notice(`To wait out the limit of ${row.agent} would take more than ${longest} (limits.maxTimeout).`);
  }

  furtherTurn(): FurtherTurn {
    const [{ journal }, { id, row, actor }] = [this.#supervisor, this.#job];
    return {
      reason: "limit",
      prompt: goOnPrompt(journal, journal.jobs.get(id)!, "[agentctl limit] A usage limit has cut your last turn off."),
      notice: `The wait is over, and ${row.agent} goes on.`,
      otherwise: actor.snapshot.context.outcome!,
    };
  }

  /** If it works, the chart hears of that from the successor's admission. */
  handOver(): Task<JobEvent> {
    return task<JobEvent>(async (signal) => {
      try {
        await this.#supervisor.startSuccessor(this.#job, signal);
      } catch (error) {
        if (!signal.aborted) this.#job.notice(`${this.#job.settings.onLimit} cannot take over: ${messageOf(error)}`);
      }
      return { type: "notHandedOver" };
    });
  }
}
