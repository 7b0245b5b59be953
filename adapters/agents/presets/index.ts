import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { type Preset, WHOLE_JOB } from "./preset.ts";
import { qwen } from "./qwen.ts";

/** Nobody has seen whether it asks, so it is taken not to. */
function untested(commandLine: string): Preset {
  const [command, ...args] = commandLine.split(" ");
  return { protocol: "acp", command: command!, args, asks: false };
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
    quirks: { signIn: claude.quirks?.signIn, toolWait: WHOLE_JOB, env: claude.quirks?.env },
  },
  "codex-cli": {
    protocol: "cli",
    format: "codex",
    command: "codex",
    npmPackage: "@openai/codex",
    tested: "0.177.3",
    quirks: {
      signIn: "run `codex login`",
      toolWait: WHOLE_JOB,
      reportsNoCost: true,
      resetTimeIn: codex.quirks?.resetTimeIn,
    },
  },
  // Under its default policy it never asks.
  scv: { protocol: "scv", command: "scv", args: ["--approval-policy", "on-risk", "server", "--stdio"] },
  cursor: untested("cursor-agent acp"),
  kimi: untested("kimi acp"),
  droid: untested("droid exec --output-format acp"),
  kiro: untested("kiro-cli-chat acp"),
  goose: untested("goose acp"),
  grok: untested("grok agent stdio"),
  pi: untested("pi-acp"),
  openclaw: untested("openclaw acp"),
  junie: untested("junie --acp=true"),
  devin: untested("devin acp"),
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
