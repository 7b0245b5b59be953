import type { TaskCommit } from "../../../../adapters/git/task-commits.ts";
import type { Environment } from "../../../../adapters/process/which.ts";
import type { CheckRun } from "../../../../machines/domain/verdict.ts";
import type { JobSite } from "../job-site.ts";
import type { CommandRun, Updated } from "../workplaces.ts";

/** The plan that a commit belongs to, and its task there. */
export interface PlanOfCommit {
  readonly name: string;
  /** From the top of the checkout, if the file lies in it. */
  readonly file: string | undefined;
  readonly title: string;
}

export interface LandingOrder {
  readonly branch: string;
  readonly env: Environment;
  /** The settled job under whose terms the hooks and the check run. */
  readonly job: JobSite;
  /** Without its trailers. */
  readonly message: string;
  readonly task: string;
  readonly plan: PlanOfCommit | undefined;
  /** Whether the verdicts are about this snapshot of the worktree. It throws if they are, and reject it. */
  readonly isJudged: (snapshot: string) => boolean;
  /** Each of these throws to refuse. */
  readonly refuseHooks: () => void;
  readonly refuseCheckout: (top: string) => void;
}

/** `paths` are the files in which an earlier conflict is still open. */
export type MergeResult =
  | { readonly kind: "merged" | "conflict" | "nothing to land" | "verdict outdated" }
  | { readonly kind: "markers left"; readonly paths: readonly string[] };

/** One attempt to land a worktree. The landing's chart calls its steps, and a signal ends each. */
export interface Landing {
  /** Puts the work on the branch's tip, and writes nothing that the user or the agent would see. */
  merge(signal: AbortSignal): Promise<MergeResult>;
  /** These two are undefined if there is nothing to run. */
  runHooks(signal: AbortSignal): Promise<CommandRun | undefined>;
  check(signal: AbortSignal): Promise<CheckRun | undefined>;
  /** The new commit, or undefined if the branch is no longer at that tip. */
  moveBranch(): Promise<string | undefined>;
  /** Brings the worktree up to the branch. */
  update(signal: AbortSignal): Promise<Updated>;
}

export interface BranchQuery {
  readonly cwd: string;
  readonly branch: string;
  /** Where a new branch would begin. Default: HEAD. */
  readonly base: string | undefined;
  readonly plan: string;
  /** A branch of ours that has been merged counts as deleted. */
  readonly beginsAnew: boolean;
}

/** A plan's branch as it is, or as it would be made. */
export interface PlanBranch {
  readonly exists: boolean;
  readonly tip: string;
  /** The tip of the merged branch whose place it takes. */
  readonly replaces?: string;
  readonly base: string;
  /** The full name of the branch that a new one would be started from. */
  readonly beganOn?: string;
  readonly commits: readonly TaskCommit[];
}
