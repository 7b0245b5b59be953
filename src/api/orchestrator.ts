import type { Approval, ApproveMode, Decision } from "../../machines/domain/approval.ts";
import type { Event } from "../../machines/domain/events.ts";
import type { AnyMcpServer } from "../../machines/domain/mcp-server.ts";
import type { Price } from "../../machines/domain/money.ts";
import type { Parting } from "../../machines/domain/parting.ts";
import type { Question, Reply } from "../../machines/domain/question.ts";
import type { Diagnostic } from "./diagnostic.ts";
import type { Plan } from "./plan-records.ts";
import type { Job, Snapshot, Trust, Verification } from "./records.ts";
import type { ResumeOptions, RunOptions, SendOptions, TurnOptions } from "./request-options.ts";
import type { PlainMethods } from "./requests.ts";
import type { AgentSettings, Duration } from "./settings.ts";

export type * from "./request-options.ts";
export type { Duration };

/** Decides one approval. The signal fires if it was answered elsewhere or withdrawn. A throw denies. */
export type ApprovalGate = (approval: Approval, signal: AbortSignal) => Decision | Promise<Decision>;

/**
 * Answers one question, or with null declines it, as a throw does. If the answer does not fit, it is called again with the
 * `problem`. After three such answers the question stays in the inbox.
 */
export type QuestionGate = (question: Question, signal: AbortSignal, problem?: string) => Reply | Promise<Reply>;

export interface AttachOptions {
  /** For the conversation's agent. They are held in memory and never stored. */
  readonly mcpServers?: readonly AnyMcpServer[];
  /** What becomes of its work when this caller detaches or dies. Default: `keep`. */
  readonly parting?: Parting;
}

export interface Attachment extends Snapshot {
  /** Resolves, with the error, if the hold could not be kept. */
  readonly lost: Promise<unknown>;
  /** Resolves once whatever this stops has stopped. */
  detach(parting?: Parting): Promise<void>;
}

export interface ReadOptions {
  /** Cuts replies to this many bytes. Default: they come whole. */
  readonly replyLimit?: number;
}

export interface WaitOptions extends ReadOptions {
  /** After this long, jobs are returned as they stand. */
  readonly timeout?: Duration;
  /** They are also returned as they stand if the host of a remote one is found to be away. */
  readonly orUnreachable?: boolean;
  /** Ends the wait, not the job. */
  readonly signal?: AbortSignal;
}

export interface PlanWaitOptions extends Pick<WaitOptions, "timeout" | "signal"> {
  readonly until?: "begun" | "ended";
}

export interface EventOptions {
  /** Only events with a greater `seq`, or only those still to come. */
  readonly after?: number | "now";
  /** Goes on until the job has settled, or the conversation has ended. Default: true. */
  readonly follow?: boolean;
  /** Default: all. */
  readonly types?: readonly Event["type"][];
  readonly signal?: AbortSignal;
}

/** A job as it was when it was acknowledged, and the means to follow it. */
export interface JobHandle extends Job {
  /** The prompt was added to this job, which was already running. */
  readonly steered: boolean;
  events(options?: EventOptions): AsyncIterable<Event>;
  wait(options?: WaitOptions): Promise<Job>;
  cancel(): Promise<Job[]>;
}

/** An entry of the config's `agents`. A preset's name extends the preset. */
export interface AgentConfig<Server extends McpServerConfig = McpProgramConfig> extends AgentSettings {
  /** A preset or another entry, whose settings this one adds to. */
  readonly extends?: string;
  /** A ceiling, which no request lifts. */
  readonly approve?: ApproveMode;
  readonly protocol?: "acp" | "scv" | "cli" | "remote" | "temporal";
  /** These six are for `temporal`. `agent` is its name at the workers. */
  readonly address?: string;
  readonly pool?: string;
  readonly agent?: string;
  readonly namespace?: string;
  /** `cert` and `key` are files. */
  readonly tls?: boolean | { readonly cert?: string; readonly key?: string; readonly serverName?: string };
  readonly heartbeatTimeout?: Duration;
  /** These five are for `remote`, and `cwd` and `ca` also for `temporal`. `cwd` is the other machine's, and `ca` is a file. */
  readonly url?: string;
  readonly remoteAgent?: string;
  readonly cwd?: string;
  readonly ca?: string;
  readonly publicKey?: string;
  /** In a file, or in a variable of the caller's. A local agent gets it in the variable `as`. */
  readonly credential?: { readonly file?: string; readonly env?: string; readonly as?: string };
  readonly price?: Price;
  readonly format?: "claude" | "codex" | "gemini" | "text";
  readonly command?: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly unsetEnv?: readonly string[];
  /** In a sandbox: its model's hosts, the paths of its own state, which it may write, and the variables of its sign-in. */
  readonly sandbox?: {
    readonly hosts?: readonly string[];
    readonly state?: readonly string[];
    readonly env?: readonly string[];
  };
  readonly asks?: boolean;
  /** For ACP: the method that it is told to `authenticate` with, before each session. */
  readonly authMethod?: string;
  /** For ACP: what it leaves to its client. */
  readonly clientTools?: readonly ("terminal" | "files")[];
  readonly takes?: readonly (keyof AgentSettings)[];
  readonly useFor?: string;
  readonly systemPrompt?: string;
  readonly mcpServers?: Readonly<Record<string, Server>>;
}

