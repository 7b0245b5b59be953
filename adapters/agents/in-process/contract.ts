import type { Readable, Writable } from "node:stream";
import type { ApproveMode, ToolKind } from "../../../machines/domain/approval.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Update } from "../../../machines/domain/events.ts";
import type { McpServer, UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import type { Usage } from "../../../machines/domain/usage.ts";

/** A prompt, and the means to answer it. */
export interface TurnContext {
  readonly prompt: string;
  /** The prompt as it was given. */
  readonly content: readonly ContentBlock[];
  readonly cwd: string;
  readonly model: string | null;
  readonly effort: string | null;
  /** Fires on a cancel or a deadline. Return or throw soon after. */
  readonly signal: AbortSignal;
  readonly approve: ApproveMode;
  /** Streams a part of the reply. */
  readonly say: (text: string) => void;
  /** Streams a thought, tool call, plan or notice. */
  readonly emit: (update: Update) => void;
  /** Puts a request to the rules, the mode and the root's gate. Act only if it resolves with true. */
  readonly ask: (request: {
    readonly kind: ToolKind;
    readonly title: string;
    /** For `execute`: the shell command as it would run. Default: the title. */
    readonly command?: string;
    readonly paths?: readonly string[];
    readonly input?: unknown;
  }) => Promise<boolean>;
  /** What this turn has used so far. */
  readonly use: (usage: Partial<Usage>) => void;
}

/** What an adapter is given each time that a conversation needs an agent. */
export interface SessionContext {
  readonly cwd: string;
  /** The root caller's, with all that `agentctl` needs to delegate from inside the tree. */
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The delegation tools, unless at the depth limit, and the user's own servers. */
  readonly mcpServers: readonly McpServer[];
  /** The user's servers that are reached over HTTP or SSE. */
  readonly urlServers: readonly UrlMcpServer[];
  readonly systemPrompt: string | null;
  /** What an earlier session of this conversation last gave to `save`, or null. */
  readonly saved: unknown;
  /** Stores JSON, such as a vendor's session id. */
  readonly save: (state: unknown) => void;
  /** Starts a process in `cwd` with `env`. It and all that it starts end with the session, even if this program is killed. */
  readonly spawn: (
    command: string,
    args?: readonly string[],
  ) => { readonly stdin: Writable; readonly stdout: Readable; readonly exited: Promise<string> };
  /** Says that the session can serve no more. A running turn fails with `agent.exited`. */
  readonly died: (reason: string) => void;
}

/** The public `Adapter`, but for the type of `agents`, which lies in a layer above. */
export interface OwnAdapter {
  readonly resumes?: boolean;
  start(context: SessionContext): OwnSession | Promise<OwnSession>;
}

export interface OwnSession {
  prompt(turn: TurnContext & { readonly agents: unknown }): unknown;
  close?(): void | Promise<void>;
}
