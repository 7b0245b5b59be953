import type { Event } from "../../machines/domain/events.ts";
import type { AgentctlError } from "../../machines/domain/failure.ts";
import type { Method, Params, Results } from "./requests.ts";

export type { Results };

/** The Orchestrator reduced to requests and responses in JSON. The core serves it, and the socket carries it. */
export interface Backend {
  /** The caller is itself an agent inside a tree. */
  readonly inside: boolean;
  call<M extends Method>(method: M, params: Params<M>, signal?: AbortSignal): Promise<Results[M]>;
  /** For a supervisor in another process. After that many milliseconds, tells the caller if it stops answering. */
  whenSilent?(after: number, onSilent: (error: AgentctlError) => void): Disposable;
  close(): Promise<void>;
}

export async function* readPages(
  backend: Backend,
  params: Params<"events">,
  signal?: AbortSignal,
): AsyncGenerator<readonly Event[]> {
  for (let after = params.after; ;) {
    const { events, cursor, done } = await backend.call("events", { ...params, after }, signal);
    yield events;
    if (done) return;
    after = cursor;
  }
}

export async function* readEvents(
  backend: Backend,
  params: Params<"events">,
  signal?: AbortSignal,
): AsyncGenerator<Event> {
  for await (const events of readPages(backend, params, signal)) yield* events;
}
