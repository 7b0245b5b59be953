import type { DestinationQuery } from "../../../adapters/forges/destination.ts";
import type { Publication } from "../../../adapters/forges/publish.ts";
import type { Change, Edit } from "../../../adapters/git/changes.ts";
import type { Source } from "../../../adapters/git/clone.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { WorkspaceRow, WorkspaceSettings } from "../../../adapters/journal/workspaces.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { SandboxPolicy } from "../../../machines/domain/sandbox.ts";
import type { AgreedTests, CheckRun } from "../../../machines/domain/verdict.ts";
import type { Applied, ChangedFile } from "../../../machines/domain/work.ts";
import type { Results } from "../../api/requests.ts";
import type { Step } from "../runtime/step.ts";
import type { Copy } from "./copies/copy.ts";
import type { CommandControl, JobSite } from "./job-site.ts";
import type { BranchQuery, Landing, LandingOrder, PlanBranch } from "./landing/contract.ts";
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
  /** What git ignores in the checkout that it has been filled from. */
  readonly ignoredInOrigin?: readonly string[];
  /** Commits the user's uncommitted work, but for what the sandbox hides. */
  commitBase(sandbox: SandboxPolicy | undefined): Promise<void>;
}

export interface ApplyOrder extends NamedPaths {
  readonly env: Environment;
  readonly signal?: AbortSignal;
  /** Ends the apply only while it is being checked. */
  readonly stopsCheck?: AbortSignal;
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
  /** After a later turn in a workspace: all that has changed there. */
  readonly allFiles?: readonly ChangedFile[];
  readonly leftOut: readonly string[];
  readonly snapshot: string;
}

/** A piece of work as trees, which its `copy` can be given. */
export interface Files {
  readonly copy: Copy;
  readonly checkedIn: "copy" | "here";
  /** Of the agent's directory, with all that is no part of the work. */
  readonly snapshot: string;
  readonly before: string;
  readonly after: string;
  readonly changes: readonly Change[];
}

export interface JudgedWork extends Files {
  readonly changedTests: AgreedTests;
  /** The work with the protected files as they were, if it has changed any that nobody has agreed to. */
  readonly withOldTests?: string;
  /** In place of that, if it has only added tests. */
  readonly withoutNewTests?: string;
  /** The first few of the changed tests, or else of all changed files, as the diffs of an approval. */
  readonly showChanges: () => Promise<unknown[]>;
}

/** What the turns before a job leave to its verdict. */
export interface Earlier {
  /** Outside a workspace: those whose changes no verdict has accepted, oldest first. */
  readonly turns: readonly { readonly id: string; readonly conversation: ConversationRow }[];
  readonly agreed: AgreedTests;
}

export interface CheckOrder {
  readonly files: Files;
  readonly tree: string;
  /** A failure that is known may have been a flaky one. */
  readonly repeatsFailure: boolean;
}

/** `snapshot` and `version` are those of the work. There are no `files` if there is nothing to check. */
export interface Merged {
  readonly snapshot: string | undefined;
  readonly version: string;
  readonly files?: Files;
  /** The apply writes conflict markers, and `files` are those of the work alone. */
  readonly hasMarkers?: boolean;
}

/** A workspace, or the user's own changes in a checkout. */
export type ReviewTarget = WorkspaceRow | { readonly top: string; readonly base: string | undefined };

export interface ReviewOrder {
  readonly files: Files;
  readonly cwd: string;
  readonly sandbox: SandboxPolicy | undefined;
}

export interface ReviewCopy {
  readonly copy: Copy;
  readonly cwd: string;
  readonly files: readonly ChangedFile[];
  readonly patchFile: string;
  /** Undefined if it is too long for a prompt. */
  readonly patch: string | undefined;
}

export interface PushOrder {
  readonly top: string;
  readonly branch: string;
  readonly remote: string;
  /** The commit that the remote is known to have. */
  readonly pushed: string | undefined;
}

/** How a plan's branch gets to a pool, and the work back. */
export interface PoolExchange {
  urlOf(top: string, remote: string, caller: GitCaller): Promise<string>;
  /** Resolves with the tip, if the branch exists. */
  pushTip(order: PushOrder, caller: GitCaller): Promise<string | undefined>;
  hasCommit(top: string, branch: string, commit: string, caller: GitCaller): Promise<boolean>;
  /** Does nothing the second time. */
  takePatch(workspace: WorkspaceRow, patch: string, caller: GitCaller): Promise<void>;
}

/** What is done to a job's directory. The signal ends each, which then settles once no process of it is left. */
export interface Workplaces {
  readonly pool: PoolExchange;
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
  /** Undefined if nothing is on record of it. */
  readWork(job: JobSite, earlier: Earlier, signal: AbortSignal): Promise<JudgedWork | undefined>;
  /** With no order, it runs in the job's directory. */
  check(job: JobSite, order: CheckOrder | undefined, control: CommandControl): Promise<CheckRun>;
  /** Throws unless the checkout would pass the job's check after this apply. Then it applies. */
  applyIfPassed(workspace: WorkspaceRow, order: ApplyOrder, job: JobSite): Promise<Applied>;
  landing(workspace: WorkspaceRow, order: LandingOrder): Landing;
  branchBegunOn(workspace: WorkspaceRow, env: Environment): Promise<string | undefined>;
  checkoutOf(cwd: string): string | undefined;
  readPlanBranch(query: BranchQuery, caller: GitCaller): Promise<PlanBranch>;
  planAtTip(top: string, branch: string, caller: GitCaller): Promise<string | null | undefined>;
  makeBranch(top: string, branch: string, found: PlanBranch, caller: GitCaller): Promise<void>;
  /** Throws whatever would keep this branch from getting a pull request. */
  previewPullRequest(top: string, query: DestinationQuery, caller: GitCaller): Promise<Results["previewPullRequest"]>;
  /** Pushes, and resolves with the URL of the pull request. */
  publish(top: string, order: Publication, caller: GitCaller): Promise<string>;
  readForReview(target: ReviewTarget, caller: GitCaller): Promise<Files>;
  copyForReview(order: ReviewOrder, caller: GitCaller): Promise<ReviewCopy>;
  removeCopy(path: string): Promise<void>;
  /** The snapshot of a checkout as it is now. */
  snapshotOf(top: string, caller: GitCaller): Promise<string>;
  openRecord(job: JobSite, signal: AbortSignal): Promise<void>;
  /** What the conversation has changed, for the agent that takes it over. */
  patchSoFar(conversation: ConversationRow, env: Environment, signal: AbortSignal | undefined): Promise<string>;
  /** Undefined if the job has opened none. */
  closeRecord(job: JobSite, signal: AbortSignal): Promise<Recorded | undefined>;
}
