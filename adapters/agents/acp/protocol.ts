import { PROGRAM_KEYS } from "../entry-keys.ts";
import type { LocalProtocol } from "../protocol.ts";
import { sessionById } from "../session-by-id.ts";
import { acpAdapter } from "./child.ts";

export const acp: LocalProtocol<typeof PROGRAM_KEYS> = {
  keys: PROGRAM_KEYS,
  abilities: () => ({
    model: true,
    effort: true,
    optionsUnknown: true,
    mcpServers: true,
    relaysApprovals: true,
    richContent: true,
  }),
  start: acpAdapter,
  session: sessionById,
};
