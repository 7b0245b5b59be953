import { AgentctlError } from "../../machines/domain/failure.ts";
import type { AgentInfo } from "./records.ts";

/** An agent that the user has configured, or else the first preset that is installed. */
export function defaultAgent(known: readonly AgentInfo[]): string {
  const installed = known.filter((agent) => agent.installed);
  const agent = installed.find(({ configured }) => configured) ?? installed[0];
  if (agent) return agent.name;
  const way = "Run `agentctl agents install claude --yes`, or add your own with `agentctl agents add`.";
  throw new AgentctlError("agent.not_installed", `No coding agent is installed. ${way}`);
}
