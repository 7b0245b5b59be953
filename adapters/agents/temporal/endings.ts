import { cancelled, failed, type Outcome } from "../../../machines/domain/outcome.ts";
import { interrupted } from "../remote/endings.ts";

const CHECK = "Its prompt was not sent again: check the work, then send a new one.";

export const workerLost = (worker: string): Outcome =>
  interrupted(`The worker ${worker} was lost before this job ended. ${CHECK}`);

export const cutOff = (worker: string): Outcome =>
  interrupted(`The worker ${worker} was cut off from Temporal, and stopped this job. ${CHECK}`);

export const broken = (reason: string): Outcome => interrupted(`Temporal gave this job up: ${reason}. ${CHECK}`);

export const FORGOTTEN = interrupted(
  `Temporal no longer has this job, as happens once its namespace's retention has passed. ${CHECK}`,
);

export const NEVER_BEGAN = cancelled("It was cancelled before any worker began it.");

export function unclaimed(worker: string): Outcome {
  return failed({
    code: "remote.unreachable",
    message: `The worker ${worker} holds this conversation and does not answer, so the prompt was not run. Send it again once that worker is back, or start a new conversation.`,
  });
}

export function stranded(worker: string, job: string): Outcome {
  return failed({
    code: "limit.size",
    message: `The job ended, but its result is too large for Temporal, and ${worker} left before it could be fetched. That worker's journal has it as ${job}.`,
  });
}
