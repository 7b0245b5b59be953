import type { Event } from "../../machines/domain/events.ts";
import { AgentctlError } from "../../machines/domain/failure.ts";
import { handleOf, withWholeReply } from "./client.ts";
import type { JobHandle, Orchestrator, ReadOptions } from "./orchestrator.ts";
import type { Job } from "./records.ts";
import type { Params } from "./requests.ts";
import { type FollowingBackend, startAndFollow } from "./start-and-follow.ts";

/** A job whose starter reads all its events and answers its approvals. */
export interface FollowedJob {
  readonly handle: JobHandle;
  /** Until the job has settled, or its host is found to be away. They can be read once. */
  events(): AsyncIterable<Event>;
  /** The job as it stands when its events have ended. */
  result(): Promise<Job>;
}

export interface FollowOptions extends ReadOptions {
  /** The starter will probably leave, so nothing is fetched ahead, and the result does not count as collected. */
  readonly background: boolean;
}

/** The orchestrator must be the one over this backend. */
export async function startFollowed(
  backend: FollowingBackend,
  orchestrator: Orchestrator,
  start: Params<"start">,
  { replyLimit, background }: FollowOptions,
): Promise<FollowedJob> {
  const hostAway = new AbortController();
  const params = { start, replyLimit };
  const parts =
    backend.startAndFollow && !background
      ? backend.startAndFollow(params, hostAway.signal)
      : startAndFollow(backend, params, hostAway.signal);
  const first = await parts.next();
  if (first.done || !("started" in first.value))
    throw new AgentctlError("internal.error", "The supervisor did not say which job it started.");
  const handle = handleOf(orchestrator, first.value.started);
  let settled: Job | undefined;

  return {
    handle,
    async *events() {
      if (handle.remote)
        handle.wait({ orUnreachable: true, replyLimit: 0 }).then(
          (job) => job.settled || hostAway.abort(),
          () => {},
        );
      try {
        for await (const part of parts) {
          if ("events" in part) yield* part.events;
          else if ("settled" in part) settled = part.settled;
        }
      } catch (error) {
        if (!hostAway.signal.aborted) throw error;
      }
    },
    async result() {
      if (!settled) return handle.wait({ orUnreachable: true, replyLimit });
      return replyLimit === undefined ? withWholeReply(backend, settled) : settled;
    },
  };
}

/** For a job that a request has started by itself. */
export async function followStarted(orchestrator: Orchestrator, id: string): Promise<FollowedJob> {
  const handle = handleOf(orchestrator, { job: await orchestrator.result(id), steered: false });
  return { handle, events: () => handle.events(), result: () => handle.wait() };
}
