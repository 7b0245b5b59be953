import type { z } from "zod";
import type { AgentOption } from "../../machines/domain/turn-settings.ts";
import type { Adapter } from "./adapter.ts";
import type { Invocation } from "./cli/format-contract.ts";
import type { FormatName } from "./cli/format.ts";
import type { CredentialReader, RemoteJob, Transport } from "./transport.ts";

/** What is known of a kind of agent before it starts. `"first"` is for a conversation's first turn only. */
export interface Abilities extends Readonly<Record<AgentOption, boolean | "first">> {
  /** Only a running agent can say whether it takes the options above. */
  readonly optionsUnknown?: boolean;
  readonly mcpServers: boolean;
  /** The agent can pause for an answer. One that cannot is kept from whatever it would have to ask for. */
  readonly relaysApprovals: boolean;
  /** No approval mode can govern the agent, unless its entry says that it asks. */
  readonly actsUnasked?: boolean;
  /** The mode is passed on in a way that holds, with no preset needed. */
  readonly enforcesMode?: boolean;
  readonly maxPromptBytes?: number;
  /** The agent may take more than text and links. */
  readonly richContent?: boolean;
  /** Each turn starts blank. A report would only run the command again, to no purpose. */
  readonly forgetful?: boolean;
  /** The work runs on another machine and outlives us: on one host, or on whichever worker of a pool takes it. */
  readonly elsewhere?: "host" | "pool";
}

export interface Credential {
  readonly file?: string;
  readonly env?: string;
  readonly as?: string;
}

/** An agent's entry in the config, as far as a protocol with these keys knows it. */
export type Entry<Keys extends z.ZodRawShape> = Partial<z.output<z.ZodObject<Keys>>> & {
  readonly credential?: Credential;
};

export type Flaws = Iterable<[message: string, ...key: string[]]>;

interface Descriptor<Keys extends z.ZodRawShape> {
  /** The keys of an entry that this protocol takes, beside those that every agent has. */
  readonly keys: Keys;
  /** What is wrong with an entry whose keys are each right by themselves. */
  flaws?(entry: Entry<Keys>): Flaws;
  abilities(format: FormatName): Abilities;
  /** A package that the protocol needs and agentctl does not bring. */
  readonly needs?: { readonly install: () => string; isInstalled(): boolean; require(agent: string): void };
}

/** The agent runs on this machine. */
export interface LocalProtocol<Keys extends z.ZodRawShape = z.ZodRawShape> extends Descriptor<Keys> {
  readonly start: Adapter;
  /** Converts between what the adapter saves and the vendor's own id of a session. */
  readonly session?: {
    readonly idOf: (state: unknown) => string | undefined;
    readonly withId: (id: string) => unknown;
  };
  /** What a turn would add to the configured arguments, for a preview. */
  turnArgs?(format: FormatName, invocation: Invocation): string[];
}

/** The agent runs under another supervisor. */
export interface RemoteProtocol<Keys extends z.ZodRawShape = z.ZodRawShape> extends Descriptor<Keys> {
  /** Shown in place of a command. */
  address(entry: Entry<Keys>): string;
  /** Reads an entry's credentials and certificates, and throws if one is amiss. */
  access(name: string, entry: Entry<Keys>, read: CredentialReader): unknown;
  /** Settings to store with a new entry, which the other side is asked for. */
  pin?(name: string, entry: Entry<Keys>, read: CredentialReader): Promise<object>;
  transport(job: RemoteJob): Promise<Transport>;
}

/** All that agentctl knows of one protocol. */
export type Protocol = LocalProtocol | RemoteProtocol;

export const isRemote = (protocol: Protocol): protocol is RemoteProtocol => "transport" in protocol;
