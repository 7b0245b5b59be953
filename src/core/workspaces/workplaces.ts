import type { Source } from "../../../adapters/git/clone.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { ChangedFile } from "../../../machines/domain/work.ts";
import type { CommandControl, JobSite } from "./job-site.ts";

/** A directory that is made for one conversation. */
export type Checkout = Pick<ConversationRow["settings"], "worktree" | "clone" | "setUpTerms">;

export interface CheckoutOrder {
  /** Without one, a worktree is made from `cwd`. */
  readonly source: Source | undefined;
  readonly cwd: string;
  readonly agent: string;
  readonly env: Environment;
  readonly signal: AbortSignal;
  readonly notice: (text: string) => void;
}

export interface CommandRun {
  readonly succeeded: boolean;
  readonly exitCode: number | null;
  /** Such as `exited with code 1`. */
  readonly ending: string;
  /** The end of stdout and stderr together. */
  readonly output: string;
}

export interface Recorded {
  readonly files: readonly ChangedFile[];
  readonly leftOut: readonly string[];
}

/** What is done to a job's directory. The signal ends each, which then settles once no process of it is left. */
export interface Workplaces {
  makeCheckout(order: CheckoutOrder): Promise<Checkout>;
  /** Only for a checkout that no agent has worked in, which holds nothing but copies. */
  unmakeCheckout(checkout: Checkout, env: Environment): Promise<void>;
  setUp(job: JobSite, control: CommandControl): Promise<void>;
  check(job: JobSite, control: CommandControl): Promise<CommandRun>;
  openRecord(job: JobSite, signal: AbortSignal): Promise<void>;
  /** What the conversation has changed, for the agent that takes it over. */
  patchSoFar(conversation: ConversationRow, env: Environment, signal: AbortSignal | undefined): Promise<string>;
  /** Undefined if the job has opened none. */
  closeRecord(job: JobSite, signal: AbortSignal): Promise<Recorded | undefined>;
}
