import type { Readable } from "node:stream";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import type { ToolUpdate } from "../../../machines/domain/events.ts";
import type { UrlMcpServer } from "../../../machines/domain/mcp-server.ts";
import type { Outcome } from "../../../machines/domain/outcome.ts";
import type { Tokens } from "../../../machines/domain/usage.ts";
import type { Environment } from "../../process/which.ts";
import { describeRequest } from "../acp/permission.ts";
import type { Host, Launch, PermissionRequest, Turn } from "../adapter.ts";
import type { Signal } from "../signals.ts";
import type { Totals } from "../usage-meter.ts";

/** Where a format reports what it reads. */
export interface Sink {
  readonly launch: Launch;
  session(id: string): void;
  say(messageId: string, text: string, type?: "message" | "thought"): void;
  tool(update: Omit<ToolUpdate, "type">): void;
  signal(signal: Signal): void;
  /** What the turn has used, at its end. */
  tokens(tokens: Tokens): void;
  /** What the whole conversation has used so far. Its input has the cached tokens in it. */
  totals(totals: Totals): void;
  /** The turn's failure in the agent's words, with all that it has told of the cause. */
  failure(words: string): Outcome;
  /** The agent has given its result, though its process may stay. */
  finish(outcome: Outcome): void;
}

export type Invocation = Pick<Launch, "program" | "project" | "tools" | "mcpServers" | "urlServers" | "systemPrompt"> &
  Omit<Turn, "prompt"> & {
    readonly host: Pick<Host, "file">;
    /** The agent's own id for the conversation, from an earlier turn. */
    readonly resume: string | undefined;
  };

/** How to call one kind of one-shot CLI, and how to read it. */
export interface Format {
  /** What follows the configured arguments. A mode maps to the tightest flags that match it. */
  args(invocation: Invocation): string[];
  env?(invocation: Pick<Invocation, "approve" | "program" | "project">): Environment;
  /** The arguments pass on the system prompt. Otherwise it leads the first prompt. */
  readonly takesSystemPrompt?: boolean;
  readonly takesMcpServers?: boolean;
  readonly takesUrlServers?: Readonly<Partial<Record<UrlMcpServer["type"], boolean>>>;
  /** It has no result line: its exit code is its result. */
  readonly endsByExit?: boolean;
  /** Resolves at the end of the output, with any error. */
  read(stdout: Readable, sink: Sink): Promise<unknown>;
}

export function flag(name: string, value: string | null | undefined): string[] {
  // Joined, so that a value which begins with a dash cannot become a flag.
  return value == null ? [] : [`${name}=${value}`];
}

/** The names of the variables that hold the URL and the headers of the server at this index. */
export function variablesOf({ headers }: UrlMcpServer, index: number): Pick<UrlMcpServer, "url" | "headers"> {
  const names = Object.keys(headers).map((header, place) => [header, `AGENTCTL_MCP_${index}_HEADER_${place}`]);
  return { url: `AGENTCTL_MCP_${index}_URL`, headers: Object.fromEntries(names) };
}

/** The servers' variables and headers travel in the agent's environment, because its arguments are visible to every user. */
export function serverEnvironment({
  tools,
  mcpServers,
  urlServers,
}: Pick<Launch, "tools" | "mcpServers" | "urlServers">): Environment {
  const ofUrls = urlServers.flatMap((server, index) => {
    const { url, headers } = variablesOf(server, index);
    return [[url, server.url], ...Object.entries(headers).map(([header, name]) => [name, server.headers[header]])];
  });
  return Object.assign(Object.fromEntries(ofUrls), ...mcpServers.map(({ env }) => env), tools?.env) as Environment;
}

export function refusedCall(name: string, kind: ToolKind, rawInput: unknown): PermissionRequest {
  return describeRequest({ toolCallId: "", name, kind, rawInput });
}
