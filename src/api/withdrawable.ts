import type { Backend } from "./backend.ts";
import type { Params } from "./requests.ts";

/** Making a checkout can take long, so the signal ends that. A caller who only stopped listening could miss a job's id. */
export async function withdrawable<Result>(
  backend: Backend,
  params: Params<"start">,
  signal: AbortSignal | undefined,
  start: (params: Params<"start">) => Promise<Result>,
): Promise<Result> {
  if (!signal || !(params.worktree || params.repo !== undefined)) return start(params);
  return withTicket(backend, signal, (ticket) => start({ ...params, ticket }));
}

export async function withTicket<Result>(
  backend: Backend,
  signal: AbortSignal,
  start: (ticket: string) => Promise<Result>,
): Promise<Result> {
  const ticket = crypto.randomUUID();
  const withdraw = (): void => void backend.call("withdrawStart", { ticket }).catch(() => {});
  signal.throwIfAborted();
  signal.addEventListener("abort", withdraw);
  try {
    return await start(ticket);
  } finally {
    signal.removeEventListener("abort", withdraw);
  }
}
