import { errorOf, failureOf } from "../../../machines/domain/failure.ts";
import { NOT_STARTED } from "../../../machines/domain/job-endings.ts";
import type { Job } from "../../api/records.ts";
import type { Results, Validated } from "../../api/requests.ts";
import { endsAllTasks } from "../../api/requests/tasks.ts";
import type { Caller } from "../jobs/caller.ts";
import { findJob } from "../jobs/lookup.ts";
import { invalid } from "../policy/invalid.ts";
import { discard } from "./changes.ts";
import { cancel } from "./control.ts";
import { preview } from "./preview.ts";
import { start } from "./start.ts";
import { type ListedTask, localJobsAmong, tasksOf, tasksToKeepApart } from "./task-list.ts";

/** A job for another machine is only handed over, and waits its turn there. */
const HANDED_OVER_AT_ONCE = 8;

const scheduler = () => import("../tasks/plans/schedule.ts");

export async function addTask(caller: Caller, asked: Validated<"addTask">, signal?: AbortSignal) {
  const tasks = tasksOf(caller);
  const request = { ...asked, env: tasks[0]?.request.env ?? asked.env };
  const [shown, job] = [await preview(caller, request, signal), Promise.withResolvers<string>()];
  // The caller may never ask for a refusal.
  job.promise.catch(() => {});
  const { remote, mayWrite, cwd } = shown;
  return { task: tasks.push({ request, remote, mayWrite, cwd, job }) - 1, preview: shown };
}

export async function giveWorktrees(caller: Caller, params: Validated<"giveWorktrees">, signal?: AbortSignal) {
  const [apart, refused] = [tasksToKeepApart(caller, params), [] as Results["giveWorktrees"]["refused"]];
  for (const task of apart) {
    signal?.throwIfAborted();
    task.request = { ...task.request, worktree: true };
    await preview(caller, task.request, signal).catch((error: unknown) => {
      if (endsAllTasks(error)) throw error;
      refused.push({ task: tasksOf(caller).indexOf(task), error: failureOf(error) });
    });
  }
  return { given: apart.length, refused };
}

export async function runTasks(caller: Caller, { parallel, earlier }: Validated<"runTasks">, signal?: AbortSignal) {
  const [{ services }, { schedule }] = [caller, await scheduler()];
  const settled = (id: string) => services.changes.until([id], () => !services.jobs.has(id), signal);
  async function work({ request, remote, job }: ListedTask): Promise<void> {
    signal?.throwIfAborted();
    job.resolve(start(caller, request, signal).then((started) => started.job.id));
    const id = await job.promise.catch((error: unknown) => (endsAllTasks(error) ? Promise.reject(error) : undefined));
    if (id !== undefined && !remote) await settled(id);
  }
  const { here = [], away = [] } = Object.groupBy(tasksOf(caller), ({ remote }) => (remote ? "away" : "here"));
  const running = localJobsAmong(caller, earlier).filter((job) => !job.settled);
  await Promise.all([
    schedule(services, [...running, ...here], parallel, (one) => ("id" in one ? settled(one.id) : work(one))),
    schedule(services, away, HANDED_OVER_AT_ONCE, work),
  ]);
  return {};
}

export async function jobOfTask(caller: Caller, { task }: Validated<"jobOfTask">): Promise<Results["jobOfTask"]> {
  const listed = tasksOf(caller)[task];
  if (!listed) throw invalid(`There is no task ${task}.`);
  return { id: await listed.job.promise };
}

/** Those next in line go first, so that no place which comes free goes to a job that is about to be cancelled. */
export async function cancelTasks(caller: Caller, { earlier }: Validated<"cancelTasks">) {
  const { schedule } = await scheduler();
  const { queued = [], begun = [] } = Object.groupBy(earlier, (id) =>
    findJob(caller, id).status === "queued" ? "queued" : "begun",
  );
  const stop = (id: string): Promise<unknown> => cancel(caller, { id });
  // If a host is away, every cancel must still be stored, and at once.
  await schedule(caller.services, queued, 2 * HANDED_OVER_AT_ONCE, stop).catch(() => {});
  await Promise.all([...begun, ...queued].map(stop));
  return {};
}

export async function startRivals(caller: Caller, { ticket }: Validated<"startRivals">, given?: AbortSignal) {
  const [withdrawal, started] = [new AbortController(), [] as Job[]];
  const signal = given ? AbortSignal.any([given, withdrawal.signal]) : withdrawal.signal;
  caller.starts.set(ticket, withdrawal);
  try {
    // One start at a time keeps the handles in the order of the names.
    await (
      await scheduler()
    ).schedule(caller.services, tasksOf(caller).splice(0), 1, async ({ request }) => {
      if (signal.aborted) throw errorOf(NOT_STARTED);
      started.push((await start(caller, request, signal)).job);
    });
    return {};
  } catch (error) {
    const takeBack = async ({ id, conversation, worktree }: Job): Promise<void> => {
      await cancel(caller, { id });
      if (worktree) await discard(caller, { id: conversation });
    };
    await Promise.allSettled(started.map(takeBack));
    throw error;
  } finally {
    caller.starts.delete(ticket);
  }
}
