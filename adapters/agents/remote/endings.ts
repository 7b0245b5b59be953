import type { Outcome } from "../../../machines/domain/outcome.ts";

export function interrupted(message: string): Outcome {
  return { status: "interrupted", error: { code: "job.interrupted", message } };
}

export function removed(agent: string): Outcome {
  return interrupted(
    `${agent} was removed from the config, so its job is no longer followed. It may run on at its host.`,
  );
}
