import { once } from "node:events";
import { Semaphore } from "../../../adapters/wire/semaphore.ts";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { repliesOf } from "../exit.ts";
import type { LineResult } from "./results.ts";
import type { LineToRun } from "./validate.ts";

/** A job for another machine is only handed over, and waits its turn there. */
const HANDED_OVER_AT_ONCE = 8;

type Draft = Omit<LineToRun, "preview">;

export interface Work {
  readonly orchestrator: Orchestrator;
  readonly signal: AbortSignal;
  readonly started: (job: Job) => void;
  readonly ended: (result: LineResult) => void;
}

/** These are about the command, and say nothing of the line. */
const endsTheBatch = (error: unknown): boolean => /^(daemon|journal|internal)\./.test(failureOf(error).code);

function labelled({ line, attempt }: Draft, result: Omit<LineResult, "line" | "key" | "attempt">): LineResult {
  return { line: line.number, id: line.id, ...result, key: line.key, attempt };
}

async function resultOf({ orchestrator, signal }: Work, draft: Draft, id: string): Promise<LineResult> {
  const job = await orchestrator.wait(id, { signal });
  const { status, error } = job.outcome ?? job;
  const result = labelled(draft, {
    status,
    began: job.startedAt !== null || status === "interrupted",
    job: job.id,
    conversation: job.conversation,
    worker: job.remote?.worker,
    worktree: job.worktree ?? undefined,
    reply: repliesOf(job),
    output: job.output,
    check: job.check,
    review: job.review,
    changes: job.changes,
    usage: job.usage.total,
    denied: job.denied,
    error,
  });
  if (draft.request.repo === undefined || !result.began) return result;
  try {
    return { ...result, ...(await orchestrator.patch(job.conversation)) };
  } catch (cause) {
    if (endsTheBatch(cause)) throw cause;
    // The patch is what the line was for.
    return error ? result : { ...result, status: "failed", error: failureOf(cause) };
  }
}

async function start(work: Work, one: LineToRun): Promise<Job | undefined> {
  try {
    const job = await work.orchestrator.run(one.request);
    work.started(job);
    return job;
  } catch (cause) {
    if (endsTheBatch(cause)) throw cause;
    const error = failureOf(cause);
    work.ended(labelled(one, { status: "failed", began: false, job: null, conversation: null, reply: "", error }));
    return undefined;
  }
}

async function collect(work: Work, draft: Draft, job: Job | undefined): Promise<void> {
  if (job) work.ended(await resultOf(work, draft, job.id));
}

/** Those next in line go first, so that no place which comes free goes to a job that is about to be cancelled. */
export async function cancelAll(orchestrator: Orchestrator, jobs: readonly Job[]): Promise<void> {
  const turnstile = new Semaphore(2 * HANDED_OVER_AT_ONCE);
  const { queued = [], begun = [] } = Object.groupBy(jobs, ({ status }) => (status === "queued" ? "queued" : "begun"));
  const inTurn = (job: Job): Promise<unknown> => turnstile.pass(() => orchestrator.cancel(job.id));
  // If a host is away, every cancel must still be stored, and at once.
  await Promise.all(queued.map(inTurn)).catch(() => {});
  await Promise.all([...begun, ...queued].map((job) => orchestrator.cancel(job.id)));
}

/** Collects the jobs that an earlier run has started, and starts the rest. */
export async function workThrough(
  work: Work,
  earlier: readonly (Draft & { readonly job: Job })[],
  toRun: readonly LineToRun[],
  parallel: number,
): Promise<void> {
  const { signal } = work;
  const [here, away] = [new Semaphore(parallel), new Semaphore(HANDED_OVER_AT_ONCE)];
  const all = Promise.all([
    ...earlier.map(({ job, ...draft }) =>
      job.remote || job.settled ? collect(work, draft, job) : here.pass(() => collect(work, draft, job), signal),
    ),
    ...toRun.map(async (one) =>
      one.preview.remote
        ? collect(work, one, await away.pass(() => start(work, one), signal))
        : here.pass(async () => collect(work, one, await start(work, one)), signal),
    ),
  ]);
  // A clone under way ends with our connection, and is not waited for.
  await Promise.race([all, once(signal, "abort")]);
  signal.throwIfAborted();
}
