// Which jobs are at work in a checkout. A workspace's chart is told, and for the user's own checkout the live jobs are asked.
import { errorOf } from "../../../machines/domain/failure.ts";
import { atWork } from "../../../machines/workspace.ts";
import { isWithin } from "../policy/paths.ts";
import type { Step } from "../runtime/step.ts";
import type { JobServices } from "./job-services.ts";
import type { LiveJob } from "./live/live-job.ts";

/** The conversation whose process does the job's work, and then each above it. */
export const conversationsOf = (job: LiveJob | undefined): string[] =>
  job?.lineage.flatMap(({ subagent, conversation }) => (subagent ? [] : conversation.id)) ?? [];

/** Returns what to call whenever the job may have begun or ceased to be at work. */
export function occupancyOf(
  { workspaces }: Pick<JobServices, "workspaces">,
  job: LiveJob,
  workspace: string | undefined,
) {
  let isThere = false;
  return (step: Step, isAtWork: boolean): void => {
    if (workspace === undefined || job.runsElsewhere || isThere === isAtWork) return;
    isThere = isAtWork;
    const occupant = { job: job.id, lineage: conversationsOf(job), writes: job.settings.mayWrite !== false };
    workspaces.send(step, workspace, isAtWork ? { type: "entered", occupant } : { type: "left", job: job.id });
  };
}

/** `by` are the conversations of whoever asks and of those above, who wait for the answer. */
export function refuseWhileAtWork(
  { jobs, journal }: Pick<JobServices, "jobs" | "journal">,
  by: readonly string[],
  top: string,
): void {
  const isInTheWay = (job: LiveJob): boolean =>
    !job.runsElsewhere && !job.actor.snapshot.hasTag("asleep") && !by.includes(conversationsOf(job)[0]!);
  // Workspaces lie in our state, which may itself lie in a checkout. They are no part of that one.
  const liesThere = (cwd: string): boolean =>
    isWithin(top, cwd) && journal.workspaces.around(cwd)?.id === journal.workspaces.around(top)?.id;
  const job = jobs.values().find((one) => isInTheWay(one) && liesThere(one.conversation.cwd));
  if (job) throw errorOf(atWork(job.conversation.id, top));
}
