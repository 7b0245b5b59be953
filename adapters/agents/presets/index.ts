import { claude } from "./claude.ts";
import { codexNeeds } from "./codex-needs.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { gemini } from "./gemini.ts";
import { onlyHomes } from "./needs.ts";
import { opencode } from "./opencode.ts";
import { type Preset, WHOLE_JOB } from "./preset.ts";
import { qwen } from "./qwen.ts";

/** Nobody has seen whether it asks, so it is taken not to. */
function untested(commandLine: string, ...homes: string[]): Preset {
  const [command, ...args] = commandLine.split(" ");
  return { protocol: "acp", command: command!, args, asks: false, sandbox: onlyHomes(...homes) };
}

export const PRESETS: Readonly<Record<string, Preset>> = {
  claude,
  codex,
  gemini,
  opencode,
  qwen,
  copilot,
  "claude-cli": {
    protocol: "cli",
    format: "claude",
    command: "claude",
    npmPackage: "@anthropic-ai/claude-code",
    tested: "2.1.358",
    sandbox: claude.sandbox,
    quirks: {
      opensSession: claude.quirks?.opensSession,
      signIn: claude.quirks?.signIn,
      toolWait: WHOLE_JOB,
      env: claude.quirks?.env,
    },
  },
  "codex-cli": {
    protocol: "cli",
    format: "codex",
    command: "codex",
    npmPackage: "@openai/codex",
    tested: "0.177.3",
    sandbox: codexNeeds,
    quirks: {
      opensSession: codex.quirks?.opensSession,
      signIn: "run `codex login`",
      toolWait: WHOLE_JOB,
      reportsNoCost: true,
      resetTimeIn: codex.quirks?.resetTimeIn,
    },
  },
  // Under its default policy it never asks.
  scv: {
    protocol: "scv",
    command: "scv",
    args: ["--approval-policy", "on-risk", "server", "--stdio"],
    sandbox: onlyHomes(".scv"),
  },
  cursor: untested("cursor-agent acp", ".cursor", ".config/cursor"),
  kimi: untested("kimi acp", ".kimi"),
  droid: untested("droid exec --output-format acp", ".factory"),
  kiro: untested("kiro-cli-chat acp", ".kiro", ".local/share/kiro-cli"),
  goose: untested("goose acp", ".config/goose", ".local/share/goose", ".local/state/goose"),
  grok: untested("grok agent stdio", ".grok"),
  pi: untested("pi-acp", ".pi"),
  openclaw: untested("openclaw acp", ".openclaw"),
  junie: untested("junie --acp=true", ".junie"),
  devin: untested("devin acp", ".config/devin", ".local/share/devin"),
};

/** An agent sets these for the commands that it runs. A child that inherited them would take itself for one of those. */
export const HOST_MARKERS: readonly string[] = [
  "CLAUDECODE",
  "CLAUDE_CODE_ENTRYPOINT",
  "CLAUDE_CODE_SESSION_ID",
  "CLAUDE_CODE_SSE_PORT",
  "CODEX_SANDBOX",
  "CODEX_SANDBOX_NETWORK_DISABLED",
  "CODEX_THREAD_ID",
  "GEMINI_CLI",
];