/** A program to start, or else a `url` to connect to. */
export interface McpServerConfig {
  readonly type?: "stdio" | "http" | "sse";
  readonly command?: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly envFile?: string;
  readonly cwd?: string;
  readonly url?: string;
  readonly headers?: Readonly<Record<string, string>>;
  readonly disabled?: boolean;
}

type McpProgramConfig = McpServerConfig & { readonly command: string };

/** None of this is open to a caller inside a tree. */
export interface Administration {
  /** Edits the config file, keeping its comments, and resolves with the entry. A `credential` gets a file of its own. */
  addAgent<Server extends McpServerConfig>(
    name: string,
    entry: AgentConfig<Server>,
    options?: { readonly credential?: string },
  ): Promise<AgentConfig<Server>>;
  removeAgent(name: string): Promise<void>;
  /** Holds a short conversation with the agent, which costs what it charges. `timeout` is for each turn. */
  testAgent(name: string, options?: Pick<TurnOptions, "timeout" | "signal" | "confirmCost">): AsyncIterable<Diagnostic>;
  /** Lets a project's `.agentctl.json` grant rights for as long as it stays as it is. */
  trust(change: "show" | "pin" | "revoke", options?: { readonly cwd?: string }): Promise<Trust>;
  /** Checks the user's config, daemon, journal and agents. */
  doctor(): AsyncIterable<Diagnostic>;
}

/** All that a front end may know. Any unique prefix serves as an id, and a handle stands for its latest job. Refusals throw an AgentctlError. */
export interface Orchestrator extends PlainMethods, Administration, AsyncDisposable {
  /** The caller is itself an agent inside a tree. It then sees only its own subtree, and answers no approvals. */
  readonly inside: boolean;
  /** Starts a conversation. When this resolves, its first job is stored. */
  run(options: RunOptions): Promise<JobHandle>;
  send(conversation: string, options: SendOptions): Promise<JobHandle>;
  /**
   * Has the agent go on with a job that did not complete, or with a conversation's latest. If that has been resumed
   * already or has not settled, this starts nothing, and returns the job that has the work.
   */
  resume(id: string, options?: ResumeOptions): Promise<JobHandle>;
  /** The job as it stands. Never waits. */
  result(job: string, options?: ReadOptions): Promise<Job>;
  /** Resolves when the job has settled, whatever its outcome. */
  wait(job: string, options?: WaitOptions): Promise<Job>;
  wait(jobs: readonly string[], options?: WaitOptions & { readonly any?: boolean }): Promise<Job[]>;
  /** Resolves when the plan has settled, or with `until: "begun"` once its check has passed on the base. */
  waitForPlan(id: string, options?: PlanWaitOptions): Promise<Plan>;
  /** The events of a job or conversation and of all below it, or with null those of every tree. A slow reader holds up nobody. */
  events(id: string | null, options?: EventOptions): AsyncIterable<Event>;
  /** The transcript of a job or conversation and of all below it, in parts. */
  export(id: string, format: "md" | "jsonl"): AsyncIterable<string>;
  /** Takes the sole right to prompt and change a conversation, as an editor does. The holder may attach again. */
  attach(conversation: string, options?: AttachOptions): Promise<Attachment>;
  /** Checks a receipt or its text, and with `key` also who signed it. */
  verify(receipt: unknown, options?: { readonly key?: string }): Promise<Verification>;
  /** In-process, this stops every agent. Connected, it only disconnects. */
  close(): Promise<void>;
}
