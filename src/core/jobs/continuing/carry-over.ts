import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { StartRequest } from "../admission/fitness.ts";
import { type Caller, isUser, ownerOf } from "../caller.ts";

/** What a request that goes on with a job keeps of that job. The caller's rights must not pass to what a model or a token has asked for. */
export function carryOver(caller: Caller, { id, owner, settings }: JobRow, asked: StartRequest): StartRequest {
  if (owner !== ownerOf(caller))
    throw new AgentctlError(
      "access.denied",
      `${id} was started by the ${owner}, which alone can go on with it. You can send its conversation a prompt.`,
    );
  return {
    ...asked,
    approve: asked.approve ?? settings.approve,
    // A successor at a limit hangs under the job, which applies for both.
    apply: asked.apply ?? (isUser(caller) && !caller.handsOver ? settings.apply : undefined),
    carried: { host: settings.host },
  };
}
