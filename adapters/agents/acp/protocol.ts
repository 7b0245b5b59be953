import { z } from "zod";
import { PROGRAM_KEYS } from "../entry-keys.ts";
import type { LocalProtocol } from "../protocol.ts";
import { sessionById } from "../session-by-id.ts";
import { acpAdapter } from "./child.ts";
import { CLIENT_TOOLS } from "./client-tools/contract.ts";

const keys = {
  ...PROGRAM_KEYS,
  authMethod: z.string().min(1),
  clientTools: z.array(z.enum(CLIENT_TOOLS, 'must be "terminal" or "files"')),
};

export const acp: LocalProtocol<typeof keys> = {
  keys,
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
