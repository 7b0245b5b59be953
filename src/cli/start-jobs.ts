import { type Failure, failureOf } from "../../machines/domain/failure.ts";
import type { Backend } from "../api/backend.ts";
import type { FollowedJob } from "../api/followed-job.ts";
import type { StartOptions } from "../api/orchestrator.ts";
import type { Params } from "../api/requests.ts";
import { withTicket } from "../api/withdrawable.ts";
import type { Invocation } from "./invocation.ts";

/** The core starts all of them or none. `follow` then finds each job by its key. */
export async function startRivals(
  backend: Backend,
  requests: readonly Params<"addTask">[],
  signal: AbortSignal,
  follow: (params: Params<"start">) => Promise<FollowedJob>,
): Promise<FollowedJob[]> {
  const rivals = requests.map((request) => ({ ...request, idempotencyKey: `rival/${crypto.randomUUID()}` }));
  for (const rival of rivals) await backend.call("addTask", rival);
  await withTicket(backend, signal, (ticket) => backend.call("startRivals", { ticket }));
  return Promise.all(rivals.map(follow));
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
