import { type Failure, failureOf } from "../../machines/domain/failure.ts";
import type { FollowedJob } from "../api/followed-job.ts";
import type { Orchestrator, StartOptions } from "../api/orchestrator.ts";
import type { Invocation } from "./invocation.ts";

/** All of them or none. */
export async function startAll(
  orchestrator: Orchestrator,
  requests: readonly StartOptions[],
  start: (request: StartOptions) => Promise<FollowedJob>,
): Promise<FollowedJob[]> {
  const started: FollowedJob[] = [];
  try {
    for (const request of requests) started.push(await start(request));
    return started;
  } catch (error) {
    const takeBack = async ({ handle }: FollowedJob): Promise<void> => {
      await handle.cancel();
      if (handle.worktree) await orchestrator.discard(handle.conversation);
    };
    await Promise.allSettled(started.map(takeBack));
    throw error;
  }
}

/** One that is refused holds up no other. */
export async function startEach(
  { output }: Invocation,
  requests: readonly StartOptions[],
  start: (request: StartOptions) => Promise<FollowedJob>,
): Promise<{ readonly started: FollowedJob[]; readonly refusal?: Failure }> {
  const [started, refusals]: [FollowedJob[], Failure[]] = [[], []];
  for (const request of requests)
    await start(request).then(
      (job) => started.push(job),
      (error: unknown) => refusals.push(failureOf(error)),
    );
  for (const { message } of refusals.slice(1)) output.warn(message);
  return { started: [...new Map(started.map((job) => [job.handle.id, job])).values()], refusal: refusals[0] };
}
