import type { Change, Edit } from "../../../adapters/git/changes.ts";
import type { FilterSite } from "../../../adapters/git/filters.ts";
import type { OwnRepository } from "../../../adapters/git/own-repository.ts";
import type { GitPath } from "../../../adapters/git/paths.ts";
import type { Refs } from "../../../adapters/git/refs.ts";
import type { Snapshot } from "../../../adapters/git/snapshot.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { Checkouts } from "./checkouts.ts";

/** The name under which a workspace's store has it. */
export const RECORD = "workspace";

/** The name of its first snapshot, once a set-up has put another in that one's place. */
export const BEFORE_SET_UP = "before-set-up";

/** What we know of a workspace's history. It is too large for its row, and out of its agent's reach. */
export interface WorkspaceRecord {
  /** The outermost comes first. */
  readonly repositories: readonly OwnRepository[];
  /** The full name of the branch that an apply is meant for, and the user's refs whose commits are not the agent's work. */
  readonly beganOn?: string;
  readonly follows: readonly string[];
  /** Each commit at which one of those has been seen, oldest first. */
  readonly tips: readonly string[];
  /** The user's refs, as the workspace has been given them. */
  readonly given: Refs;
  /** Where our branch is in the user's repository, and the agent's commit that this stands for. */
  readonly published?: { readonly commit: string; readonly from: string };
  /** The agent's commits so far. They stay its work when the user merges them. */
  readonly ownCommits: readonly string[];
  /** The user's committed changes that the agent has taken in without their commits, as by a cherry-pick. */
  readonly takenIn: readonly (Edit & Pick<Change, "from">)[];
  /** The user's commits with the parents, author and time of one that the agent had made before it was given them. */
  readonly lookalikes?: readonly string[];
  /** The files in which an update has met a conflict, and those of them that the agent had committed and has yet to commit again. */
  readonly marked?: readonly GitPath[];
  readonly cutFromCommits?: readonly GitPath[];
  /** When set-ups have run. */
  readonly commandTimes: readonly (readonly [from: number, to: number])[];
  /** The first release made it, which kept no record of the user's uncommitted work. */
  readonly fromCommit?: boolean;
  /** The user had locked it with `git worktree lock`, while it was git's kind of worktree. */
  readonly locked?: boolean;
}

export const NO_HISTORY = { follows: [], tips: [], given: {}, ownCommits: [], takenIn: [], commandTimes: [] } as const;

/** A workspace that nothing else of ours is working on. */
export interface OpenWorkspace extends FilterSite {
  readonly checkouts: Checkouts;
  readonly row: WorkspaceRow;
  /** The handle by which the user knows it. */
  readonly handle: string;
  readonly record: WorkspaceRecord;
  amend(change: Partial<WorkspaceRecord>): Promise<void>;
}

export const firstSnapshotOf = async ({ store }: OpenWorkspace): Promise<Snapshot> =>
  (await store.load<Snapshot>("base"))!;

/** What a sandbox must show for git to work there. */
export function borrowedBy({ repositories }: Pick<WorkspaceRecord, "repositories">) {
  return { mirrors: repositories.map(({ mirror }) => mirror), lfs: repositories.flatMap(({ lfs }) => lfs ?? []) };
}
