import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { Caller } from "../../jobs/caller.ts";
import type { LiveJob } from "../../jobs/live/live-job.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";

/** A caller inside a tree is at work itself, as are those above it, who wait for it. */
function isAtWork(job: LiveJob, { inside }: Caller): boolean {
  const { conversation } = job.lineage.find(({ subagent }) => !subagent)!;
  const isCallers = inside?.job.lineage.some((above) => above.conversation === conversation);
  return !isCallers && !job.runsElsewhere && !job.actor.snapshot.hasTag("asleep");
}

export function atWork(conversation: string, where: string): AgentctlError {
  return new AgentctlError(
    "conversation.busy",
    `${conversation} is at work in ${where}, so nothing was done. Wait for it, or stop it with \`agentctl cancel ${conversation}\`.`,
  );
}

export function refuseWhileAtWork(checkouts: Checkouts, caller: Caller, top: string): void {
  const job = caller.services.jobs
    .values()
    .find((one) => isAtWork(one, caller) && checkouts.contains(top, one.conversation.cwd));
  if (job) throw atWork(job.conversation.id, top);
}
