import type { JobServices } from "../jobs/job-services.ts";

/** What is in memory of plans and landings. It has no part in the registry, since its code is loaded late. */
export function perSupervisor<Value>(): (services: JobServices) => Map<string, Value> {
  const maps = new WeakMap<JobServices, Map<string, Value>>();
  return (services) => maps.get(services) ?? maps.set(services, new Map()).get(services)!;
}
