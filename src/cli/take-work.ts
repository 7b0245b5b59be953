// `--patch` and `--apply`: what a command does with the work once its jobs have settled.
import { accessSync, constants, existsSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Failure, failureOf, messageOf } from "../../machines/domain/failure.ts";
import type { Orchestrator, StartOptions } from "../api/orchestrator.ts";
import type { Job } from "../api/records.ts";
import type { Results } from "../api/requests.ts";
import { expandPath } from "../home.ts";
import { type Flag, usageError } from "./command.ts";
import type { Invocation } from "./invocation.ts";

export const WORK_FLAGS: Readonly<Record<string, Flag>> = {
  apply: { help: "Apply the worktree's changes if the job completes" },
  patch: { value: "FILE", help: "Write the changes to a file, as a patch" },
};

export interface Taken {
  readonly applied?: Results["apply"];
  readonly error?: Failure;
}

function validateWritable(given: string): void {
  if (given === "-") throw usageError("--patch takes a file. `agentctl diff` prints the patch afterwards.");
  const file = expandPath(given);
  try {
    if (existsSync(file) && statSync(file).isDirectory()) throw new Error("it is a folder");
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw usageError(
      `${given} cannot take the patch (${messageOf(error).split(",")[0]}). Name another file with --patch.`,
    );
  }
}

async function validateApplicable(orchestrator: Orchestrator, request: StartOptions): Promise<void> {
  const refuse = (id: string, { worktree }: Pick<Job, "worktree">): void => {
    if (!worktree) throw usageError(`${id} has no worktree, so there is nothing for --apply to merge. Leave it out.`);
  };
  if ("resume" in request) refuse(request.resume, await orchestrator.result(request.resume, { replyLimit: 0 }));
  else if ("conversation" in request)
    refuse(request.conversation, await orchestrator.conversation(request.conversation));
}

/** Whatever would keep the work from being taken comes out before an agent is paid for it. */
export async function validateTakeable(
  invocation: Invocation,
  orchestrator: Orchestrator,
  requests: readonly StartOptions[],
): Promise<void> {
  const file = invocation.value("patch");
  if (file !== undefined) validateWritable(file);
  for (const request of requests) {
    if (invocation.has("apply")) await validateApplicable(orchestrator, request);
    if (file === undefined) continue;
    const { recorded, remote, mayWrite, cwd, agent } = await orchestrator.preview(request);
    const why = remote
      ? "it works on another machine"
      : mayWrite
        ? `${cwd} is not in a git repository, or the config has "checkpoints": false`
        : "its mode lets it change nothing";
    if (!recorded)
      throw usageError(`--patch needs a record of what ${agent} changes, and there would be none: ${why}.`);
  }
}

async function writePatch({ output }: Invocation, orchestrator: Orchestrator, job: Job, file: string): Promise<void> {
  // A worktree's own diff has no caps on sizes.
  const { patch, notes } = await orchestrator.diff(
    (job.worktree && job.turn === 1) || job.resumes ? job.conversation : job.id,
  );
  writeFileSync(expandPath(file), patch);
  for (const note of [`The changes of ${job.conversation} are in ${file}.`, ...notes]) output.remark(note);
}

/** `best` is the only job, or the first in the ranking. */
export async function takeWork(
  invocation: Invocation,
  orchestrator: Orchestrator,
  best: Job,
  passed: boolean,
): Promise<Taken> {
  const file = invocation.value("patch");
  const applies = invocation.has("apply") && passed;
  if (invocation.has("apply") && !applies) invocation.output.warn("Nothing was applied, since no job completed.");
  try {
    if (file !== undefined && best.settled) await writePatch(invocation, orchestrator, best, file);
    return applies ? { applied: await orchestrator.apply(best.conversation) } : {};
  } catch (error) {
    const { code, message } = failureOf(error);
    const where = best.worktree ? `\nThe work is kept in ${best.worktree.path}` : "";
    return { error: { code, message: message + where } };
  }
}
