import { isRemote } from "../../../../adapters/agents/protocol.ts";
import type { AgentSpec } from "../../config/agents.ts";
import { invalid } from "../../policy/invalid.ts";

/** How an agent shares its sessions with its vendor's own program. Throws if it does not. */
export function vendorSessionOf({ name, protocol, quirks: { opensSession } }: AgentSpec) {
  const session = isRemote(protocol) ? undefined : protocol.session;
  if (session && opensSession) return { ...session, program: opensSession };
  throw invalid(`${name} shares its sessions with no program that agentctl knows. Claude and Codex do.`);
}
