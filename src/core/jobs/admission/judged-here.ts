import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { AgentSpec } from "../../config/agents.ts";
import { invalid } from "../../policy/invalid.ts";
import type { StartRequest } from "./fitness.ts";

/** A job that only seeks a verdict prompts nobody. So it runs on this machine, and at no price, wherever its agent is. */
export function agentForJob(agent: AgentSpec, request: StartRequest, existing: ConversationRow | undefined): AgentSpec {
  const from = existing?.settings.broughtFrom;
  if (from !== undefined && !request.carried?.onlyVerdict)
    throw invalid(
      `${existing!.id} only holds the work that ${from} did on a pool, and has no agent to prompt. Put your words into the plan's file and run the plan again, or run it with --retry.`,
    );
  return request.carried?.onlyVerdict && agent.abilities.elsewhere
    ? { ...agent, price: null, abilities: { ...agent.abilities, elsewhere: undefined } }
    : agent;
}
