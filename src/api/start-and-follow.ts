import type { Event } from "../../machines/domain/events.ts";
import { type Backend, readPages } from "./backend.ts";
import type { Job } from "./records.ts";
import type { Params, Results } from "./requests.ts";

export interface FollowParams {
  readonly start: Params<"start">;
  /** For the settled job. */
  readonly replyLimit?: number;
}

/** First `started`, then the events of the job's tree, and last the settled job. */
export type FollowPart =
  | { readonly started: Results["start"] }
  | { readonly events: readonly Event[] }
  | { readonly settled: Job };

/** A backend on which each call costs an exchange can do the whole of `startAndFollow` in one. */
export interface FollowingBackend extends Backend {
  startAndFollow?(params: FollowParams, signal: AbortSignal): AsyncGenerator<FollowPart>;
}

/** Asks for each part only when the reader wants it. */
export async function* startAndFollow(
  backend: Backend,
  { start, replyLimit }: FollowParams,
  signal: AbortSignal,
): AsyncGenerator<FollowPart> {
  const started = await backend.call("start", start, signal);
  yield { started };
  const { id } = started.job;
  for await (const events of readPages(backend, { id, after: 0, follow: true }, signal))
    if (events.length > 0) yield { events };
  for (const settled of await backend.call("jobs", { ids: [id], until: "all", replyLimit }, signal)) yield { settled };
}
