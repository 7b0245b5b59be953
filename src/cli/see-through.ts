import { formatDuration } from "../../machines/domain/duration.ts";
import type { FollowedJob } from "../api/followed-job.ts";
import type { JobHandle, Orchestrator } from "../api/orchestrator.ts";
import type { Job } from "../api/records.ts";
import type { Result } from "./command.ts";
import { concludeAll, concludeEach } from "./conclusion.ts";
import { collectHint, verdictOn } from "./exit.ts";
import { follow } from "./follow.ts";
import type { Invocation } from "./invocation.ts";

export interface Sequel {
  readonly usedStdin?: boolean;
  /** The conversation will not take another prompt, or the command itself asks for that. */
  readonly last?: boolean;
  /** The jobs are no rivals for one task, so each stands for itself. */
  readonly unrelated?: boolean;
  /** Has the last word on each job, once it has settled. */
  conclude?(orchestrator: Orchestrator, job: Job): Promise<void>;
}

async function leaveRunning({ output }: Invocation, handles: readonly JobHandle[], asList: boolean): Promise<Result> {
  for (const handle of handles) {
    for await (const event of handle.events({ follow: false, types: ["notice"] }))
      if (event.type === "notice") output.warn(event.text);
  }
  const ids = handles.map(({ id }) => id);
  output.remark(`At work: ${handles.map(({ conversation }) => conversation).join(", ")}. ${collectHint(ids)}`);
  output.remark(
    `A request or a question waits ${formatDuration(handles[0]!.approvalTimeout)} for you in \`agentctl approvals\`, and is then denied (--approval-timeout).`,
  );
  return { data: asList ? { jobs: handles } : handles[0], text: ids.join("\n") };
}

/** Follows jobs that have started to their end, or leaves them in the background. */
export async function seeThrough(
  invocation: Invocation,
  orchestrator: Orchestrator,
  turn: Sequel,
  followed: readonly FollowedJob[],
  {
    single,
    streamReply,
    signal,
  }: { readonly single: boolean; readonly streamReply: boolean; readonly signal: AbortSignal },
): Promise<Result> {
  const { output } = invocation;
  const handles = followed.map(({ handle }) => handle);
  const cancelAll = (): void => handles.forEach((handle) => void handle.cancel().catch(() => {}));
  if (signal.aborted) cancelAll();
  signal.addEventListener("abort", cancelAll);
  if (handles[0]?.steered) output.remark(`Added to the running turn of ${handles[0].conversation}.`);
  if (invocation.has("background") && !signal.aborted) {
    if (invocation.has("land"))
      await orchestrator.land(handles[0]!.conversation, { onto: invocation.value("onto"), background: true });
    return leaveRunning(invocation, handles, !single);
  }

  const lasting = !invocation.has("no-daemon");
  invocation.unfinished = lasting ? handles.map(({ id }) => id) : [];
  await follow(invocation, orchestrator, followed, { usedStdin: turn.usedStdin ?? false, streamReply });
  const jobs = await Promise.all(followed.map((job) => job.result()));
  invocation.unfinished = [];
  for (const job of jobs.filter(({ settled }) => settled)) {
    // The job has settled, but idle children under it may still be on their way down.
    if (signal.aborted || verdictOn(job).exit !== 0) await orchestrator.cancel(job.id).catch(() => {});
    await turn.conclude?.(orchestrator, job);
  }

  if (turn.unrelated) return concludeEach(invocation, jobs);
  return concludeAll(invocation, orchestrator, jobs, { interrupted: signal.aborted, lasting, last: turn.last });
}
