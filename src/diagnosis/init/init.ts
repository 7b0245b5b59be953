import type { Failure } from "../../../machines/domain/failure.ts";
import type { CheckResult } from "../../../machines/domain/verdict.ts";
import { chooseCheck } from "./choose-check.ts";
import { whyUnproven } from "./explain.ts";
import { type ProofOptions, prove } from "./prove.ts";
import { writableProject, writeProject } from "./write-project.ts";

export interface InitOptions extends ProofOptions {
  readonly cwd: string;
  readonly check: string | undefined;
}

export interface Initialised {
  /** Null if nothing was written. */
  readonly file: string | null;
  readonly trusted: boolean;
  readonly check: CheckResult;
  readonly hosts: readonly string[];
  readonly env: readonly string[];
  readonly refusedHosts: readonly string[];
  readonly notices: readonly string[];
}

/** Proves the project's check, and only then writes what that took to the project's file. */
export async function initProject(
  sources: { readonly userConfig: string; readonly configFile: string | undefined },
  options: InitOptions,
): Promise<{ readonly data: Initialised; readonly error?: Failure }> {
  const { folder, check } = chooseCheck(sources, options.cwd, options.check);
  writableProject(sources.userConfig, folder);
  const proof = await prove(sources, { ...options, cwd: folder, check });
  options.signal.throwIfAborted();
  const { job, notices, hosts } = proof;
  const needs = { hosts: [...(options.hosts ?? []), ...hosts.allowed], env: options.passEnv ?? [] };
  const found = { check: job.check!, ...needs, refusedHosts: hosts.refused, notices };
  if (job.outcome?.status !== "completed")
    return { data: { file: null, trusted: false, ...found }, error: whyUnproven(proof) };
  return { data: { ...writeProject(sources.userConfig, folder, { check, ...needs }), ...found } };
}
