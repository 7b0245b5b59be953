import { claude } from "./claude.ts";
import { codex } from "./codex.ts";
import type { Preset } from "./preset.ts";

export const PRESETS: Readonly<Record<string, Preset>> = { claude, codex };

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
