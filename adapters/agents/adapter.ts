import type { AgentRule, ApprovalKind } from "../../machines/domain/approval.ts";
import type { ContentBlock, Offer } from "../../machines/domain/content.ts";
import type { Update } from "../../machines/domain/events.ts";
import type { Failure } from "../../machines/domain/failure.ts";
import type { McpServer, UrlMcpServer } from "../../machines/domain/mcp-server.ts";
import type { Outcome } from "../../machines/domain/outcome.ts";
import type { OwnActivity, OwnTask } from "../../machines/domain/own-work.ts";
import type { Form, Question } from "../../machines/domain/question.ts";
import type { TurnSettings } from "../../machines/domain/turn-settings.ts";
import type { ContextWindow, Tokens, Usage } from "../../machines/domain/usage.ts";
import type { Program, SupervisedProcess } from "../process/supervised.ts";
import type { FormatName } from "./cli/format.ts";
import type { Quirks } from "./presets/preset.ts";

/** Speaks one protocol. An adapter holds no timers and no policy: the child's chart says when to start, cancel and stop. */
export type Adapter = (launch: Launch) => Child;

/** The settings are those of the turn that the child is started for. Each turn brings its own. */
export interface Launch extends TurnSettings {
  readonly agent: string;
  readonly program: Program;
  readonly quirks: Quirks;
  readonly format: FormatName;
  /** The agent's entry in the config, for the keys that only its protocol knows. */
  readonly entry: object;
  readonly depth: number;
  readonly systemPrompt: string | null;
  /** The user's, from the agent's config or an editor. */
  readonly mcpServers: readonly McpServer[];
  readonly urlServers: readonly UrlMcpServer[];
  /** The path of our program that runs commands and touches files for an agent which leaves that to its client. */
  readonly runner: () => string;
  /** What `saveSession` was last given, if an earlier child served this conversation. */
  readonly session: unknown;
  readonly hasDenyRules: boolean;
  /** Those of its own settings, and of the agents above it. */
  readonly rules: readonly AgentRule[];
  /** The user's directory, for which `program.cwd` may be a worktree. */
  readonly project: string;
  /** What a commit writes to, if the agent works in a checkout that we have made. */
  readonly gitFolders: readonly string[];
  /** The policy that its processes are confined by. */
  readonly sandbox?: { readonly nests: boolean };
  /** The MCP server through which the agent delegates. Null at the depth limit. */
  readonly tools: ToolServer | null;
  readonly host: Host;
}

export type Rights = Pick<Launch, "approve" | "hasDenyRules" | "rules">;

export interface ToolServer extends McpServer {
  readonly toolNames: readonly string[];
}

/** What the supervisor does for an adapter. Output counts toward the latest turn, even after that has ended. */
export interface Host {
  /** The process is marked, journalled and watched, so that it cannot be orphaned. */
  spawn(program: Program): SupervisedProcess;
  /** Kills the process and all that it started. Safe to repeat. */
  reap(child: SupervisedProcess): Promise<void>;
  /** Writes a private file for the agent to read, and returns its path. One name always has the same content. */
  file(name: string, content: string): string;
  /** Call before the first prompt goes out, and whenever the state changes. */
  saveSession(state: unknown): void;
  update(update: Update): void;
  /** The latest turn's own use so far. Fields left out keep their values. */
  usage(usage: Partial<Usage>, details?: UsageDetails): void;
  /** Call whenever the agent says what it offers. */
  offer(offer: Offer): void;
  /** The signal withdraws the request. A person's reason reaches the model by itself, unless the request is from `elsewhere`. */
  ask(
    request: PermissionRequest,
    signal?: AbortSignal,
    hearReason?: (reason: string) => void,
  ): Promise<"allow" | "deny" | "withdrawn">;
  /** Puts a form to the user. */
  question(form: Form, signal: AbortSignal): Promise<Pick<Question, "state" | "answer" | "answeredBy">>;
  /** Records a request that was denied without a question, and why. */
  refused(request: PermissionRequest, by: string): void;
  /** The turn has its result, and waits only for a process to exit. If that takes too long, `dismiss` is called. */
  answered(): void;
  /** Call whenever it changes, and before the output of a turn that the agent takes by itself. */
  ownWork(work: OwnWork): void;
  /** Why the latest turn may start no subagent just now, if it may not. */
  limitOnSubagents(): Failure | undefined;
  /** Makes the subagent a job under the latest turn. Rejects if a limit leaves no room, and the adapter must then cancel it. */
  subagent(subagent: Subagent): Promise<void>;
  /** Monotonic milliseconds, which leave out any pause of the supervisor. */
  elapsed(): number;
  /** For an agent in this process: the Orchestrator, as a caller inside its tree has it. */
  orchestrator(): unknown;
  /** Credentials are hidden, and then long texts are cut. */
  log(message: string, details?: object): void;
}

