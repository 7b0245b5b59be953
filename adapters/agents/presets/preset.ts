import { z } from "zod";
import type { ApproveMode } from "../../../machines/domain/approval.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Environment } from "../../process/which.ts";
import type { Launch } from "../adapter.ts";
import type { FormatName } from "../cli/format.ts";

/** All that sets one vendor's agent apart from the protocol's text. */
export interface Quirks {
  /** How to sign in, as the end of a sentence. */
  readonly signIn?: string;
  /** Follow the configured arguments. */
  readonly args?: (launch: Launch) => string[];
  /** Variables that win over the user's. */
  readonly env?: (launch: Launch) => Environment;
  /** The MCP servers that it gets through `args` or `env`, and must not get again with its session. */
  readonly serversElsewhere?: "ours" | "all";
  readonly capabilitiesMeta?: object;
  readonly sessionMeta?: (launch: Launch) => object;
  /** The session mode in which the agent really asks. */
  readonly mode?: (approve: ApproveMode) => string;
  /** It has no config options, only the older `session/set_model`. */
  readonly setsModelByMethod?: boolean;
  /** A tool's own name, from a call's `_meta`. An MCP tool's reads `mcp__server__tool`. */
  readonly toolName?: (meta: unknown) => string | undefined;
  /** Chunks that only look like its model's words. */
  readonly notAMessage?: RegExp;
  /** The error in a turn that the agent reports as a success. */
  readonly hiddenFailure?: (result: unknown, lastChunk: string) => string | undefined;
  /** Its token counts cover the whole session, not the turn. */
  readonly tokensAccumulate?: boolean;
}

export interface Preset {
  readonly protocol: "acp" | "scv" | "cli";
  readonly format?: FormatName;
  readonly command: string;
  readonly args?: readonly string[];
  /** The command that installs it. */
  readonly install?: string;
  /** The version that the tests run for real. */
  readonly tested?: string;
  readonly asks?: boolean;
  readonly takes?: readonly ("model" | "effort")[];
  readonly quirks?: Quirks;
}

/** For a preset that adds to the config which the user keeps in a variable. */
export function jsonVariable(env: Environment, name: string): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(env[name] || "{}"));
  } catch {
    throw new AgentctlError("config.invalid", `${name} is not a JSON object. Correct it or unset it.`);
  }
}
