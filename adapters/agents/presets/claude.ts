import { isRecord } from "../../wire/message.ts";
import { claudeOptionsOfRole } from "../roles/claude-role.ts";
import { claudeNeeds } from "./claude-needs.ts";
import { claudeRules, readRulesForClaude } from "./claude-rules.ts";
import { claudeCause, claudeSignals, WANTED_MESSAGES } from "./claude-signals.ts";
import { trustsFolder } from "./folder-trust.ts";
import { type Preset, WHOLE_JOB } from "./preset.ts";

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

export const SUBAGENT_TOOLS = ["Agent", "Task"];

/** These start agents or later turns of which nothing is told, so no job could account for them. */
export const UNSEEN_TOOLS = ["Workflow", "ScheduleWakeup", "CronCreate", "RemoteTrigger"];

/** Left alone it moves a long call to the background, and asks its model what to do meanwhile. */
const WAITS_FOR_TOOLS = { CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS: "0", CLAUDE_CODE_DISABLE_MCP_TASK_BACKGROUND: "1" };

/** Left alone its shell stays where a `cd` took it, and a request does not say where that is. */
const RETURNS_TO_DIRECTORY = { CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR: "1" };

export const claude: Preset = {
  protocol: "acp",
  command: "claude-agent-acp",
  npmPackage: "@agentclientprotocol/claude-agent-acp",
  tested: "0.117.1",
  takes: ["model", "effort"],
  sandbox: claudeNeeds,
  quirks: {
    exitsBeforeItsProgram: true,
    opensSession: ["claude", "--resume"],
    signIn: "run `claude` and use /login, or set ANTHROPIC_API_KEY",
    // Left alone it starts in `auto`, where a classifier decides and the client is never asked.
    mode: () => "default",
    toolWait: WHOLE_JOB,
    env: () => WAITS_FOR_TOOLS,
    ruleSources: claudeRules,
    sessionMeta: ({ tools, rules, ...launch }) => ({
      claudeCode: {
        emitRawSDKMessages: WANTED_MESSAGES,
        options: {
          ...claudeOptionsOfRole(launch),
          allowDangerouslySkipPermissions: false,
          // Each is a request with the whole context, for a hint that nobody sees.
          promptSuggestions: false,
          disallowedTools: [...UNSEEN_TOOLS, ...(tools ? [] : SUBAGENT_TOOLS)],
          ...(!trustsFolder(launch) && { settingSources: ["user"] }),
          settings: {
            env: RETURNS_TO_DIRECTORY,
            permissions: {
              ask: [...GOVERNED_TOOLS, ...SUBAGENT_TOOLS, "mcp__*", ...readRulesForClaude(rules, "ask")],
              deny: readRulesForClaude(rules, "deny"),
            },
            sandbox: { autoAllowBashIfSandboxed: false },
          },
        },
      },
    }),
    ownWordsFor: (name) => /^(question_\d+)_custom$/.exec(name)?.[1],
    subagentTools: SUBAGENT_TOOLS,
    causeOf: (data) => claudeCause(isRecord(data) && data.errorKind),
    signals() {
      const read = claudeSignals();
      return (method, params) => (method === "_claude/sdkMessage" && isRecord(params) ? read(params.message) : []);
    },
  },
};
