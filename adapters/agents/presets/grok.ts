import { z } from "zod";
import { homeBy } from "./needs.ts";
import type { Preset } from "./preset.ts";

/** It offers each only if it has found that credential. Its other methods open a browser. */
const UNATTENDED_METHODS = ["cached_token", "xai.api_key"];

/** Every MCP tool is called through this one. */
const McpCall = z.object({
  _meta: z.object({ "x.ai/tool": z.object({ name: z.literal("use_tool") }) }),
  rawInput: z.object({ tool_name: z.string() }),
});

export const grok: Preset = {
  protocol: "acp",
  command: "grok",
  args: ["agent", "stdio"],
  npmPackage: "@xai-official/grok",
  tested: "1.0.41",
  // It asks for most things, but runs what it finds harmless, such as `touch`.
  asks: false,
  takes: ["model"],
  sandbox: {
    variables: () => ["GROK_*", "XAI_API_KEY"],
    homes: (place) => [
      {
        path: homeBy(place, "GROK_HOME", ".grok"),
        keeps: ["sessions/"],
        signIn: "auth.json",
        scratch: ["logs", "*.lock", ".*.lock"],
      },
    ],
    hosts: () => ["cli-chat-proxy.grok.com:443", "api.x.ai:443", "auth.x.ai:443"],
    projectSettings: [".grok"],
  },
  quirks: {
    startsFrom: [
      ".grok",
      ".envrc",
      ".claude/agents",
      ".claude/plugins",
      ".cursor/hooks.json",
      ".cursor/mcp.json",
      ".mcp.json",
      ".claude/settings.json",
      ".claude/settings.local.json",
    ],
    signIn: "run `grok login`, or set XAI_API_KEY",
    // Otherwise its first turn begins before its MCP servers have started.
    env: () => ({ MCP_INIT_STRATEGY: "blocking" }),
    authenticate(_, methodIds) {
      const methodId = UNATTENDED_METHODS.find((id) => methodIds.includes(id));
      return methodId === undefined ? undefined : { methodId };
    },
    completeCall(call) {
      const tool = McpCall.safeParse(call).data?.rawInput.tool_name;
      return tool === undefined ? {} : { name: `mcp__${tool}` };
    },
    extraRights: () => ({ rights: [], kinds: [], fields: ["variant"] }),
  },
};
