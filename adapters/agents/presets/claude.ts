import { dirname, join } from "node:path";
import { isRecord } from "../../wire/message.ts";
import { claudeCause, claudeSignals, WANTED_MESSAGES } from "./claude-signals.ts";
import { homeBy, inHome, type Place } from "./needs.ts";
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

/** A Claude outside runs what is in `shell-snapshots` and `session-env`, so a confined one must have its own. */
const SCRATCH = [
  "{backups,cache,debug,file-history,ide,logs,paste-cache,plans,projects,session-env,sessions,shell-snapshots}",
  "{state,statsig,tasks,teams,telemetry,todos,history.jsonl}",
  "{,.}*.lock{,.*}",
];

const OWN_VARIABLES = [
  "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_CUSTOM_HEADERS ANTHROPIC_BASE_URL ANTHROPIC_FOUNDRY_API_KEY CLAUDE_CODE_OAUTH_TOKEN",
  "ANTHROPIC_* CLAUDE_* DISABLE_* MAX_THINKING_TOKENS MAX_MCP_OUTPUT_TOKENS MCP_*TIMEOUT BASH_*_MS API_TIMEOUT_MS",
].flatMap((names) => names.split(" "));

const BEDROCK_VARIABLES = [
  "ACCESS_KEY_ID",
  "SECRET_ACCESS_KEY",
  "SESSION_TOKEN",
  "BEARER_TOKEN_BEDROCK",
  "REGION",
  "PROFILE",
].map((name) => `AWS_${name}`);

/** Claude shortens a longer name by a hash of its own. */
const LONGEST_PROJECT_NAME = 200;

/** The folder of the sessions that were held in this directory. Those of other projects stay out of sight. */
function sessionsOf({ cwd }: Place): string {
  const name = cwd.normalize("NFC").replace(/[^a-z\d]/gi, "-");
  return name.length > LONGEST_PROJECT_NAME ? "projects/" : `projects/${name}/`;
}

const instructionsAbove = (folder: string): string[] =>
  folder === dirname(folder) ? [] : [join(dirname(folder), "CLAUDE.md"), ...instructionsAbove(dirname(folder))];

export const claude: Preset = {
  protocol: "acp",
  command: "claude-agent-acp",
  npmPackage: "@agentclientprotocol/claude-agent-acp",
  tested: "0.101.0",
  takes: ["model", "effort"],
  sandbox: {
    variables: ({ env }) => [
      ...OWN_VARIABLES,
      ...(env.CLAUDE_CODE_USE_BEDROCK ? BEDROCK_VARIABLES : []),
      ...(env.CLAUDE_CODE_USE_VERTEX ? ["CLOUD_ML_REGION", "VERTEX_REGION_*", "GOOGLE_APPLICATION_CREDENTIALS"] : []),
    ],
    homes: (place) => [
      {
        path: homeBy(place, "CLAUDE_CONFIG_DIR", ".claude"),
        keeps: [sessionsOf(place)],
        signIn: ".credentials.json",
        scratch: SCRATCH,
        settings: ["settings.json", "settings.local.json", "CLAUDE.md", "hooks/", "agents/", "commands/", "skills/"],
      },
      { path: inHome(place, ".claude.json") },
    ],
    // On a Mac its sign-in is in the keychain.
    reads: (place) => [...instructionsAbove(place.cwd), inHome(place, "Library/Keychains")],
    hosts: ({ env }) => [env.ANTHROPIC_BASE_URL, "api.anthropic.com:443", "platform.claude.com:443"],
    // Each host of its updates and telemetry would be a question.
    env: () => ({ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_TMPDIR: undefined }),
  },
  quirks: {
    exitsBeforeItsProgram: true,
    opensSession: ["claude", "--resume"],
    signIn: "run `claude` and use /login, or set ANTHROPIC_API_KEY",
    // Left alone it starts in `auto`, where a classifier decides and the client is never asked.
    mode: () => "default",
    toolWait: WHOLE_JOB,
    env: () => WAITS_FOR_TOOLS,
    sessionMeta: ({ tools }) => ({
      claudeCode: {
        emitRawSDKMessages: WANTED_MESSAGES,
        options: {
          allowDangerouslySkipPermissions: false,
          // Each is a request with the whole context, for a hint that nobody sees.
          promptSuggestions: false,
          disallowedTools: [...UNSEEN_TOOLS, ...(tools ? [] : SUBAGENT_TOOLS)],
          settings: {
            env: RETURNS_TO_DIRECTORY,
            permissions: { ask: [...GOVERNED_TOOLS, ...SUBAGENT_TOOLS, "mcp__*"] },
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
