/** What a child is given so that it can delegate in turn. */
export const SOCKET_VARIABLE = "AGENTCTL_SOCKET";
export const TOKEN_VARIABLE = "AGENTCTL_TOKEN";
export const TOOL_NAMES = [
  "agent",
  "agent_wait",
  "agent_status",
  "agent_cancel",
  "agent_diff",
  "agent_apply",
  "agent_land",
  "agent_plan",
  "agent_list",
  "agent_verify",
] as const;
