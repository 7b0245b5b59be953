import type { Change, Edit } from "../../../adapters/git/changes.ts";
import type { GitPath } from "../../../adapters/git/paths.ts";
import type { Permissions } from "../../../adapters/git/permissions.ts";
import type { Difference } from "../../../adapters/git/snapshot.ts";

/** What an undo has done to the checkout, for as long as it stands. */
export interface Undo {
  readonly changes: readonly Change[];
  readonly permissions?: Permissions;
  /** The turn counts as undone. Otherwise only `paths` are, if there are any. */
  readonly undone: boolean;
  readonly paths?: readonly GitPath[];
}

/** What one turn has changed. It is stored under its job's id. */
export interface TurnRecord extends Difference {
  /** What became of small files that git ignores, and the other ignored ones that are gone. */
  readonly ignored?: readonly Edit[];
  readonly lost?: readonly GitPath[];
  /** Of the changed files, before the turn. */
  readonly permissions?: Permissions;
  /** A later supervisor closed it, who knows how long after the turn. */
  readonly late?: boolean;
  readonly lastUndo?: Undo;
}
