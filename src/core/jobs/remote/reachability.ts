import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { LiveJob } from "../live/live-job.ts";
import type { Registry } from "../live/registry.ts";

/** Returns a test of whether the host of one of these jobs is away, and has failed since this call. */
export function watchOutages({ jobs }: Pick<Registry, "jobs">, ids: readonly string[]): (id: string) => boolean {
  const contextOf = (id: string) => jobs.get(id)?.remoteTurn?.snapshot.context;
  const before = new Map(ids.map((id) => [id, contextOf(id)?.failures ?? 0]));
  return (id) => {
    const { away = false, failures = 0 } = contextOf(id) ?? {};
    return away && failures > (before.get(id) ?? 0);
  };
}

export function throwIfCancelIsStuck(jobs: readonly LiveJob[]): void {
  const stuck = jobs.find(({ outage }) => outage);
  if (!stuck) return;
  throw new AgentctlError(
    "remote.unreachable",
    `${stuck.settings.placement.url} cannot be reached (${stuck.outage}), so nothing about the job has changed there. The cancel of ${stuck.id} is stored, and goes out once the host answers.`,
  );
}
