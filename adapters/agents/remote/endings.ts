import type { Outcome } from "../../../machines/domain/outcome.ts";

export function interrupted(message: string): Outcome {
  return { status: "interrupted", error: { code: "job.interrupted", message } };
}
