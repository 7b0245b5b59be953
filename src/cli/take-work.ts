// `--patch`, `--apply`, `--land` and `--pr`: what a command does with the work once its jobs have settled.
import { accessSync, constants, existsSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { type Failure, failureOf, messageOf } from "../../machines/domain/failure.ts";
import type { Orchestrator, StartOptions } from "../api/orchestrator.ts";
import type { Job } from "../api/records.ts";
import type { Results } from "../api/requests.ts";
import { expandPath } from "../home.ts";
import { type Flag, usageError } from "./command.ts";
import type { Invocation } from "./invocation.ts";

export const ONTO_FLAG: Flag = { value: "BRANCH", help: "Land there; a new name makes the branch" };

export const WORK_FLAGS: Readonly<Record<string, Flag>> = {
  apply: { help: "Apply the worktree's changes if the job completes" },
  land: { help: "Make a checked commit of them, on their branch" },
  onto: ONTO_FLAG,
  patch: { value: "FILE", help: "Write the changes to a file, as a patch" },
};

export interface Taken {
  readonly applied?: Results["apply"];
  readonly landed?: Results["land"]["landed"];
  readonly pullRequest?: string;
  readonly error?: Failure;
}

/** The flag by which the command is after one result, if it has one. */
export const takingFlag = (invocation: Invocation): string | undefined =>
  ["apply", "land", "pr"].find((flag) => invocation.has(flag));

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

async function validateApplicable(orchestrator: Orchestrator, request: StartOptions, flag: string): Promise<void> {
  const refuse = (id: string, { worktree }: Pick<Job, "worktree">): void => {
    if (!worktree) throw usageError(`${id} has no worktree, so there is nothing for --${flag} to merge. Leave it out.`);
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
  const flag = takingFlag(invocation);
  if (file !== undefined) validateWritable(file);
  if (invocation.has("apply") && invocation.has("land")) throw usageError("Give --apply or --land, not both.");
  if (invocation.has("pr") && flag !== "pr") throw usageError(`Give --${flag} or --pr, not both.`);
  if (invocation.has("draft") && flag !== "pr")
    throw usageError("--draft is about the pull request, so give --pr too.");
  if (flag === "pr" && invocation.has("background"))
    throw usageError("--pr needs the command to stay. Leave out --background, or run `agentctl pr` afterwards.");
  if (flag === "pr") await orchestrator.previewPullRequest({ onto: invocation.value("onto") });
  if (invocation.has("onto") && flag !== "land" && flag !== "pr")
    throw usageError("--onto says where --land puts the commit, so give that too.");
  for (const request of requests) {
    if (flag) await validateApplicable(orchestrator, request, flag);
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
  const flag = takingFlag(invocation);
  if (flag && !passed)
    invocation.output.warn(`Nothing was ${flag === "apply" ? "applied" : "landed"}, since no job completed.`);
  try {
    if (file !== undefined && best.settled) await writePatch(invocation, orchestrator, best, file);
    if (!flag || !passed) return {};
    if (flag === "apply") return { applied: await orchestrator.apply(best.conversation) };
    if (flag === "pr") {
      const { openPullRequest } = await import("./plans/pull-request.ts");
      const pullRequest = await openPullRequest(invocation, orchestrator, best.conversation);
      invocation.output.remark(`Pull request: ${pullRequest}`);
      return { pullRequest };
    }
    const { data, text } = await (
      await import("./plans/land.ts")
    ).landAndFollow(invocation, orchestrator, [best.conversation]);
    invocation.output.remark(text!);
    return data as Results["land"];
  } catch (error) {
    const { code, message } = failureOf(error);
    const where = best.worktree ? `\nThe work is kept in ${best.worktree.path}` : "";
    return { error: { code, message: message + where } };
  }
}
