import { once } from "node:events";
import { failureOf } from "../../../machines/domain/failure.ts";
import type { Backend } from "../../api/backend.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Job } from "../../api/records.ts";
import { endsAllTasks } from "../../api/requests/tasks.ts";
import { repliesOf } from "../exit.ts";
import type { LineResult } from "./results.ts";
import type { Draft, LineToRun } from "./validate.ts";

export interface Work {
  readonly backend: Backend;
  readonly orchestrator: Orchestrator;
  readonly signal: AbortSignal;
  readonly started: (job: string) => void;
  readonly ended: (result: LineResult) => void;
}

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
    if (endsAllTasks(cause)) throw cause;
    // The patch is what the line was for.
    return error ? result : { ...result, status: "failed", error: failureOf(cause) };
  }
}

function resultOfTask(work: Work, one: LineToRun): Promise<LineResult> {
  return work.backend.call("jobOfTask", { task: one.task }).then(
    ({ id }) => {
      work.started(id);
      return resultOf(work, one, id);
    },
    (cause: unknown) => {
      if (endsAllTasks(cause)) throw cause;
      const error = failureOf(cause);
      return labelled(one, { status: "failed", began: false, job: null, conversation: null, reply: "", error });
    },
  );
}

/** Has the core run the tasks, and collects their jobs and those of an earlier run. */
export async function runAndCollect(
  work: Work,
  earlier: readonly (Draft & { readonly job: Job })[],
  toRun: readonly LineToRun[],
  parallel: number,
): Promise<void> {
  const { backend, signal, ended } = work;
  const all = Promise.all([
    ...earlier.map((one) => resultOf(work, one, one.job.id).then(ended)),
    ...toRun.map((one) => resultOfTask(work, one).then(ended)),
    backend.call("runTasks", { parallel, earlier: earlier.map(({ job }) => job.id) }, signal),
  ]);
  // A patch that is being read is not waited for.
  await Promise.race([all, once(signal, "abort")]);
  signal.throwIfAborted();
}
