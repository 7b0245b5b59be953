// The lines of a batch and the rivals of a side-by-side run. They belong to the caller's connection, and come one to a
// request, so that only a single prompt is held to the limit of a request's size. The Orchestrator has no method for these.
import { failureOf } from "../../../machines/domain/failure.ts";
import { failure } from "../domain-shapes.ts";
import { Preview } from "../records.ts";
import { array, count, record, text } from "../shape.ts";
import { JOB_REQUESTS } from "./jobs.ts";
import { request, USER_AND_AGENTS } from "./row.ts";

/** These are about the supervisor, and say nothing of the task. */
export const endsAllTasks = (error: unknown): boolean => /^(daemon|journal|internal)\./.test(failureOf(error).code);

export const TASK_REQUESTS = {
  /** Refuses what `preview` does, and starts nothing. All the tasks run in the environment of the first. */
  addTask: request({
    params: JOB_REQUESTS.preview.params,
    result: record({ task: count, preview: Preview }),
    access: USER_AND_AGENTS,
  }),

  /** To the tasks that need one, or to `all` that can have one. `had` are the directories of those that got one in earlier runs. */
  giveWorktrees: request({
    params: ({ z, text }) => ({
      all: z.boolean(),
      parallel: z.int().min(1),
      earlier: z.array(text),
      had: z.array(text),
    }),
    result: record({ given: count, refused: array(record({ task: count, error: failure })) }),
    access: USER_AND_AGENTS,
  }),

  /** The jobs of an `earlier` run keep their places. If this is withdrawn, no further job starts, and those that run go on. */
  runTasks: request({
    params: ({ z, text }) => ({ parallel: z.int().min(1), earlier: z.array(text) }),
    result: record({}),
    access: USER_AND_AGENTS,
  }),

  /** Waits for the task's turn, and has its job's id or its refusal. */
  jobOfTask: request({
    params: ({ z }) => ({ task: z.int().min(0) }),
    result: record({ id: text }),
    access: USER_AND_AGENTS,
  }),

  cancelTasks: request({
    params: ({ z, text }) => ({ earlier: z.array(text) }),
    result: record({}),
    access: USER_AND_AGENTS,
  }),

  /** Starts all the tasks or none. The ticket is for `withdrawStart`. */
  startRivals: request({ params: ({ text }) => ({ ticket: text }), result: record({}), access: USER_AND_AGENTS }),
};
