import { z } from "zod";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { foldersUpFrom } from "../../files/folders-up.ts";
import { isRecord } from "../../wire/message.ts";
import type { Launch, Turn } from "../adapter.ts";
import { withCodexRole } from "../roles/codex-role.ts";
import { askingCodexNeeds, codexSettingsOf } from "./codex-needs.ts";
import { codexRights } from "./codex-rights.ts";
import { codexRules, homeThatAsks } from "./codex-rules.ts";
import { codexCause, codexResetTime, codexSignals, threadOf } from "./codex-signals.ts";
import { trustsFolder } from "./folder-trust.ts";
import { jsonVariable, type Preset, WHOLE_JOB } from "./preset.ts";

const NoteField = z.object({ codex: z.object({ role: z.literal("user_note"), questionId: z.string() }) });

/** Under `workspace-write` it edits unasked, and its default sends approvals to a model instead of the client. */
function mode(
  { approve, hasDenyRules }: Pick<Turn, "approve" | "hasDenyRules">,
  { sandbox }: Pick<Launch, "sandbox">,
): string {
  if (approve !== "all" || hasDenyRules) return "read-only";
  // Inside a sandbox that does not nest, its own would run no command.
  return sandbox?.nests === false ? "agent-full-access" : "workspace-write";
}

/** Its own way with a key is to store that as the user's sign-in. A gateway is held in memory. */
function authenticate({ program }: Launch): object | undefined {
  const { CODEX_API_KEY, OPENAI_API_KEY, OPENAI_BASE_URL } = program.env;
  const key = CODEX_API_KEY || OPENAI_API_KEY;
  if (!key) return undefined;
  const configured = /^\s*openai_base_url\s*=\s*["'](.+?)["']/m.exec(codexSettingsOf(program))?.[1];
  const baseUrl = configured ?? (OPENAI_BASE_URL || "https://api.openai.com/v1");
  const gateway = { baseUrl, providerName: "OpenAI", headers: { Authorization: `Bearer ${key}` } };
  return { methodId: "gateway", _meta: { gateway } };
}

/** In code mode a slow call returns to the model every 30 seconds. A tool that is called directly does not. */
export const WAITS_FOR_TOOLS = { tool_timeout_sec: WHOLE_JOB + 60, omit_tools_from: ["code_mode", "deferred"] };

/** Left alone, the adapter trusts any folder that the user has not marked. */
const untrustedFrom = (cwd: string): Record<string, object> =>
  Object.fromEntries(foldersUpFrom(cwd).map((folder) => [folder, { trust_level: "untrusted" }]));

function config(launch: Launch): object {
  const { program, tools } = launch;
  const ignored = program.args.find((arg) => /^--(profile|config)(=|$)/.test(arg));
  if (ignored)
    throw new AgentctlError(
      "config.invalid",
      `codex-acp would ignore ${ignored}. Give those settings as JSON in CODEX_CONFIG, in the "env" of ${launch.agent}.`,
    );
  const users = withCodexRole(jsonVariable(program.env, "CODEX_CONFIG"), launch);
  // Given with the session, a server is waited for a second at most, and each call needs an approval.
  const ours = tools && {
    [tools.name]: {
      command: tools.command,
      args: tools.args,
      env: tools.env,
      required: true,
      default_tools_approval_mode: "approve",
      ...WAITS_FOR_TOOLS,
    },
  };
  // A login shell would reset PATH, and `agentctl` would be gone from it.
  return {
    ...users,
    ...(!trustsFolder(launch) && { projects: untrustedFrom(program.cwd) }),
    allow_login_shell: false,
    ...(!tools && { agents: { ...(isRecord(users.agents) && users.agents), enabled: false } }),
    mcp_servers: { ...(isRecord(users.mcp_servers) && users.mcp_servers), ...ours },
  };
}

export const codex: Preset = {
  protocol: "acp",
  command: "codex-acp",
  npmPackage: "@agentclientprotocol/codex-acp",
  tested: "2.14.1",
  takes: ["model", "effort"],
  sandbox: askingCodexNeeds,
  quirks: {
    // Its own daemon would keep the session locked for a minute after the user has left.
    opensSession: ["codex", "resume", "--no-daemon"],
    signIn: "run `codex login`, or set OPENAI_API_KEY",
    mode,
    serversElsewhere: "ours",
    env: (launch) => ({
      ...homeThatAsks(launch.program),
      INITIAL_AGENT_MODE: mode(launch, launch),
      CODEX_CONFIG: JSON.stringify(config(launch)),
    }),
    authenticate,
    ruleSources: codexRules,
    needsGitFolders: true,
    extraRights: codexRights,
    denialEndsTurn: true,
    ownWordsFor: (_, meta) => NoteField.safeParse(meta).data?.codex.questionId,
    gapInDenyRules: "runs a command that only reads without asking, so no deny rule sees those",
    toolWait: WHOLE_JOB,
    signals: codexSignals,
    causeOf: codexCause,
    resetTimeIn: codexResetTime,
    reportsNoCost: true,
    commandsOutliveTurns: true,
    subagentMark: (session) => ["CODEX_THREAD_ID", threadOf(session)],
  },
};
