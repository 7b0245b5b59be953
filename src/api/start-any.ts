import type { JobHandle, Orchestrator, StartOptions } from "./orchestrator.ts";

export function startAny(orchestrator: Orchestrator, options: StartOptions): Promise<JobHandle> {
  if ("resume" in options) return orchestrator.resume(options.resume, options);
  return "conversation" in options ? orchestrator.send(options.conversation, options) : orchestrator.run(options);
}
