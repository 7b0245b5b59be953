import type { Preset } from "./preset.ts";

/** An `ask` rule beats any `allow` rule in the user's or the project's settings. */
const ALWAYS_ASK = [
  "Bash",
  "PowerShell",
  "Monitor",
  "Edit",
  "Write",
  "NotebookEdit",
  "EnterWorktree",
  "WebFetch",
  "mcp__*",
];

export const claude: Preset = {
  protocol: "acp",
  command: "claude-agent-acp",
  install: "npm install -g @agentclientprotocol/claude-agent-acp",
  takes: ["model", "effort"],
  quirks: {
    signIn: "run `claude` and use /login, or set ANTHROPIC_API_KEY",
    // Left alone it starts in `auto`, where a classifier decides and the client is never asked.
    mode: () => "default",
    sessionMeta: () => ({
      claudeCode: {
        options: {
          allowDangerouslySkipPermissions: false,
          settings: { permissions: { ask: ALWAYS_ASK }, sandbox: { autoAllowBashIfSandboxed: false } },
        },
      },
    }),
  },
};
