import { AgentctlError } from "../../machines/domain/failure.ts";
import type { Outcome } from "../../machines/domain/outcome.ts";
import type { Orchestrator } from "../api/orchestrator.ts";

/** Waits for a job and for all that the job set in motion. Inside a tree, this also collects the job's result. */
export async function settledOutcome(orchestrator: Orchestrator, job: string, signal: AbortSignal): Promise<Outcome> {
  const { outcome } = await orchestrator.wait(job, { replyLimit: 0, signal });
  if (!outcome) throw new AgentctlError("internal.error", `The wait for ${job} ended before the job had settled.`);
  return outcome;
}
