/** From tightest to loosest. */
export const APPROVE_MODES = ["none", "reads", "ask", "edits", "all"] as const;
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

/**
 * A tool's kind; `launch` for the start of an agent that has a price or cannot enforce the approval mode; or `tests` for
 * changed tests without which a check does not pass.
 */
export const APPROVAL_KINDS = [...TOOL_KINDS, "launch", "tests"] as const;
export type ApprovalKind = (typeof APPROVAL_KINDS)[number];
export type Answer = "allow" | "deny";

/** An answer, with what a person can add to it. */
export type Decision =
  | Answer
  /** `always` also allows what the approval's own `always` spells out. */
  | { readonly answer: "allow"; readonly always?: boolean }
  /** The agent's model is told the reason. */
  | { readonly answer: "deny"; readonly reason?: string };

/** Commands that begin with these words, or are just these; the files directly in one folder of the tree's directory; or a `name:port`. */
export type GrantScope =
  | { readonly words: readonly string[]; readonly exact?: true }
  | { readonly kind: ApprovalKind; readonly folder: string }
  | { readonly host: string };

/** A person's "always". It holds for a root conversation and all below it, but for jobs under a tighter mode than this. */
export interface TaskGrant {
  readonly scope: GrantScope;
  readonly mode: ApproveMode;
}

/** Where in its file a diff of a pending approval lies. It is the diff's `place`. */
export interface DiffPlace {
  /** The line on which `before` begins. */
  readonly line: number;
  /** The file's text on either side of the diff's `oldText`. */
  readonly before: string;
  readonly after: string;
  /** How often that text is in the file, if more than once. */
  readonly occurrences?: number;
  /** For a diff with no `oldText`: the length of the file that it would overwrite. */
  readonly replacesLines?: number;
}

/** A request that was denied, or a question that nobody answered. */
export interface Denial {
  readonly summary: string;
  /** As `answeredBy`. */
  readonly by: string;
  readonly reason?: string;
}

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
  /** What else a yes would grant, and each part of the input that is not understood. The summary has them too. */
  readonly besides?: readonly string[];
  /** The `name:port` that a sandbox does not list. */
  readonly host?: string;
  readonly input: unknown;
  /** The tool call's ACP content, such as the diff of an edit. */
  readonly content: readonly unknown[];
  readonly cwd: string;
  readonly createdAt: string;
  /** For one that goes to the gate: when it is denied if nobody answers. */
  readonly expiresAt?: string;
  /** What an answer of "always" would allow, in words. Missing if that is not on offer. */
  readonly always?: string;
  /** The answer was "always". */
  readonly granted?: boolean;
  readonly reason?: string;
  /** Null while it is pending. */
  readonly answer: Answer | "withdrawn" | null;
  /** Who or what answered: `terminal`, `inbox`, `callback`, `unattended`, `timeout`, `mode ask`, `rule npm test`… */
  readonly answeredBy: string | null;
}

export const PATH_KINDS: readonly string[] = ["read", "edit", "delete", "move", "search"];

/** What the user's settings for one agent deny, or want asked. It holds for that agent, and for all that it delegates to. */
export interface AgentRule {
  readonly agent: string;
  /** As the user has written it. */
  readonly name: string;
  readonly action: "deny" | "ask";
  readonly kind: ToolKind;
  /** A glob, for a kind that has paths. */
  readonly match?: string;
  /** For the words of one command, the URL of a fetch, or the name of any other tool. */
  readonly regex?: string;
}
