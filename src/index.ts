import type { ApproveMode, Limits, ToolKind } from "../machines/vocabulary.ts";
import { orchestratorOver } from "./api/client.ts";
import type { ApprovalGate, Duration, Orchestrator } from "./api/orchestrator.ts";
import { expandPath, findHome } from "./home.ts";
import { reach } from "./socket/reach.ts";

export { AgentctlError } from "../machines/failure.ts";
export type { Approval, Event } from "../machines/vocabulary.ts";
export type { JobHandle, Orchestrator, RunOptions, SendOptions } from "./api/orchestrator.ts";
export type { Conversation, Job } from "./api/records.ts";

/** An entry of the config's `agents`. A preset's name extends the preset. */
export interface AgentConfig {
  readonly protocol?: "acp" | "scv" | "cli";
  readonly format?: "claude" | "codex" | "gemini" | "text";
  readonly command?: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly unsetEnv?: readonly string[];
  readonly asks?: boolean;
  readonly takes?: readonly ("model" | "effort")[];
  readonly useFor?: string;
  readonly model?: string;
  readonly effort?: string;
  readonly systemPrompt?: string;
  readonly mcpServers?: Readonly<Record<string, { readonly command: string } & Pick<AgentConfig, "args" | "env">>>;
}

export interface OrchestratorOptions {
  readonly agents?: Readonly<Record<string, AgentConfig>>;
  readonly approve?: ApproveMode;
  readonly rules?: readonly { readonly kind: ToolKind; readonly match?: string; readonly action: "allow" | "deny" }[];
  readonly limits?: {
    readonly [Name in keyof Limits]?: Name extends "maxDepth" | "maxJobsPerTree" | "maxChildren" ? number : Duration;
  };
  /** A config file to read under the options above, or true for the user's own. Default: none. */
  readonly config?: string | boolean;
  /** A folder to keep the journal in. Default: state is kept in memory. */
  readonly home?: string;
  /** Without it, whatever the rules and the mode leave open is denied. */
  readonly onApproval?: ApprovalGate;
}

export interface ConnectOptions {
  /** In place of `AGENTCTL_HOME`. */
  readonly home?: string;
  /** A config file for the trees that this connection starts, in place of the user's. */
  readonly config?: string;
  readonly onApproval?: ApprovalGate;
}

/** Supervises agents in this process, until `close()`. */
export async function createOrchestrator(options: OrchestratorOptions = {}): Promise<Orchestrator> {
  const { config, home, onApproval, ...settings } = options;
  // Loaded here, so that a program which only connects does not pay for the core.
  const { embed } = await import("./core/embedded.ts");
  const backend = await embed({
    home: home === undefined ? undefined : findHome({}, home),
    userConfig: config === true ? findHome(process.env, home).configFile : undefined,
    configFile: typeof config === "string" ? expandPath(config) : undefined,
    settings,
  });
  return orchestratorOver(backend, onApproval);
}

/** The same interface on the user's daemon, which is started if need be. Its work outlives this process. */
export async function connect({ home, config, onApproval }: ConnectOptions = {}): Promise<Orchestrator> {
  const configFile = config === undefined ? undefined : expandPath(config);
  return orchestratorOver(await reach({ home: findHome(process.env, home), configFile }), onApproval);
}
