/** So many turns in all does a job get to pass its check, and so many reviews, unless it is told otherwise. */
export const DEFAULT_ROUNDS = 3;

export interface Check {
  readonly command: string;
  readonly rounds: number;
  /** Patterns of further files that the work may not weaken. */
  readonly protect?: readonly string[];
  readonly allowTestChanges?: boolean;
  /** The user has given it, so nobody has to approve it. */
  readonly byUser?: boolean;
}

export interface Review {
  readonly agent: string;
  readonly rounds: number;
}

export interface CheckResult {
  readonly command: string;
  /** The command has succeeded, and it does so with the tests as they were, or someone has agreed to their changes. */
  readonly passed: boolean;
  /** After how many turns it has been checked. */
  readonly rounds: number;
  /** The part of what it printed that shows the failure, and if that is not all, the file that has all. */
  readonly output: string;
  readonly outputFile?: string;
  /** The same command on the files without the work. */
  readonly before?: "passed" | "failed";
  /** The protected files that the work has changed or deleted, and the new ones that configure tests. */
  readonly changedTests?: readonly string[];
  /** It succeeds only with those changes, or runs fewer tests than before. */
  readonly weakened?: boolean;
  /** The same files have both failed and passed. */
  readonly flaky?: boolean;
  /** The files are no longer those that were checked. */
  readonly outdated?: boolean;
}

export const SEVERITIES = ["blocking", "minor"] as const;

export interface Finding {
  readonly severity: (typeof SEVERITIES)[number];
  readonly path?: string;
  readonly line?: number;
  readonly text: string;
}

export const isBlocking = ({ severity }: Finding): boolean => severity === "blocking";

export interface ReviewResult {
  readonly agent: string;
  readonly approved: boolean;
  /** How many reviews have been given, and the findings of the last. */
  readonly rounds: number;
  readonly findings: readonly Finding[];
  /** The last reviewer that was started could not answer. */
  readonly failed?: boolean;
  /** The files are no longer those that were reviewed. */
  readonly outdated?: boolean;
}

/** By path, the content that someone has agreed to. Null is a deletion. */
export type AgreedTests = Readonly<Record<string, { readonly mode: string; readonly oid: string } | null>>;

interface OfFiles {
  /** The snapshot of the agent's directory that it is about. There is none outside a repository. */
  readonly snapshot?: string;
}

export interface StoredCheck extends CheckResult, OfFiles {
  /** How many of its rounds went back to the agent. */
  readonly failures?: number;
  /** It failed for want of a program or a dependency. */
  readonly couldNotStart?: boolean;
  readonly agreed?: AgreedTests;
}

export interface StoredReview extends ReviewResult, OfFiles {
  /** The reviews that have blocked since the last approval, also in earlier jobs, each with what the author said to it. */
  readonly history: readonly { readonly findings: readonly Finding[]; readonly answer?: string }[];
}

/** What one run of a check has shown. */
export interface CheckRun {
  readonly succeeded: boolean;
  readonly exitCode: number | null;
  /** Such as `exited with code 1`. */
  readonly ending: string;
  readonly output: string;
  readonly outputFile?: string;
  /** As its test runners have counted them, if they are known ones. */
  readonly tests?: { readonly passed: number; readonly failed: number };
  readonly flaky?: boolean;
  /** The set-up has failed, so the command has not run. */
  readonly notSetUp?: boolean;
}
