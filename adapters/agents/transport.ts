import type { Delivery } from "../../machines/domain/delivery.ts";
import type { Price } from "../../machines/domain/money.ts";
import type { Outcome } from "../../machines/domain/outcome.ts";
import { mapAgentOptions } from "../../machines/domain/turn-settings.ts";
import type { Workplace } from "../../machines/domain/workplace.ts";
import type { Work } from "../wire/remote-records.ts";
import type { Host, Turn } from "./adapter.ts";

/** Carries one job to another supervisor. A transport holds no retries: the remote turn's chart says when to try. */
export interface Transport<Access = unknown> {
  /** Sends the job unless the checkpoint says that it is there, and follows it to its end. Rejects if it is cut off. */
  attempt(attempt: Attempt<Access>): Promise<Outcome>;
}

export interface Attempt<Access = unknown> {
  /** From the config as it is now, so that a new token or address mends a job under way. */
  readonly access: Access;
  /** Fires when the attempt is over, for whatever reason. */
  readonly signal: AbortSignal;
  /** The job is to be stopped there, and must not be sent any more. */
  readonly cancelling: boolean;
  /** An earlier attempt may have delivered the job. */
  readonly mayHaveArrived: boolean;
}

/** What a turn on another supervisor takes with it. */
export interface RemoteJob {
  readonly agent: string;
  /** The same for each sending of one job. */
  readonly key: string;
  readonly depth: number;
  readonly turn: Turn;
  /** What `checkpoint` and `saveSession` were last given, or else empty. */
  readonly checkpoint: object;
  readonly session: object;
  readonly workplace: Workplace;
  readonly terms: {
    readonly maxDepth: number;
    readonly timeout: number;
    readonly budget: string | undefined;
    readonly schema: object | undefined;
    readonly confirmCost: Price | undefined;
    readonly check: string | false | undefined;
    readonly rounds: number | undefined;
    readonly protect: readonly string[] | undefined;
    readonly allowTestChanges: boolean | undefined;
    readonly review: string | false | undefined;
    readonly reviewRounds: number | undefined;
    /** A host that does not know this key refuses the job. */
    readonly sandbox: true | undefined;
  };
  /** The turn is its conversation's last. */
  readonly closes: boolean;
  readonly host: TransportHost;
}

/** The fields of a transport's checkpoint that callers are shown. The rest is the transport's own. */
export interface Checkpoint {
  /** The job on the other side, once that has acknowledged one. */
  readonly job?: { readonly id: string };
  readonly worker?: string;
  readonly patch?: { readonly base: string; readonly patch: string };
  /** The host's, checked against the pinned key. */
  readonly receipt?: unknown;
}

/** What the supervisor does for a transport. */
export interface TransportHost extends Pick<Host, "update" | "usage" | "ask" | "question" | "refused" | "saveSession"> {
  /** A reference and a cursor, stored with the job in the same commit as the updates before it. */
  checkpoint(state: Checkpoint): void;
  /** Await this before the job leaves. It resolves once all that was said so far is stored, or rejects if the job must stay. */
  sending(signal: AbortSignal): Promise<void>;
  delivery(delivery: Extract<Delivery, "unsent" | "accepted">): void;
  /** The other side has answered. */
  reached(): void;
  /** For a pool: what the job waits for. Its clocks run once it is `placed`. */
  waiting(reason: string): void;
  placed(): void;
  /** The reply as JSON, which the other supervisor has checked against the job's schema. */
  output(value: unknown): void;
  worked(work: Work): void;
}

/** Whatever is read through this is hidden from then on. */
export interface CredentialReader {
  /** The entry's own. */
  credential(): string | undefined;
  certificate(file: string | undefined): string | undefined;
  privateKey(file: string): string;
}

/** The turn as the other supervisor's `start` takes it. */
export function startParamsOf({ turn, terms, depth }: RemoteJob) {
  const options = mapAgentOptions((name) => turn[name] ?? undefined);
  return { ...terms, ...options, prompt: turn.prompt, approve: turn.approve, callerDepth: depth - 1 };
}
