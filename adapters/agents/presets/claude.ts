import type { Preset } from "./preset.ts";

/** The tools that run, write or fetch. An `ask` rule for them beats any `allow` rule of the user or the project. */
export const GOVERNED_TOOLS = [
  "Bash",
  "PowerShell",
  "Monitor",
  "Edit",
  "Write",
  "NotebookEdit",
  "EnterWorktree",
  "WebFetch",
];

export const claude: Preset = {
  protocol: "acp",
  command: "claude-agent-acp",
  install: "npm install -g @agentclientprotocol/claude-agent-acp",
  tested: "0.101.0",
  takes: ["model", "effort"],
  quirks: {
    signIn: "run `claude` and use /login, or set ANTHROPIC_API_KEY",
    // Left alone it starts in `auto`, where a classifier decides and the client is never asked.
    mode: () => "default",
    sessionMeta: () => ({
      claudeCode: {
        options: {
          allowDangerouslySkipPermissions: false,
          settings: {
            permissions: { ask: [...GOVERNED_TOOLS, "mcp__*"] },
            sandbox: { autoAllowBashIfSandboxed: false },
          },
        },
      },
    }),
  },
};
