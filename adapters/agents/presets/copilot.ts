import type { Launch } from "../adapter.ts";
import type { Preset } from "./preset.ts";

/** It never starts a server that comes with the session. Its servers inherit its environment, so no secret is in here. */
function serverArgs({ tools, mcpServers }: Launch): string[] {
  const servers = [...mcpServers, ...(tools ? [tools] : [])].map(({ name, command, args }) => [
    name,
    { type: "local", command, args, tools: ["*"] },
  ]);
  const allowed = tools?.toolNames.map((tool) => `--allow-tool=${tools.name}(${tool})`) ?? [];
  return ["--additional-mcp-config", JSON.stringify({ mcpServers: Object.fromEntries(servers) }), ...allowed];
}

export const copilot: Preset = {
  protocol: "acp",
  command: "copilot",
  args: ["--acp", "--no-auto-update"],
  npmPackage: "@github/copilot",
  tested: "1.0.102",
  takes: ["model"],
  quirks: {
    signIn: "run `copilot login`",
    args: serverArgs,
    serversElsewhere: "all",
    env: ({ mcpServers }) => Object.assign({}, ...mcpServers.map(({ env }) => env), { COPILOT_ALLOW_ALL: "false" }),
    mode: () => "https://agentclientprotocol.com/protocol/session-modes#agent",
    tokensAccumulate: true,
    // A failure is one last chunk of text in a turn that ends normally. The model's own words come in smaller pieces.
    hiddenFailure: (_, lastChunk) => (/^Error: \S.* /s.test(lastChunk) ? lastChunk.slice("Error: ".length) : undefined),
  },
};
