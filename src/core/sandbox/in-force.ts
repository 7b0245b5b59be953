import { isDeepStrictEqual } from "node:util";
import type { JobSettings } from "../../../adapters/journal/jobs.ts";
import { readOnly, type SandboxPolicy, writableIn } from "../../../machines/domain/sandbox.ts";
import type { Resolved } from "../admission/resolve.ts";

type Confined = Pick<JobSettings, "sandbox" | "sandboxed">;

/** The job's policy under its mode. */
export function policyInForce({ sandbox, sandboxed }: Confined): SandboxPolicy | undefined {
  return sandbox && sandboxed === "reads" ? { ...sandbox, paths: readOnly(sandbox.paths) } : sandbox;
}

/** One process can serve both jobs. A repository that the agent has made meanwhile is no reason to replace it. */
export function isConfinedAlike(a: Confined, b: Confined): boolean {
  const essentials = (settings: Confined): unknown => {
    const policy = policyInForce(settings);
    const rules = policy?.paths.filter(({ access, why }) => !(access === "read" && why === "git"));
    return [policy?.hosts, rules?.map(({ path, access }) => [path, access])];
  };
  return isDeepStrictEqual(essentials(a), essentials(b));
}

/** Where an agent above the request's, or one that has worked in its place before, may have put a program. */
export function writableAround({ parent, top, cwd }: Resolved): string[] {
  return [top ?? cwd, ...(parent?.lineage ?? []).flatMap(({ settings }) => writableIn(settings.sandbox?.paths ?? []))];
}
