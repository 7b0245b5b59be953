import type { ApproveMode } from "../../machines/domain/approval.ts";
import type { ContentBlock } from "../../machines/domain/content.ts";
import type { Price } from "../../machines/domain/money.ts";
import type { AgentSettings, CheckSettings, LastingSettings, TreeSettings, TurnSettings } from "./settings.ts";

export interface TurnOptions extends TurnSettings, Omit<CheckSettings, "check" | "review"> {
  /**
   * A shell command that must succeed after the turn. If it fails, the agent gets its output and another turn.
   * The default is the conversation's, or for work in a worktree the config's. `false` ends that.
   */
  readonly check?: string | false;
  /** The agent that reviews the work once the check has passed, with the same defaults. */
  readonly review?: string | false;
  readonly prompt: string | readonly ContentBlock[];
  /** A JSON Schema. The reply must fit it, after one turn of repair at most, and becomes the Job's `output`. */
  readonly schema?: Readonly<Record<string, unknown>>;
  /** Leaves the tree's approvals and questions in the inbox, instead of putting them to `onApproval` and `onQuestion`. */
  readonly inbox?: boolean;
  /** A second request with the same key returns the first one's job and starts nothing. */
  readonly idempotencyKey?: string;
  /** Agrees to the agent's price, or only to this one. Inside a tree it counts for nothing. */
  readonly confirmCost?: boolean | Price;
  /** Levels of delegation above this caller that agentctl cannot see. They count toward `maxDepth`. */
  readonly callerDepth?: number;
  /** Once the job has settled, stops those of its agents that can resume. The conversation stays open. */
  readonly park?: boolean;
  /** Applies its worktree if it completes, before it settles. The Job then has `applied`, or else `applyError`. */
  readonly apply?: boolean;
  /** Cancels the job and all that it started. */
  readonly signal?: AbortSignal;
}

export interface RunOptions extends TurnOptions, TreeSettings {
  readonly agent: string;
  /** Default: the current directory. */
  readonly cwd?: string;
  /** The conversation's handle, in place of `<agent>-<n>`. It also names a worktree's branch. */
  readonly name?: string;
  /** Closes the conversation once the job has settled. */
  readonly close?: boolean;
  /** Works in a new git worktree, on a branch of its own, that starts with the uncommitted changes. */
  readonly worktree?: boolean;
  /** Starts the worktree from this branch, tag or commit, without the uncommitted changes. */
  readonly base?: string;
  /** Marks conversations that are given one task side by side: any text that they share, and no others. */
  readonly contest?: string;
  /**
   * Has this agent review a conversation's worktree, or else your own changes: those that are not committed, or all since
   * a `base`. The prompt may be empty, or say what the changes are for. The job fails with `review.rejected` if it blocks.
   */
  readonly reviews?: { readonly conversation?: string; readonly base?: string };
  /** Goes on with a session that was begun in the vendor's own program, by its id there. */
  readonly import?: string;
  /** Works in a clone of this git repository, a URL or a path. See `patch`. */
  readonly repo?: string;
  /** Its branch, tag or commit. Default: `HEAD`. */
  readonly ref?: string;
  /** For an agent on another machine: the directory there, in place of its entry's `cwd`. */
  readonly remoteCwd?: string;
}

export interface SendOptions extends TurnOptions, TreeSettings {
  readonly onBusy?: "queue" | "fail" | "steer";
  /** Hands over: this agent gets a new conversation in the same place, and is told the story so far. The prompt may be empty. */
  readonly to?: string;
  /** If given, these must be the conversation's own. */
  readonly agent?: string;
  readonly cwd?: string;
}

/** The job's schema and timeout hold unless others are given. */
export interface ResumeOptions extends Omit<TurnOptions, "prompt" | "idempotencyKey">, TreeSettings {
  /** Is added to what the agent is told. */
  readonly prompt?: string;
}

/** With a `conversation`, its next turn. */
export type StartOptions =
  | RunOptions
  | (SendOptions & { readonly conversation: string })
  | (ResumeOptions & { readonly resume: string });

export interface CreateOptions
  extends LastingSettings, TreeSettings, Pick<RunOptions, "cwd" | "name" | "repo" | "ref"> {
  /** Default: the first that is installed, and one from the config before a preset. */
  readonly agent?: string;
}

/** Null leaves the choice to the agent's next process. */
type AgentSettingChanges = { readonly [Name in keyof AgentSettings]?: AgentSettings[Name] | null };

export interface ConversationChanges extends AgentSettingChanges {
  readonly title?: string;
  /** Only before the first turn. The handle stays. */
  readonly agent?: string;
  readonly approve?: ApproveMode;
  /** One of its `grants`, which ends at once. */
  readonly revoke?: string;
}

export type RuleChange =
  /** With the rule's `proposal`, nothing is adopted but what that stood for. */
  | { readonly type: "adopt"; readonly proposal?: string }
  | { readonly type: "reopen" }
  | { readonly type: "reject"; readonly reason: string }
  /** Version 0 is none. */
  | { readonly type: "rollback"; readonly version: number };
