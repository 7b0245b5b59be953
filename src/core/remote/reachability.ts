import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { LiveJob } from "../actors/job.ts";
import type { Supervisor } from "../supervisor.ts";

/** The job is on the way to its pool, which is not known to be out of reach. */
export function isInTransit(job: LiveJob): boolean {
  const { away, delivery } = job.remoteTurn?.actor.snapshot.context ?? {};
  const hasTurn = job.conversation.current === job && job.actor.snapshot.matches({ running: "unplaced" });
  return hasTurn && delivery !== "accepted" && !away;
}

/** Returns a test of whether the host of one of these jobs is away, and has failed since this call. */
export function watchOutages({ jobs }: Supervisor, ids: readonly string[]): (id: string) => boolean {
  const contextOf = (id: string) => jobs.get(id)?.remoteTurn?.actor.snapshot.context;
  const before = new Map(ids.map((id) => [id, contextOf(id)?.failures ?? 0]));
  return (id) => {
    const { away = false, failures = 0 } = contextOf(id) ?? {};
    return away && failures > (before.get(id) ?? 0);
  };
}

export function throwIfCancelIsStuck(jobs: readonly LiveJob[]): void {
  const stuck = jobs.find(({ remoteTurn }) => remoteTurn?.outage);
  if (!stuck) return;
  throw new AgentctlError(
    "remote.unreachable",
    `${stuck.settings.remote} cannot be reached (${stuck.remoteTurn?.outage}), so nothing about the job has changed there. The cancel of ${stuck.id} is stored, and goes out once the host answers.`,
  );
}
