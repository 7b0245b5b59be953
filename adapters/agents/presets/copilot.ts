import { isRecord } from "../../wire/message.ts";
import type { Launch } from "../adapter.ts";
import { homeBy } from "./needs.ts";
import type { ExtraRights, Preset } from "./preset.ts";

/** It never starts a server that comes with the session. Its servers inherit its environment, so no secret is in here. */
function serverArgs({ tools, mcpServers }: Launch): string[] {
  const servers = [...mcpServers, ...(tools ? [tools] : [])].map(({ name, command, args }) => [
    name,
    { type: "local", command, args, tools: ["*"] },
  ]);
  const allowed = tools?.toolNames.map((tool) => `--allow-tool=${tools.name}(${tool})`) ?? [];
  return ["--additional-mcp-config", JSON.stringify({ mcpServers: Object.fromEntries(servers) }), ...allowed];
}

/** It repeats a command, or the parts of one, in `commands`. */
function repeatedFields(_: string, input: unknown): ExtraRights {
  const { command, commands } = isRecord(input) ? input : {};
  const isPart = (part: unknown): boolean =>
    typeof part === "string" && typeof command === "string" && command.includes(part);
  return { rights: [], kinds: [], fields: [commands].flat().every(isPart) ? ["commands"] : [] };
}

export const copilot: Preset = {
  protocol: "acp",
  command: "copilot",
  args: ["--acp", "--no-auto-update"],
  npmPackage: "@github/copilot",
  tested: "1.0.102",
  takes: ["model"],
  sandbox: {
    variables: () => [
      "COPILOT_*",
      "COPILOT_GITHUB_TOKEN",
      "COPILOT_PROVIDER_API_KEY",
      "GH_TOKEN",
      "GITHUB_TOKEN",
      "GH_HOST",
    ],
    homes: (place) => [
      {
        path: homeBy(place, "COPILOT_HOME", ".copilot"),
        keeps: ["session-state/"],
        scratch: ["logs", "*.db*"],
        settings: ["hooks/"],
      },
    ],
    hosts: ({ env }) => [env.COPILOT_PROVIDER_BASE_URL, "*.githubcopilot.com:443", "api.github.com:443"],
    projectSettings: [".copilot"],
  },
  quirks: {
    startsFrom: [
      ".github/hooks",
      ".github/mcp.json",
      ".github/copilot",
      ".github/extensions",
      ".github/agents",
      ".github/lsp.json",
      ".vscode/mcp.json",
      ".mcp.json",
      ".claude/settings.json",
      ".claude/settings.local.json",
    ],
    signIn: "run `copilot login`",
    args: serverArgs,
    serversElsewhere: "all",
    env: ({ mcpServers }) => Object.assign({}, ...mcpServers.map(({ env }) => env), { COPILOT_ALLOW_ALL: "false" }),
    mode: () => "https://agentclientprotocol.com/protocol/session-modes#agent",
    extraRights: repeatedFields,
    tokensAccumulate: true,
    // A failure is one last chunk of text in a turn that ends normally. The model's own words come in smaller pieces.
    hiddenFailure: (_, lastChunk) => (/^Error: \S.* /s.test(lastChunk) ? lastChunk.slice("Error: ".length) : undefined),
  },
};
