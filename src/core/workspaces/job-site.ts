import type { Environment } from "../../../adapters/process/which.ts";
import type { Failure } from "../../../machines/domain/failure.ts";
import type { Config } from "../config/load.ts";
import type { JobSpec } from "../policy/job-spec.ts";

/** All that this layer knows of a job. */
export interface JobSite {
  readonly id: string;
  readonly row: { readonly agent: string };
  readonly conversation: { readonly id: string; readonly cwd: string };
  readonly settings: JobSpec;
  readonly config: Config;
  readonly tree: { readonly env: Environment | undefined };
  /** The job itself, then each job above it. */
  readonly lineage: readonly JobSite[];
  readonly hasOpenRecord: boolean;
  /** An earlier supervisor began it. */
  readonly isRestored: boolean;
  notice(text: string): void;
  fail(failure: Failure): void;
}

/** Decides on the hosts that one sandbox does not list. */
export interface Gate {
  ask(host: string): Promise<boolean>;
  refuse(host: string, notice: string): void;
  close(): void;
}

/** For a set-up or a check. */
export interface CommandControl {
  readonly signal: AbortSignal;
  readonly openGate: () => Gate;
}
