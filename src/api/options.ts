import type { ApproveMode, ToolKind } from "../../machines/domain/approval.ts";
import type { Limits } from "../../machines/domain/limits.ts";
import type { Adapter, AgentFunction } from "./adapter.ts";
import type { AgentConfig, McpServerConfig, ApprovalGate, Duration, QuestionGate } from "./orchestrator.ts";

/** A program, an adapter of your own with the same settings, or just a function. */
export type AgentEntry =
  | AgentConfig<McpServerConfig>
  | (Omit<AgentConfig<McpServerConfig>, "protocol" | "format" | "command" | "args"> & { readonly adapter: Adapter })
  | AgentFunction;

/** The time that every timeout runs on, in milliseconds. */
export interface Clock {
  now(): number;
  /** Returns a function that withdraws the timer. */
  after(millis: number, fire: () => void): () => void;
}

export interface OrchestratorOptions {
  readonly agents?: Readonly<Record<string, AgentEntry>>;
  readonly approve?: ApproveMode;
  /** At an agent's usage limit: `fail` (the default), `wait`, or the agent to hand over to. */
  readonly onLimit?: string;
  /** Commands that only read, such as `git diff`, count as reads. Default: true. */
  readonly readCommands?: boolean;
  /** Records what each turn changes in a git checkout, for `diff` and `undo`. Default: true, unless a `clock` is given. */
  readonly checkpoints?: boolean;
  /** For work in a worktree that names no check of its own. */
  readonly check?: string;
  /** The same for its reviewer. */
  readonly review?: string;
  /** For each worktree and clone: ignored files to copy, as in `.gitignore`, and commands to run in it first and last. */
  readonly worktree?: { readonly copy?: readonly string[]; readonly setup?: string; readonly teardown?: string };
  /** With `enabled`, every tree is confined. The lists add paths, hosts and variables to what a sandbox allows or hides. */
  readonly sandbox?: {
    readonly enabled?: boolean;
    readonly write?: readonly string[];
    readonly read?: readonly string[];
    readonly hide?: readonly string[];
    readonly hosts?: readonly string[];
    readonly env?: readonly string[];
  };
  readonly rules?: readonly { readonly kind: ToolKind; readonly match?: string; readonly action: "allow" | "deny" }[];
  readonly limits?: {
    readonly [Name in keyof Limits]?: Name extends "maxDepth" | "maxJobsPerTree" | "maxChildren" ? number : Duration;
  };
  /** By model, US dollars for a million tokens. They go before the built-in table. */
  readonly modelPrices?: Readonly<
    Record<
      string,
      { readonly input: number; readonly output: number; readonly cachedRead?: number; readonly cachedWrite?: number }
    >
  >;
  /** A config file to read under the options above, or true for the user's own. Default: none. */
  readonly config?: string | boolean;
  /** A folder to keep the journal in. Default: state is kept in memory. */
  readonly home?: string;
  /** Without it, whatever the rules and the mode leave open is denied. */
  readonly onApproval?: ApprovalGate;
  /** Without it, an agent that asks a question is told that nobody is there. */
  readonly onQuestion?: QuestionGate;
  /** A pino logger, or anything with these two of its methods. Default: nothing is logged. */
  readonly logger?: { info(details: object, message: string): void; error(details: object, message: string): void };
  /** For tests: see `agentctl/testing`. */
  readonly clock?: Clock;
}

export interface ConnectOptions {
  /** In place of `AGENTCTL_HOME`. */
  readonly home?: string;
  /** A config file for the trees that this connection starts, in place of the user's. */
  readonly config?: string;
  readonly onApproval?: ApprovalGate;
  readonly onQuestion?: QuestionGate;
}
