import type { JobRow } from "../../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { StartRequest } from "../admission/fitness.ts";
import { type Caller, isUser, ownerOf } from "../caller.ts";

/** What a request that goes on with a job keeps of that job. The caller's rights must not pass to what a model or a token has asked for. */
export function carryOver(
  caller: Caller,
  { id, owner, startedAt, settings }: JobRow,
  asked: StartRequest,
): StartRequest {
  if (owner !== ownerOf(caller))
    throw new AgentctlError(
      "access.denied",
      `${id} was started by the ${owner}, which alone can go on with it. You can send its conversation a prompt.`,
    );
  const { approve, check, defaultCheck, host } = settings;
  const own =
    defaultCheck === undefined ? check?.command : { taken: undefined, declined: false as const }[defaultCheck];
  return {
    ...asked,
    approve: asked.approve ?? approve,
    check: asked.check ?? own,
    // A successor at a limit hangs under the job, which applies for both.
    apply: asked.apply ?? (isUser(caller) && !caller.handsOver ? settings.apply : undefined),
    carried: {
      host,
      // A job starts only once its commands are approved.
      checkIsUnapproved: asked.check === undefined && Boolean(own) && startedAt === null,
      rounds: check?.rounds,
      defaultCheck: defaultCheck === "taken" ? check?.command : undefined,
    },
  };
}
