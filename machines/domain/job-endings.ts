import { formatDuration } from "./duration.ts";
import type { Failure } from "./failure.ts";
import { MAX_BYTES } from "./limits.ts";
import { fromNanos } from "./money.ts";
import { cancelled, failed, type Outcome } from "./outcome.ts";

export const PARENT_STOPPED: Outcome = cancelled("The job that started this one was stopped.");

export const INTERRUPTED: Outcome = {
  status: "interrupted",
  error: {
    code: "job.interrupted",
    message:
      "The supervisor stopped before this job ended. Its prompt was not sent again. `agentctl resume` has it go on.",
  },
};

export const launchDenied = (reason: string | undefined): Outcome =>
  failed({
    code: "approval.denied",
    message: `This agent costs money or cannot enforce the approval mode, and permission to start it was denied. ${reason === undefined ? "Use another." : `The user says: ${reason}`}`,
  });

export function timedOut(timeout: number): Outcome {
  const message = `The job ran past its limit of ${formatDuration(timeout)}. Give it longer with --timeout.`;
  return { status: "timeout", error: { code: "job.timeout", message } };
}

export function setUpTimedOut(timeout: number): Outcome {
  const message = `Setting up its directory took longer than ${formatDuration(timeout)}. Give it longer with --timeout.`;
  return { status: "timeout", error: { code: "job.timeout", message } };
}

export function checkTimedOut(timeout: number): Outcome {
  const message = `The job reached its limit of ${formatDuration(timeout)} while its check ran. Give it longer with --timeout, and see that the command ends by itself.`;
  return { status: "timeout", error: { code: "job.timeout", message } };
}

export function commandDenied(what: string, command: string, by: string, reason: string | undefined): Outcome {
  const why = reason === undefined ? "" : ` The user says: ${reason}`;
  return failed({
    code: "approval.denied",
    message: `The ${what} \`${command}\` needs the approval that any command does, and was denied (${by}). Nothing has run.${why}`,
  });
}

export const nobodyToAsk = (summary: string): Outcome =>
  failed({
    code: "approval.denied",
    message: `Nobody was there to ask, so this was denied and the work may be unfinished: ${summary}\nChoose a mode with --approve, add a rule, or use --background and answer from the inbox.`,
  });

export function stalled(stallTimeout: number): Outcome {
  const message = `The agent was silent for ${formatDuration(stallTimeout)}. If it needs longer, raise limits.stallTimeout.`;
  return { status: "timeout", error: { code: "job.stalled", message } };
}

export function overBudget(spent: number, budget: number): Outcome {
  const [used, allowed] = [spent, budget].map((nanos) => fromNanos(BigInt(nanos)));
  return failed({
    code: "limit.budget",
    message: `The tree passed its budget of ${allowed} USD, at ${used} USD, and was stopped. Allow more with --budget.`,
  });
}

export const TOO_MUCH_OUTPUT: Outcome = failed({
  code: "limit.size",
  message: `The job put out more than ${MAX_BYTES.output / 2 ** 20} MiB, the limit, and was stopped. Have the agent write long output to a file.`,
});

export function removedFromConfig(agent: string): Outcome {
  const message = `${agent} was removed from the config, so its job is no longer followed. It may run on at its host.`;
  return { status: "interrupted", error: { code: "job.interrupted", message } };
}

export function ownWorkLost(agent: string, titles: readonly string[]): Outcome {
  return failed({
    code: "agent.exited",
    message: `${agent} stopped while its work in the background was unfinished: ${titles.join("; ")}. Check the work, then send a new prompt.`,
  });
}

export function schemaMismatch(flaw: string): Outcome {
  return failed({
    code: "schema.mismatch",
    message: `Even after a turn to repair it, the reply does not fit the schema: ${flaw}.`,
  });
}

export function tooDeep(maxDepth: number): Failure {
  return { code: "limit.depth", message: `Delegation stops at depth ${maxDepth} (maxDepth). Do this work yourself.` };
}

export function tooManyJobs(maxJobs: number): Failure {
  return {
    code: "limit.jobs",
    message: `This tree has used its ${maxJobs} jobs (maxJobsPerTree). Do the remaining work yourself.`,
  };
}

export const NOT_AT_WORK: Failure = {
  code: "access.denied",
  message: "The job that you work for has ended or is being stopped, so it can start nothing new.",
};

export const NOT_STARTED: Failure = { code: "operation.cancelled", message: "Cancelled before anything was started." };

export const APPLY_STOPPED: Failure = {
  code: "operation.cancelled",
  message: "It was stopped after its work was complete, so nothing was applied. `agentctl apply` does that.",
};
