import { MAX_PROMPT_BYTES } from "../temporal/address.ts";
import { acpAdapter } from "./acp/child.ts";
import type { Adapter } from "./adapter.ts";
import { cliAdapter } from "./cli/child.ts";
import type { FormatName } from "./cli/format.ts";
import { FORMATS } from "./cli/formats.ts";
import { remoteAdapter, temporalAdapter } from "./remote/child.ts";
import { scvAdapter } from "./scv/child.ts";

export const ADAPTERS = {
  acp: acpAdapter,
  scv: scvAdapter,
  cli: cliAdapter,
  remote: remoteAdapter,
  temporal: temporalAdapter,
} as const satisfies Record<string, Adapter>;
/** `custom` is an embedder's own. */
export type Protocol = keyof typeof ADAPTERS | "custom";

/** What is known of a kind of agent before it starts. An ACP agent tells the rest only once it runs. */
export interface Abilities {
  /** `first` is for a conversation's first turn only. */
  readonly model: boolean | "first";
  readonly effort: boolean;
  readonly mcpServers: boolean;
  /** It can pause for an answer. One that cannot is kept from whatever it would have to ask for. */
  readonly relaysApprovals: boolean;
  readonly maxPromptBytes?: number;
  /** It may take more than text and links. */
  readonly richContent?: boolean;
  /** Each turn starts blank. A report would only run its command again, to no purpose. */
  readonly forgetful?: boolean;
  /** Its work runs on another machine and outlives us: on one host, or on whichever worker of a pool takes it. */
  readonly elsewhere?: "host" | "pool";
}

export function abilitiesOf(protocol: Protocol, format: FormatName): Abilities {
  if (protocol === "acp" || protocol === "custom")
    return { model: true, effort: true, mcpServers: true, relaysApprovals: true, richContent: true };
  const supervised = { model: true, effort: true, mcpServers: false, relaysApprovals: true, richContent: true };
  if (protocol === "remote") return { ...supervised, elsewhere: "host" };
  if (protocol === "temporal") return { ...supervised, elsewhere: "pool", maxPromptBytes: MAX_PROMPT_BYTES };
  if (protocol === "scv")
    return { model: "first", effort: false, mcpServers: false, relaysApprovals: true, maxPromptBytes: 256 * 1024 };
  const effort = format === "claude" || format === "codex";
  return {
    model: format !== "text",
    effort,
    mcpServers: FORMATS[format].takesMcpServers ?? false,
    relaysApprovals: false,
    forgetful: format === "text",
  };
}
