import { z } from "zod";
import { PROGRAM_KEYS } from "../entry-keys.ts";
import type { LocalProtocol } from "../protocol.ts";
import { sessionById } from "../session-by-id.ts";
import { cliAdapter } from "./child.ts";
import { FORMAT_NAMES } from "./format.ts";
import { FORMATS } from "./formats.ts";

const keys = { ...PROGRAM_KEYS, format: z.enum(FORMAT_NAMES, `must be one of ${FORMAT_NAMES.join(", ")}`) };

export const cli: LocalProtocol<typeof keys> = {
  keys,
  abilities: (format) => ({
    model: format !== "text",
    effort: format === "claude" || format === "codex",
    mcpServers: FORMATS[format].takesMcpServers ?? false,
    relaysApprovals: false,
    actsUnasked: format === "text",
    enforcesMode: format !== "text",
    forgetful: format === "text",
  }),
  start: cliAdapter,
  session: sessionById,
  turnArgs: (format, invocation) => FORMATS[format].args(invocation),
};
