/** So many turns in all does a job get to pass its check, unless it is told otherwise. */
export const DEFAULT_ROUNDS = 3;

/** The longest that a snapshot may hold up a job, before its turn and again after it. */
export const RECORDING_LIMIT = 30_000;

export interface Check {
  readonly command: string;
  readonly rounds: number;
}

export interface CheckResult {
  readonly command: string;
  readonly passed: boolean;
  /** How often the command has run. */
  readonly rounds: number;
  /** The end of what it printed last. */
  readonly output: string;
}

/** What a new worktree or clone gets before its first turn. */
export interface SetUp {
  /** The checkout that it was made from, if that is on this machine. */
  readonly from: string | undefined;
  /** Patterns of the ignored files to copy from there. */
  readonly copy: readonly string[];
  readonly command: string | undefined;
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

export interface ChangeSize {
  readonly files: number;
  readonly added: number;
  readonly removed: number;
}

export function sizeOf(files: readonly ChangedFile[]): ChangeSize {
  const sum = (lines: "added" | "removed"): number => files.reduce((total, file) => total + file[lines], 0);
  return { files: files.length, added: sum("added"), removed: sum("removed") };
}
