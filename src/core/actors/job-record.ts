import { formatDuration } from "../../../machines/domain/duration.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { JobEvent } from "../../../machines/domain/job-contract.ts";
import { RECORDING_LIMIT, sizeOf } from "../../../machines/domain/work.ts";
import { someOf } from "../../text/some-of.ts";
import { type Task, task } from "../actor.ts";
import type { Supervisor } from "../supervisor.ts";
import type { LiveJob } from "./job.ts";

const LISTED_FILES = 50;

/** The record of what a job changes. It covers the job's reports too, and ends early if another job takes the conversation. */
export class JobRecord {
  readonly #supervisor: Supervisor;
  readonly #job: LiveJob;
  #closing: Promise<void> | undefined;

  constructor(supervisor: Supervisor, job: LiveJob) {
    this.#supervisor = supervisor;
    this.#job = job;
  }

  get #isOpen(): boolean {
    return this.#job.actor.snapshot.context.recordOpen && !this.#closing;
  }

  open(): Task<JobEvent> | void {
    const { conversation, lineage, actor } = this.#job;
    const earlier = [...conversation.jobs].filter(({ actor: { snapshot } }) => snapshot.context.recordOpen);
    if (earlier.some((job) => lineage.includes(job) && job.record.#isOpen))
      return actor.send({ type: "recordOpened", open: false });
    return task<JobEvent>(async (signal) => {
      try {
        for (const { record } of earlier) await record.#close(signal).catch(() => {});
        await (await this.#supervisor.workplaces()).openRecord(this.#job, signal);
        return { type: "recordOpened", open: true };
      } catch (error) {
        if (!signal.aborted) this.#fail(messageOf(error));
        return { type: "recordOpened", open: false };
      }
    });
  }

  close(): Task<JobEvent> {
    return task<JobEvent>(async (signal) => {
      // The job that began to close this record may have been stopped since.
      await this.#close(signal).catch(() => this.#close(signal));
      return { type: "recordClosed" };
    });
  }

  giveUp(): void {
    this.#fail(`that took longer than ${formatDuration(RECORDING_LIMIT)}`);
  }

  /** Rejects only if it was interrupted. */
  #close(signal: AbortSignal): Promise<void> {
    return (this.#closing ??= this.#store(signal).catch((error: unknown) => {
      if (!signal.aborted) return this.#fail(messageOf(error));
      this.#closing = undefined;
      throw error;
    }));
  }

  async #store(signal: AbortSignal): Promise<void> {
    const job = this.#job;
    const recorded = await (await this.#supervisor.workplaces()).closeRecord(job, signal);
    signal.throwIfAborted();
    if (!recorded) return;
    const { files, leftOut } = recorded;
    this.#supervisor.interpreter.step(() => {
      job.storeSettings({ changes: sizeOf(files), changedFiles: files.slice(0, LISTED_FILES) });
      if (leftOut.length > 0)
        job.notice(`Not on record, as too large, unreadable or ignored before or after: ${someOf(leftOut)}`);
    });
  }

  #fail(why: string): void {
    const { worktree, clone } = this.#supervisor.journal.conversations.get(this.#job.conversation.id)?.settings ?? {};
    const way = (worktree ?? clone) ? "" : ' "checkpoints": false in the config turns the record off.';
    this.#supervisor.interpreter.step(() => {
      this.#job.storeSettings({ recordFailure: why });
      this.#job.notice(`What this turn changes is not on record, so it cannot be undone: ${why}.${way}`);
    });
  }
}
