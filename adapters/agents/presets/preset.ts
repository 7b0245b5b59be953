import { z } from "zod";
import type { ToolKind } from "../../../machines/domain/approval.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Environment } from "../../process/which.ts";
import type { ClientTool } from "../acp/client-tools/contract.ts";
import type { ToolCall } from "../acp/messages.ts";
import type { Launch, Rights, Turn } from "../adapter.ts";
import type { FormatName } from "../cli/format.ts";
import type { Cause } from "../failures.ts";
import type { Signal } from "../signals.ts";
import type { SandboxNeeds } from "./needs.ts";
import type { RuleSources } from "./own-rules.ts";

/** What a request asks for beyond its command or its paths. */
export interface ExtraRights {
  /** In words. */
  readonly rights: readonly string[];
  /** For deny rules. */
  readonly kinds: readonly ToolKind[];
  /** The fields of the input that this explains. */
  readonly fields: readonly string[];
}

export interface EndedTurn {
  readonly launch: Launch;
  readonly sessionId: string;
  /** When its prompt was sent, by the wall clock. */
  readonly startedAt: number;
}

/** All that sets one vendor's agent apart from the protocol's text. */
export interface Quirks {
  /** How to sign in, as the end of a sentence. */
  readonly signIn?: string;
  /** The vendor's own program for a terminal, which shares the agent's sessions. A session's id follows these words. */
  readonly opensSession?: readonly [string, ...string[]];
  /** Follow the configured arguments. */
  readonly args?: (launch: Launch) => string[];
  /** Variables that win over the user's. */
  readonly env?: (launch: Launch) => Environment;
  /** The stdio MCP servers that it gets through `args` or `env`, and must not get again with its session. */
  readonly serversElsewhere?: "ours" | "all";
  /** For how many seconds it waits for a call of one of our tools. Without this, the time that is safe for any host. */
  readonly toolWait?: number;
  /** The parameters of an `authenticate` that stores nothing, if it is not signed in and there is a way. */
  readonly authenticate?: (launch: Launch, methodIds: readonly string[]) => object | undefined;
  /** What it does only through its client: `terminal/*` and `fs/*`. */
  readonly clientTools?: readonly ClientTool[];
  /** It refuses a session that has any, so it gets neither ours nor the user's. */
  readonly takesNoMcpServers?: boolean;
  /** `hookCommand` puts a call to the gate, and is there if `hook` says that it is needed. */
  readonly sessionMeta?: (launch: Launch, hookCommand?: string) => object;
  /** For settings under which it would not wait for its client's answer. `callIn` reads a hook's input, and may throw. */
  readonly hook?: {
    readonly isNeeded: (launch: Launch) => boolean;
    readonly callIn: (input: unknown) => ToolCall;
    /** With the hook, and started under such rights, it does some things unasked. */
    readonly freesUnder: (rights: Rights) => boolean;
  };
  /** The paths in a repository that can name programs for its start, if we have no way to keep it from loading them. */
  readonly startsFrom?: readonly string[];
  /** The files of a project's instructions, if it loads them only with the settings that an untrusted folder loses. */
  readonly instructionFiles?: readonly string[];
  /** The session mode in which the agent really asks. */
  readonly mode?: (turn: Pick<Turn, "approve" | "hasDenyRules">, launch: Pick<Launch, "sandbox">) => string;
  /** A sandbox of its own keeps it from committing, unless its session is given the folders of git. */
  readonly needsGitFolders?: boolean;
  readonly extraRights?: (title: string, input: unknown) => ExtraRights;
  /** A denial ends its turn, and with it whatever is added to that turn just then. */
  readonly denialEndsTurn?: boolean;
  /** For a property of its forms that takes the user's own words in place of a choice: the name of that choice. */
  readonly ownWordsFor?: (name: string, meta: unknown) => string | undefined;
  /** Where the user's own rules for it are. */
  readonly ruleSources?: RuleSources;
  /** What a user with deny rules should know, under `all`. */
  readonly gapInDenyRules?: string;
  /** A tool's own name, from a call's `_meta`. An MCP tool's reads `mcp__server__tool`. */
  readonly toolName?: (meta: unknown) => string | undefined;
  /** The fields of a tool call that it tells only in a way of its own. */
  readonly completeCall?: (call: ToolCall) => Partial<ToolCall>;
  /** Chunks that only look like its model's words. */
  readonly notAMessage?: RegExp;
  /** The error in a turn that the agent reports as a success. */
  readonly hiddenFailure?: (
    result: unknown,
    lastChunk: string,
    turn: EndedTurn,
  ) => string | undefined | Promise<string | undefined>;
  /** Why its model failed, from the `data` of an error. */
  readonly causeOf?: (data: unknown) => Cause | undefined;
  readonly resetTimeIn?: (words: string) => Date | undefined;
  /** Makes a reader of its notifications. */
  readonly signals?: (launch: Launch) => (method: string, params: unknown) => Signal[];
  /** It tells tokens and no cost, so only its model's price can make a budget hold. */
  readonly reportsNoCost?: boolean;
  /** A command whose call is open when a turn ends runs on, and the call is closed when the command ends. */
  readonly commandsOutliveTurns?: boolean;
  /** The tools that start a subagent. It asks before it uses one. */
  readonly subagentTools?: readonly string[];
  /** The tools that start a subagent which would never ask. They are denied under every mode. */
  readonly unaskingSubagentTools?: readonly string[];
  /** A variable and its value that mark a subagent's commands, if those survive its cancel. */
  readonly subagentMark?: (session: string) => readonly [string, string];
  /** It exits without waiting for the program that it has started, which saves its session's cost as it ends. */
  readonly exitsBeforeItsProgram?: boolean;
  /** Its token counts cover the whole session, not the turn. */
  readonly tokensAccumulate?: boolean;
}

export interface Preset {
  readonly protocol: "acp" | "scv" | "cli";
  readonly format?: FormatName;
  readonly command: string;
  /** Takes the same arguments, and is run where `command` is not installed. */
  readonly fallbackCommand?: string;
  readonly args?: readonly string[];
  readonly npmPackage?: string;
  /** A package that `npmPackage` needs and does not bring. */
  readonly npmPeer?: string;
  /** The version that the tests run for real. */
  readonly tested?: string;
  readonly asks?: boolean;
  readonly takes?: readonly ("model" | "effort")[];
  readonly quirks?: Quirks;
  readonly sandbox: SandboxNeeds;
}

/** In seconds. As long as any job can run, unless its limits have been raised. */
export const WHOLE_JOB = 24 * 3600;

/** For a preset that adds to the config which the user keeps in a variable. */
export function jsonVariable(env: Environment, name: string): Record<string, unknown> {
  try {
    return z.record(z.string(), z.unknown()).parse(JSON.parse(env[name] || "{}"));
  } catch {
    throw new AgentctlError("config.invalid", `${name} is not a JSON object. Correct it or unset it.`);
  }
}
