import { AgentctlError } from "../../machines/domain/failure.ts";

export function planInvalid(message: string): AgentctlError {
  return new AgentctlError("plan.invalid", message);
}