export interface UsageDetails {
  readonly context?: ContextWindow;
  /** By model, the turn's tokens that `cost` lacks. A count is negative where `cost` covers a subagent's tokens. */
  readonly unpriced?: ReadonlyMap<string, Tokens>;
  /** The turn is known not to be over, so a budget that this passes stops it at once. */
  readonly turnGoesOn?: boolean;
}

export interface OwnWork {
  readonly tasks: readonly OwnTask[];
  readonly activity: OwnActivity;
  /** The tasks that are missing since the last call were cut short. */
  readonly cutShort?: boolean;
}

/** One run of an agent that another has started inside its own process. */
export interface Subagent {
  readonly title: string;
  readonly prompt: string;
  /** Never rejects. */
  readonly ended: Promise<Outcome>;
  /** From now on its output, also what came before, goes to this host. */
  attach(host: Host): void;
  quietFor(): number;
  /** Safe to repeat, and after the end. */
  cancel(): void;
}

export interface PermissionRequest {
  readonly kind: ApprovalKind;
  /** What the call does besides. Deny rules for these kinds match it too. */
  readonly alsoKinds?: readonly ApprovalKind[];
  readonly tool?: string;
  readonly risk?: string;
  readonly toolCallId?: string;
  readonly title: string;
  /** The shell command, as it would run. */
  readonly command: string | null;
  readonly paths: readonly string[];
  /** What else a yes would grant, and each part of the input that is not understood. Only `all` or a person allows these. */
  readonly besides?: readonly string[];
  readonly input: unknown;
  readonly content: readonly unknown[];
  /** A sandbox asks whether to connect to this `name:port`. Only a person or a grant allows that. */
  readonly host?: string;
  /** A directory of another machine, where our rules and directories say nothing about what is harmless. */
  readonly elsewhere?: string;
}

export interface Turn extends TurnSettings {
  /** Deny rules hold only for what the agent asks about, so it should ask even under `all`. */
  readonly hasDenyRules?: boolean;
  readonly prompt: readonly ContentBlock[];
}

/** Promises reject with an AgentctlError. */
export interface Child {
  readonly pid: number | null;
  /** Resolves when the child can serve no more, with what to tell a job that it was serving. */
  readonly died: Promise<Failure>;
  open(): Promise<{ readonly canResume: boolean }>;
  /** Why `open` has not finished, if the adapter can tell. */
  diagnose(): Failure | undefined;
  /** It was started with more freedom than these rights give, so their turn needs a new child. */
  isTooFreeFor?(rights: Rights): boolean;
  /** Rejects only if the child died. Any other failure is an outcome. */
  prompt(turn: Turn): Promise<Outcome>;
  /** As `prompt`, for the turn that the agent has begun by itself. */
  followOwnTurn?(): Promise<Outcome>;
  /** Adds to the running turn. False means that the agent has certainly not taken the prompt. */
  steer(prompt: readonly ContentBlock[]): Promise<boolean>;
  /** For how long the running turn has shown no sign of life. Zero while a tool is at work. */
  quietFor(): number;
  cancel(): void;
  dismiss?(): void;
  /** The stop ladder, from gentle to certain. */
  hangUp(): Promise<void>;
  terminate(): Promise<void>;
  kill(): Promise<void>;
}

/** For an agent that has no place for a system prompt. */
export function withSystemPrompt({ systemPrompt }: Launch, prompt: readonly ContentBlock[]): readonly ContentBlock[] {
  return systemPrompt === null ? prompt : [{ type: "text", text: `${systemPrompt}\n` }, ...prompt];
}
