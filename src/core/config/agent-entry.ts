import type { Protocol } from "../../../adapters/agents/protocol.ts";
import type { RoleSettings } from "../../../adapters/agents/roles/vendor-role.ts";
import type { Agent } from "./agent-schema.ts";
import type { ConfigFile } from "./schema.ts";

export type AgentEntry = Agent & {
  /** For an agent that is code, and so has a protocol of its own. */
  readonly own?: Protocol;
  /** The preset that lies under the entry, once the config is loaded. */
  readonly preset?: string;
  /** For a role that the user keeps for a vendor's agent. */
  readonly roleFile?: string;
  readonly roleSettings?: RoleSettings;
};
export type InlineConfig = Omit<ConfigFile, "agents"> & { readonly agents?: Readonly<Record<string, AgentEntry>> };
