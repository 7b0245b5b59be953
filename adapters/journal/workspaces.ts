import type { Failure } from "../../machines/domain/failure.ts";
import type { Landed } from "../../machines/domain/plan.ts";
import type { SandboxPolicy } from "../../machines/domain/sandbox.ts";
import type { InCheckout, SetUpTerms } from "../../machines/domain/work.ts";
import type { Source } from "../git/clone.ts";
import type { Store } from "./store.ts";
import { Table } from "./table.ts";

export interface WorkspaceSettings {
  readonly agent: string;
  readonly configFile?: string | null;
  /** The first of ten that are its own. */
  readonly port?: number;
  readonly setUpTerms?: SetUpTerms;
  /** The mirrors of its repositories, the outermost first. It has none until its repository is its own. */
  readonly mirrors?: readonly string[];
  /** The user's own objects of Git LFS. */
  readonly lfs?: readonly string[];
  /** It began with a commit of the user's uncommitted work. */
  readonly hasUncommitted?: boolean;
  /** What we run on its files is confined as the last confined job there was. */
  readonly sandboxed?: boolean;
  readonly sandbox?: SandboxPolicy;
  /** Where a confined agent of its tree may have put a program. */
  readonly writable?: readonly string[];
  /** As last seen, once it has been applied. `stamp` stands for the checkout's files then. */
  readonly inCheckout?: InCheckout & { readonly stamp?: string };
  /** The version of a clone's changes that has been handed out as a patch. */
  readonly delivered?: string;
  /** A worker's, whose results are kept where the job came from. */
  readonly expendable?: boolean;
  /** On a worker: the id of the submitter's task. */
  readonly taskId?: string;
  /** The plan that it was made for, with the task's row and its id in the file. The check of the base has no task. */
  readonly task?: { readonly plan: string; readonly key?: string; readonly id?: string };
  /** What came of its last landing. `after` was its last job then. */
  readonly landing?: { readonly after: string; readonly landed?: Landed; readonly error?: Failure };
  /** `commits` are those of its own that have been pushed. */
  readonly pullRequest?: { readonly url: string; readonly branch: string; readonly commits: readonly string[] };
}

/** A checkout of ours: a worktree or a clone. */
export interface WorkspaceRow {
  readonly id: string;
  readonly path: string;
  /** Where in it the conversation works. */
  readonly cwd: string;
  /** Null while it is being made. */
  readonly conversation: string | null;
  /** `origin` is the directory that it was made from. */
  readonly worktree: { readonly branch: string; readonly origin: string } | null;
  /** `base` is the commit that the ref named. */
  readonly clone: (Source & { readonly base: string }) | null;
  /** Its files were removed, and its changes are on record. */
  readonly discarded: boolean;
  readonly settings: WorkspaceSettings;
  readonly createdAt: number;
}

const MAY_BE_ONE = /[\\/](?:worktrees|clones)[\\/](?=([^\\/]+))/g;

export class Workspaces extends Table<WorkspaceRow> {
  constructor(store: Store) {
    super(store, "workspaces", {
      id: "plain",
      path: "plain",
      cwd: "plain",
      conversation: "plain",
      worktree: "json",
      clone: "json",
      discarded: "flag",
      settings: "json",
      createdAt: "plain",
    });
  }

  /** The one that was made for this conversation. */
  of(conversation: string): WorkspaceRow | undefined {
    return this.select("WHERE conversation = ?", conversation)[0];
  }

  /** The one that a directory lies in. */
  around(directory: string): WorkspaceRow | undefined {
    const paths = [...directory.matchAll(MAY_BE_ONE)].map((found) =>
      directory.slice(0, found.index + found[0].length + found[1]!.length),
    );
    return paths.flatMap((path) => this.select("WHERE path = ?", path)).at(-1);
  }

  /** Those whose last landing was on a branch of this name, in whichever repository. The oldest comes first. */
  landedOn(branch: string): WorkspaceRow[] {
    return this.select("WHERE settings ->> '$.landing.landed.branch' = ? ORDER BY rowid", branch);
  }

  /** Those of a plan's checks of its base, of its tasks, and of their attempts that were discarded. */
  ofPlan(plan: string): WorkspaceRow[] {
    return this.select("WHERE settings ->> '$.task.plan' = ? ORDER BY rowid", plan);
  }

  beingMade(): WorkspaceRow[] {
    return this.select("WHERE conversation IS NULL");
  }

  /** Those that were kept when their conversations were removed, newest first. */
  kept(): WorkspaceRow[] {
    return this.select(
      "WHERE conversation NOT IN (SELECT id FROM conversations) AND conversation NOT NULL ORDER BY rowid DESC",
    );
  }
}
