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
  const ticket = crypto.randomUUID();
  const withdraw = (): void => void backend.call("withdrawStart", { ticket }).catch(() => {});
  signal.throwIfAborted();
  signal.addEventListener("abort", withdraw);
  try {
    return await start({ ...params, ticket });
  } finally {
    signal.removeEventListener("abort", withdraw);
  }
}
