import type { ApproveMode } from "./approval.ts";

/** The settings whose values only the agent knows. Null leaves one to the agent. */
export const AGENT_OPTIONS = ["model", "effort"] as const;
export type AgentOption = (typeof AGENT_OPTIONS)[number];
export type AgentOptions = { readonly [Name in AgentOption]: string | null };

/** What an agent is told with each prompt. */
export interface TurnSettings extends AgentOptions {
  readonly approve: ApproveMode;
}

export function mapAgentOptions<Value>(valueOf: (name: AgentOption) => Value): Record<AgentOption, Value> {
  return Object.fromEntries(AGENT_OPTIONS.map((name) => [name, valueOf(name)])) as Record<AgentOption, Value>;
}

/** Picks them out of a record that has more. */
export function turnSettingsOf(record: TurnSettings): TurnSettings {
  return { ...mapAgentOptions((name) => record[name]), approve: record.approve };
}
