import { AgentctlError } from "../../../machines/domain/failure.ts";

export const invalid = (message: string): AgentctlError => new AgentctlError("usage.invalid", message);
