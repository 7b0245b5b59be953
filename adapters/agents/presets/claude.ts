import { z } from "zod";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import { isRecord } from "../../wire/message.ts";
import type { ToolCall } from "../acp/messages.ts";
import { claudeOptionsOfRole } from "../roles/claude-role.ts";
import { allowsEverything, hookBefore, needsHookOfOurs } from "./claude-hooks.ts";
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

const KINDS: Readonly<Record<string, ToolKind>> = {
  Bash: "execute",
  Read: "read",
  Grep: "search",
  Glob: "search",
  Edit: "edit",
  Write: "edit",
  NotebookEdit: "edit",
  WebFetch: "fetch",
};
export const kindOf = (name: string): ToolKind => (Object.hasOwn(KINDS, name) ? KINDS[name]! : "other");

const HookInput = z.object({
  tool_use_id: z.string(),
  tool_name: z.string(),
  tool_input: z.record(z.string(), z.unknown()),
});

function callIn(input: unknown): ToolCall {
  const { tool_use_id: toolCallId, tool_name: name, tool_input: rawInput } = HookInput.parse(input);
  const { command, file_path: path, url } = rawInput;
  const title =
    typeof command === "string" ? command : [name, path, url].filter((word) => typeof word === "string").join(" ");
  return { toolCallId, name, title, kind: kindOf(name), rawInput };
}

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
    instructionFiles: ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"],
    hook: {
      isNeeded: (launch) => needsHookOfOurs(launch, allowsEverything(launch)),
      callIn,
      freesUnder: allowsEverything,
    },
    // A slash command that Claude refuses is one chunk of text in a turn that ends normally.
    hiddenFailure: (_, lastChunk) =>
      lastChunk.startsWith("Shell command permission check failed for ")
        ? `${lastChunk.trim()} Claude lets nobody be asked about an inline command, so it runs only under --approve all, with no deny or ask rules.`
        : undefined,
    sessionMeta: ({ tools, rules, ...launch }, hookCommand) => ({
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
            ...(hookCommand && { hooks: hookBefore([...GOVERNED_TOOLS, "mcp__.*"], hookCommand) }),
            permissions: {
              ask: [
                ...GOVERNED_TOOLS.filter(
                  (tool) => !(tool === "Bash" && hookCommand && allowsEverything({ ...launch, rules })),
                ),
                ...SUBAGENT_TOOLS,
                "mcp__*",
                ...readRulesForClaude(rules, "ask"),
              ],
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
