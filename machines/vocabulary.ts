import type { Failure } from "./failure.ts";
import type { Money } from "./money.ts";

/** From tightest to loosest. */
export const APPROVE_MODES = ["none", "reads", "ask", "all"] as const;
export type ApproveMode = (typeof APPROVE_MODES)[number];

export function tighter(a: ApproveMode, b: ApproveMode): ApproveMode {
  return APPROVE_MODES.indexOf(a) <= APPROVE_MODES.indexOf(b) ? a : b;
}

export const TOOL_KINDS = [
  "read",
  "edit",
  "delete",
  "move",
  "search",
  "execute",
  "think",
  "fetch",
  "switch_mode",
  "other",
] as const;
export type ToolKind = (typeof TOOL_KINDS)[number];

/** A tool's kind, or `launch` for the start of an agent that has a price or cannot enforce the approval mode. */
export type ApprovalKind = ToolKind | "launch";
export type Answer = "allow" | "deny";

export type EndStatus = "completed" | "failed" | "declined" | "timeout" | "cancelled" | "interrupted";
export type JobStatus = "queued" | "running" | "awaiting_approval" | EndStatus;

export interface Outcome {
  readonly status: EndStatus;
  /** The agent's own word for why its turn ended. */
  readonly stopReason?: string;
  readonly error?: Failure;
}

export function failed(error: Failure): Outcome {
  return { status: "failed", error };
}

export function cancelled(message: string): Outcome {
  return { status: "cancelled", error: { code: "operation.cancelled", message } };
}

/** An ACP content block. */
export interface ContentBlock {
  readonly type: string;
  readonly text?: string;
  readonly [field: string]: unknown;
}

export function textOf(blocks: readonly ContentBlock[]): string {
  return blocks
    .map((block) => block.text ?? (typeof block.uri === "string" ? block.uri : `[${block.type}]`))
    .join("\n");
}

/** Null is unknown, which is not zero. */
export interface Usage {
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  /** One amount per currency. */
  readonly cost: readonly Money[] | null;
}

export interface ToolUpdate {
  readonly type: "tool";
  readonly toolCallId: string;
  readonly title: string;
  readonly kind: ToolKind;
  readonly status: "pending" | "in_progress" | "completed" | "failed";
  /** ACP's `content`, `locations`, `rawInput` and `rawOutput`, each present when this update changed it. */
  readonly content?: readonly unknown[];
  readonly locations?: readonly unknown[];
  readonly rawInput?: unknown;
  readonly rawOutput?: unknown;
}

export interface TextUpdate {
  readonly type: "message" | "thought";
  readonly messageId: string;
  readonly text: string;
  /** The block itself, if it is more than plain text. */
  readonly content?: ContentBlock;
}

/** A stdio MCP server for an agent to start. */
export interface McpServer {
  readonly name: string;
  readonly command: string;
  readonly args: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

/** What an agent has said of itself. */
export interface Offer {
  readonly models: readonly { readonly value: string; readonly name: string }[];
  /** The one that it uses unless told otherwise. */
  readonly model: string | null;
  /** Its slash commands. */
  readonly commands: readonly {
    readonly name: string;
    readonly description: string;
    readonly input?: { readonly hint: string } | null;
  }[];
  /** The types of content block that it takes. Null until it has said. */
  readonly content: readonly string[] | null;
}

export const PLAIN_CONTENT: readonly string[] = ["text", "resource_link"];

export function contentRefusal(
  agent: string,
  prompt: readonly ContentBlock[],
  taken: readonly string[],
): Failure | undefined {
  const type = prompt.find((block) => !taken.includes(block.type))?.type;
  const what = type === "resource" ? "embedded files" : `content of the type "${type}"`;
  return type === undefined
    ? undefined
    : { code: "usage.invalid", message: `${agent} takes no ${what}. Put it in a file, and name that in the prompt.` };
}

/** When its holder detaches, a conversation's work goes on, is cancelled, or is closed along with it. */
export type Parting = "keep" | "cancel" | "close";

/** For how long an attachment outlasts the last word from its holder, in milliseconds. */
export const LEASE = 15_000;

/** What an agent streams during a turn. */
export type Update =
  | TextUpdate
  | ToolUpdate
  | { readonly type: "plan"; readonly entries: readonly { readonly content: string; readonly status: string }[] }
  | { readonly type: "notice"; readonly text: string };

export interface Approval {
  readonly id: string;
  readonly job: string;
  readonly conversation: string;
  readonly depth: number;
  readonly kind: ApprovalKind;
  /** Who asks and for what: `[codex-2 depth 2] rm -rf build`. */
  readonly summary: string;
  /** The tool's own name, and SCV's word for its risk, where the agent gives them. */
  readonly tool?: string;
  readonly risk?: string;
  /** That of the `tool` events which it concerns. */
  readonly toolCallId?: string;
  /** The shell command as it would run, and the paths that the request names. */
  readonly command: string | null;
  readonly paths: readonly string[];
  readonly input: unknown;
  /** The tool call's ACP content, such as the diff of an edit. */
  readonly content: readonly unknown[];
  readonly cwd: string;
  readonly createdAt: string;
  /** Null while it is pending. */
  readonly answer: Answer | "withdrawn" | null;
  /** Who or what answered: `terminal`, `inbox`, `callback`, `unattended`, `timeout`, `mode ask`, `rule npm test`… */
  readonly answeredBy: string | null;
}

export type EventBody =
  | Update
  | {
      readonly type: "job_started";
      readonly agent: string;
      readonly origin: Origin;
      readonly parent: string | null;
      readonly cwd: string;
      readonly prompt: readonly ContentBlock[];
      /** In a report: the jobs whose results it hands over. */
      readonly results?: readonly string[];
    }
  | { readonly type: "approval_requested" | "approval_resolved"; readonly approval: Approval }
  | { readonly type: "usage"; readonly usage: Usage; readonly context?: ContextWindow }
  /** `background` has the jobs that its conversation has delegated and not yet collected, if there are any. */
  | ({ readonly type: "job_ended"; readonly background?: readonly string[] } & Outcome);

/** In tokens. */
export interface ContextWindow {
  readonly used: number;
  readonly size: number;
}

/** Who started a job: a caller outside any tree, an agent inside one, or agentctl to hand over results. */
export type Origin = "user" | "agent" | "report";

export type Event = EventBody & {
  readonly seq: number;
  readonly at: string;
  readonly job: string;
  readonly conversation: string;
  readonly depth: number;
};

export type RuleState = "observing" | "ready" | "adopted" | "rejected" | "rolled_back";

/** A line of a learned rule's audit trail, with the state and the version that it left in force. */
export interface RuleStep {
  readonly at: string;
  readonly step: "scan" | "adopt" | "reject" | "reopen" | "rollback";
  readonly state: RuleState;
  readonly version: number;
  readonly detail: string | null;
}

/** Durations are in milliseconds. */
export interface Limits {
  readonly maxDepth: number;
  readonly maxJobsPerTree: number;
  readonly maxChildren: number;
  readonly timeout: number;
  readonly maxTimeout: number;
  readonly startTimeout: number;
  readonly stallTimeout: number;
  readonly approvalTimeout: number;
  readonly stopGrace: number;
  readonly idleTimeout: number;
  readonly conversationTimeout: number;
}

const MIB = 1024 * 1024;
export const MAX_BYTES = { prompt: 8 * MIB, line: 64 * MIB, config: MIB } as const;
