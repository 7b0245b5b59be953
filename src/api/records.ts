import type { Answer, Approval, ApproveMode, ToolKind } from "../../machines/domain/approval.ts";
import type { ContentBlock } from "../../machines/domain/content.ts";
import type { Origin } from "../../machines/domain/events.ts";
import type { Failure } from "../../machines/domain/failure.ts";
import type { Money, Price } from "../../machines/domain/money.ts";
import type { JobStatus, Outcome } from "../../machines/domain/outcome.ts";
import type { RuleState, RuleStep } from "../../machines/domain/rule-state.ts";
import type { Usage } from "../../machines/domain/usage.ts";

/** One turn of a conversation. Times are ISO 8601. */
export interface Job {
  readonly id: string;
  readonly conversation: string;
  readonly agent: string;
  /** The job that delegated this one. */
  readonly parent: string | null;
  readonly depth: number;
  readonly turn: number;
  readonly origin: Origin;
  readonly status: JobStatus;
  readonly stopReason: string | null;
  /** It has ended, and so have its descendants and the reports that they caused. */
  readonly settled: boolean;
  /** How it all went, once it has settled: the outcome of its last report, or else of its own turn. `job` says which. */
  readonly outcome: (Outcome & { readonly job: string }) | null;
  readonly reply: string;
  /** `reply` is only the beginning: in a list, or under a `replyLimit`. */
  readonly truncated: boolean;
  /** The reply as JSON, if a schema was given and met. */
  readonly output?: unknown;
  readonly worktree: WorktreeInfo | null;
  /** The turns in which it was handed results that it had not collected. */
  readonly reports: readonly Job[];
  /** Approvals refused in this job and below it. */
  readonly denied: number;
  readonly usage: {
    readonly own: Usage;
    /** With everything below it. */
    readonly total: Usage;
    /** Jobs that ran and reported no cost, which `total` therefore lacks. */
    readonly unpriced: number;
  };
  /** For an agent with a price: the estimate that was agreed to, by whom, and what the price came to. */
  readonly cost?: {
    readonly price: Price;
    readonly confirmed: Money | null;
    readonly confirmedBy: "caller" | "gate" | "budget" | null;
    readonly charged: Money | null;
  };
  /** For an agent on another machine. */
  readonly remote?: {
    readonly url: string;
    /** Its id there. */
    readonly job: string | null;
    /** Why that cannot be reached just now. */
    readonly unreachable: string | null;
    /** In a pool, once one has taken it. */
    readonly worker?: string;
  };
  /** Null once it has settled. These lines are for people: they hold no tool's output, and mask what looks like a secret. */
  readonly now: {
    readonly activity: string | null;
    readonly waitingFor: string | null;
    /** Its last sign of life. */
    readonly since: string;
  } | null;
  readonly error?: Failure;
  readonly createdAt: string;
  readonly startedAt: string | null;
  readonly endedAt: string | null;
  /** When a caller asked to cancel it. It may take a moment to stop, and a turn that had completed stays so. */
  readonly cancelledAt: string | null;
}

/** A series of turns with one agent in one directory. */
export interface Conversation {
  readonly id: string;
  readonly agent: string;
  /** The conversation that started this one. */
  readonly parent: string | null;
  readonly title: string;
  readonly cwd: string;
  readonly model: string | null;
  readonly effort: string | null;
  readonly approve: ApproveMode;
  readonly state: "idle" | "busy" | "lost" | "closed";
  readonly pid: number | null;
  readonly worktree: WorktreeInfo | null;
  readonly turns: number;
  /** An editor holds it, and nobody else can prompt it. */
  readonly attached: boolean;
  /** It has a job that has not settled, or its agent has work of its own. */
  readonly working: boolean;
  /** Unsettled jobs that it has delegated, and those that its agent runs on its own. */
  readonly backgroundJobs: number;
  readonly createdAt: string;
  readonly updatedAt: string;
}

export interface AgentInfo {
  readonly name: string;
  readonly protocol: string;
  readonly format: string | null;
  readonly command: string;
  readonly args: readonly string[];
  readonly installed: boolean;
  /** Where its command was found. */
  readonly path: string | null;
  readonly preset: boolean;
  readonly configured: boolean;
  /** The version that its preset is tested with. */
  readonly tested: string | null;
  /** The command that installs it. */
  readonly install: string | null;
  /** An approval mode can govern it. */
  readonly asks: boolean;
  readonly takes: readonly ("model" | "effort")[];
  readonly model: string | null;
  readonly effort: string | null;
  readonly useFor: string | null;
  readonly price: Price | null;
}

/** A checkout of a conversation's own. */
export interface WorktreeInfo {
  readonly path: string;
  readonly branch: string;
}

/** What a conversation has changed in its clone of a repo. */
export interface Patch {
  /** The commit that it applies to. */
  readonly base: string;
  /** For `git apply`. Empty if nothing has changed. */
  readonly patch: string;
}

