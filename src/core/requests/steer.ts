import { tighter } from "../../../machines/domain/approval.ts";
import { textOf } from "../../../machines/domain/content.ts";
import { type TurnSettings, turnSettingsOf } from "../../../machines/domain/turn-settings.ts";
import { parentOf } from "../jobs/admission/assess.ts";
import type { StartRequest } from "../jobs/admission/fitness.ts";
import { type Caller, refuseIfHeld, seesJob } from "../jobs/caller.ts";
import type { LiveJob } from "../jobs/live/live-job.ts";
import { storeFacts } from "../jobs/store-job.ts";

/** A prompt cannot change the settings of a running turn, and must not run under looser ones than it asked for. */
function fits(caller: Caller, job: LiveJob, request: StartRequest): boolean {
  const { approve } = job.settings;
  const { sandboxed } = caller.services.journal.conversations.get(job.conversation.id)!.settings;
  const names = Object.keys(turnSettingsOf(job.settings)) as (keyof TurnSettings)[];
  return (
    names.every((name) => request[name] === undefined || request[name] === job.settings[name]) &&
    !request.schema &&
    (request.check === undefined || (request.check === false && !job.settings.check)) &&
    (request.review === undefined || (request.review === false && !job.settings.review)) &&
    !request.protect?.length &&
    !request.allowTestChanges &&
    !job.settings.reviews &&
    (job.settings.sandboxed !== undefined ||
      !(request.sandbox || sandboxed || parentOf(caller)?.settings.sandboxed || caller.grant?.sandbox)) &&
    seesJob(caller, job.row) &&
    tighter(parentOf(caller)?.settings.approve ?? approve, approve) === approve
  );
}

/** Adds the prompt to the job's running turn. False means that the agent has certainly not taken it. */
export async function steer(
  caller: Caller,
  job: LiveJob,
  request: StartRequest,
  key: string | undefined,
): Promise<boolean> {
  const { journal, interpreter } = caller.services;
  const changeKeys = (change: (keys: readonly string[]) => readonly string[]): Promise<void> =>
    interpreter.request(
      (step) => storeFacts(step, job.id, { steeredBy: change(journal.jobs.get(job.id)!.settings.steeredBy ?? []) }),
      true,
    );

  refuseIfHeld(caller, job.conversation.id);
  if (!fits(caller, job, request)) return false;
  // The key goes on record first, since we could die between the prompt's delivery and the agent's answer.
  if (key !== undefined) await changeKeys((keys) => [...keys, key]);
  const taken = job.conversation.current === job && (await job.conversation.child.busy?.steer(request.prompt));
  if (taken) job.notice(`Steered: ${textOf(request.prompt)}`);
  else if (key !== undefined) await changeKeys((keys) => keys.filter((other) => other !== key));
  return taken === true;
}
