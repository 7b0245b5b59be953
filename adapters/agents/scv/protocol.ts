import { PROGRAM_KEYS } from "../entry-keys.ts";
import type { LocalProtocol } from "../protocol.ts";
import { scvAdapter } from "./child.ts";

export const scv: LocalProtocol<typeof PROGRAM_KEYS> = {
  keys: PROGRAM_KEYS,
  abilities: () => ({
    model: "first",
    effort: false,
    mcpServers: false,
    relaysApprovals: true,
    maxPromptBytes: 256 * 1024,
  }),
  start: scvAdapter,
};