/** What a request would start. */
export interface Preview {
  readonly agent: string;
  readonly protocol: string;
  /** The agent works on another machine. */
  readonly remote: boolean;
  readonly conversation: string | null;
  /** Without what a launch adds for delegation and resuming. */
  readonly command: string;
  readonly args: readonly string[];
  readonly cwd: string;
  readonly worktree: boolean;
  readonly depth: number;
  readonly approve: ApproveMode;
  /** Under this mode the agent could change files. */
  readonly mayWrite: boolean;
  readonly model: string | null;
  readonly effort: string | null;
  readonly budget: string | null;
  /** For a price by tokens, the estimate is that of the prompt alone. */
  readonly cost: { readonly price: Price; readonly estimate: Money } | null;
  /** As they would be written in the config. */
  readonly limits: Readonly<Record<string, string | number>>;
  readonly notices: readonly string[];
}

export interface Listing {
  readonly jobs: readonly Job[];
  readonly conversations: readonly Conversation[];
}

export interface Page<Item> {
  readonly items: readonly Item[];
  /** For the next page. Null on the last. */
  readonly cursor: string | null;
}

/** A conversation at one instant. The events after `cursor` tell all that has happened since. */
export interface Snapshot {
  readonly conversation: Conversation;
  readonly cursor: number;
  /** Those in and under it that have not settled, without their replies. Each comes after the one above it. */
  readonly jobs: readonly Job[];
  /** Those that are pending. */
  readonly approvals: readonly Approval[];
}

/** A job in which a search has found its text. */
export interface Found extends Pick<Job, "conversation" | "agent" | "status" | "createdAt"> {
  readonly job: string;
  readonly in: "prompt" | "reply" | "tool" | "error";
  readonly excerpt: string;
}

/** What an agent's stored jobs have used themselves. */
export interface Spending {
  readonly agent: string;
  readonly jobs: number;
  /** Those that reported no cost. */
  readonly unpriced: number;
  readonly usage: Usage;
}

/** A rule that a person's answers in one project suggest. */
export interface LearnedRule {
  readonly id: string;
  readonly project: string;
  readonly kind: ToolKind;
  /** The command's first words, or the folder. */
  readonly name: string;
  readonly state: RuleState;
  /** What adopting it now would do, and to exactly which commands or files. */
  readonly action: Answer;
  readonly matches: readonly string[];
  readonly evidence: { readonly allowed: number; readonly denied: number; readonly conversations: number };
  /** Why it cannot be adopted now, or null if the evidence would do. */
  readonly lacking: string | null;
  /** The one in force, counting from 1. Zero is none. */
  readonly version: number;
  readonly versions: readonly { readonly action: Answer; readonly matches: readonly string[] }[];
  readonly file: string | null;
  readonly audit: readonly RuleStep[];
}

/** What a supervisor's journal says of an ended job, under its user's signature. */
export interface Receipt extends Pick<Job, "conversation" | "agent" | "createdAt"> {
  readonly format: string;
  readonly job: string;
  readonly prompt: readonly ContentBlock[];
  readonly outcome: Pick<Job, "status" | "stopReason"> & { readonly error: Failure | null };
  /** Its own. */
  readonly usage: Usage;
  readonly cost: NonNullable<Job["cost"]> | null;
  readonly endedAt: string;
  readonly approvals: readonly (Pick<Approval, "id" | "kind" | "summary" | "answer" | "answeredBy"> & {
    readonly at: string;
  })[];
  /** Of its own events, each as a line of canonical JSON. */
  readonly transcript: { readonly events: number; readonly sha256: string };
  readonly children: readonly Receipt[];
  /** For a remote job, that of its host. */
  readonly host: Receipt | null;
  readonly signer: string;
  readonly signature: string;
}

export interface Verification {
  readonly valid: boolean;
  /** Null unless it is valid. */
  readonly job: string | null;
  readonly signer: string | null;
  readonly problem: string | null;
}

/** What the holder of a token for the HTTP API may use. */
export interface TokenInfo {
  readonly name: string;
  readonly agents: readonly string[];
  readonly directories: readonly string[];
  readonly createdAt: string;
}

/** A project's `.agentctl.json`. */
export interface Trust {
  readonly file: string;
  readonly sha256: string;
  readonly trusted: boolean;
  /** Its keys, and its whole text. */
  readonly adds: readonly string[];
  readonly text: string;
}

export interface PluginInfo {
  readonly name: string;
  /** The config that names it. */
  readonly from: string;
  readonly state: "loaded" | "untrusted" | "failed";
  readonly reason: string | null;
  readonly agents: readonly string[];
}

export interface Plugins {
  readonly plugins: readonly PluginInfo[];
  /** Why the list is empty, if it is. */
  readonly reason: string | null;
}

/** What `remove` or `gc` deleted. */
export interface Removed {
  readonly conversations: readonly string[];
  readonly jobs: number;
  /** Worktrees that stay, because they hold uncommitted work. */
  readonly kept: readonly string[];
}

/** The job that has the last word on how things went. */
export function finalTurn(job: Job): Job {
  return job.reports.at(-1) ?? job;
}
