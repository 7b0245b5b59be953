/** The longest that a snapshot may hold up a job, before its turn and again after it. */
export const RECORDING_LIMIT = 30_000;

/** A package manager's run. */
export interface Install {
  /** From the top of the checkout, which is `.`. */
  readonly folder: string;
  readonly program: string;
  readonly command: string;
  readonly variables?: Readonly<Record<string, string>>;
  /** It only fills a cache, so the work can do without it. */
  readonly onlyFetches?: boolean;
}

/** What an install may do in a job, from the least to the most. */
export const INSTALL_RIGHTS = ["none", "without scripts", "all"] as const;

/** What a set-up was planned from. A later job that would plan it from more gets another. */
export interface SetUpTerms {
  /** A hash of the patterns to copy and the command. */
  readonly configured: string;
  readonly rights: (typeof INSTALL_RIGHTS)[number];
}

/** What a new worktree or clone gets before its first turn. */
export interface SetUp {
  /** The checkout that it was made from, if that is on this machine. */
  readonly from: string | undefined;
  /** Patterns of the ignored files to copy from there. */
  readonly copy: readonly string[];
  readonly command: string | undefined;
  /** With no command: the folders and files of dependencies to copy, from the top, and then the installs to run. */
  readonly dependencies?: readonly string[];
  readonly installs?: readonly Install[];
  /** An agent has worked there, so it may have written whatever the set-up runs. */
  readonly afterWork?: boolean;
}

export const FILE_STATUSES = ["added", "modified", "deleted", "renamed"] as const;

export interface ChangedFile {
  readonly path: string;
  readonly status: (typeof FILE_STATUSES)[number];
  /** Lines. A binary file has none. */
  readonly added: number;
  readonly removed: number;
  readonly binary?: boolean;
  /** Where a renamed file was before. */
  readonly from?: string;
}

/** What an apply has changed in the checkout at `directory`. */
export interface Applied {
  readonly conversation: string;
  readonly directory: string;
  readonly files: readonly ChangedFile[];
  /** The files that now have conflict markers. */
  readonly marked: readonly string[];
  readonly notes: readonly string[];
}

/** Of a worktree's changed files, how many the user's checkout has, has lost again since an apply, and has yet to get. */
export interface InCheckout {
  readonly applied: number;
  readonly takenOut: number;
  readonly pending: number;
  /** Those of the pending ones that it has as they were before a later turn or an undo. */
  readonly outdated?: number;
  /** The files in which an apply has left conflict markers that are still there. */
  readonly marked?: readonly string[];
}

export interface ChangeSize {
  readonly files: number;
  readonly added: number;
  readonly removed: number;
}

export function sizeOf(files: readonly ChangedFile[]): ChangeSize {
  const sum = (lines: "added" | "removed"): number => files.reduce((total, file) => total + file[lines], 0);
  return { files: files.length, added: sum("added"), removed: sum("removed") };
}
