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
