import { claude } from "./claude.ts";
import { codexNeeds } from "./codex-needs.ts";
import { codex } from "./codex.ts";
import { copilot } from "./copilot.ts";
import { cursor } from "./cursor.ts";
import { devin } from "./devin.ts";
import { droid } from "./droid.ts";
import { gemini } from "./gemini.ts";
import { goose } from "./goose.ts";
import { grok } from "./grok.ts";
import { junie } from "./junie.ts";
import { kimi } from "./kimi.ts";
import { kiro } from "./kiro.ts";
import { inHome, KEYS_OF_MODELS } from "./needs.ts";
import { openclaw } from "./openclaw.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";
import { type Preset, WHOLE_JOB } from "./preset.ts";
import { qwen } from "./qwen.ts";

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
      ruleSources: claude.quirks?.ruleSources,
      instructionFiles: claude.quirks?.instructionFiles,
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
      ruleSources: codex.quirks?.ruleSources,
      resetTimeIn: codex.quirks?.resetTimeIn,
    },
  },
  // Under its default policy it never asks.
  scv: {
    protocol: "scv",
    command: "scv",
    args: ["--approval-policy", "on-risk", "server", "--stdio"],
    sandbox: { homes: (place) => [{ path: inHome(place, ".scv") }], variables: () => ["SCV_*", ...KEYS_OF_MODELS] },
  },
  cursor,
  kimi,
  droid,
  kiro,
  goose,
  grok,
  pi,
  openclaw,
  junie,
  devin,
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
