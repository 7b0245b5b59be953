import type { Edit } from "../../../adapters/git/changes.ts";
import type { Source } from "../../../adapters/git/clone.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { WorkspaceRow, WorkspaceSettings } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { SandboxPolicy } from "../../../machines/domain/sandbox.ts";
import type { Applied, ChangedFile } from "../../../machines/domain/work.ts";
import type { Step } from "../runtime/step.ts";
import type { CommandControl, JobSite } from "./job-site.ts";
import type { NamedPaths } from "./named-paths.ts";

export interface WorkspaceOrder {
  /** Without one, a worktree is made from `cwd`. */
  readonly source: Source | undefined;
  readonly cwd: string;
  readonly base: string | undefined;
  /** For its branch. */
  readonly name: string | undefined;
  readonly settings: WorkspaceSettings;
  readonly isConfined: boolean;
  readonly env: Environment;
  readonly signal: AbortSignal;
  readonly notice: (text: string) => void;
}

/** Its row must be stored before it is filled, so that a crash leaves nothing that nobody knows of. */
export interface NewWorkspace {
  readonly row: WorkspaceRow;
  fill(): Promise<void>;
  /** Commits the user's uncommitted work, but for what the sandbox hides. */
  commitBase(sandbox: SandboxPolicy | undefined): Promise<void>;
}

export interface ApplyOrder extends NamedPaths {
  readonly env: Environment;
  readonly signal?: AbortSignal;
  readonly markers?: boolean;
  readonly conflicts?: "mine" | "theirs";
  readonly revert?: boolean;
  readonly force?: boolean;
  readonly version?: string;
  /** Each of these two throws to refuse. */
  readonly approve: (top: string, edits: readonly Edit[]) => Promise<void>;
  readonly refuseWhileAtWork: (top: string) => void;
  /** Runs in the step that makes the apply final. */
  readonly onMade?: (step: Step, applied: Applied) => void;
}

export interface DiscardOrder {
  readonly env: Environment;
  /** Is awaited once all is on record, and before the files go. */
  readonly onDiscarded: () => Promise<void>;
}

export type Discarded = Pick<Applied, "files" | "notes"> & { readonly keptBranch?: boolean };

export interface Updated extends Pick<Applied, "conversation" | "files" | "notes"> {
  readonly branch: string;
  readonly commit: string;
  readonly conflicts: readonly { readonly path: string; readonly why: string; readonly marked: boolean }[];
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
  plan(order: WorkspaceOrder): Promise<NewWorkspace>;
  /** Only for a workspace that no agent has worked in, which holds nothing but copies. */
  unmake(workspace: WorkspaceRow, env: Environment): Promise<void>;
  /** Gives one that an earlier release has made a repository of its own. */
  migrate(workspace: WorkspaceRow, env: Environment): Promise<void>;
  apply(workspace: WorkspaceRow, order: ApplyOrder): Promise<Applied>;
  discard(workspace: WorkspaceRow, order: DiscardOrder): Promise<Discarded>;
  /** Finishes or takes back what the last supervisor was writing to a checkout. */
  recoverWrites(): Promise<void>;
  setUp(job: JobSite, control: CommandControl): Promise<void>;
  check(job: JobSite, control: CommandControl): Promise<CommandRun>;
  openRecord(job: JobSite, signal: AbortSignal): Promise<void>;
  /** What the conversation has changed, for the agent that takes it over. */
  patchSoFar(conversation: ConversationRow, env: Environment, signal: AbortSignal | undefined): Promise<string>;
  /** Undefined if the job has opened none. */
  closeRecord(job: JobSite, signal: AbortSignal): Promise<Recorded | undefined>;
}
