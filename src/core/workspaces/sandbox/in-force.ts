import { isDeepStrictEqual } from "node:util";
import type { JobSettings } from "../../../../adapters/journal/jobs.ts";
import { type PathRule, readOnly, type SandboxPolicy } from "../../../../machines/domain/sandbox.ts";
import type { JournalReader } from "../../runtime/step.ts";

type Confined = Pick<JobSettings, "sandbox" | "sandboxed">;

/** The job's policy under its mode. */
export function policyInForce({ sandbox, sandboxed }: Confined): SandboxPolicy | undefined {
  if (!sandbox) return undefined;
  return sandboxed === "reads"
    ? { ...sandbox, paths: readOnly(sandbox.paths), registries: undefined }
    : withRegistries(sandbox);
}

const withRegistries = (policy: SandboxPolicy): SandboxPolicy => ({
  ...policy,
  hosts: [...new Set([...policy.hosts, ...(policy.registries?.hosts ?? [])])],
});

/** A set-up writes its new checkout, whatever the mode. */
export const policyOfSetUp = (policy: SandboxPolicy): SandboxPolicy =>
  withRegistries({ ...policy, paths: policy.pathsOfSetUp ?? policy.paths });

/** For the report of a job that had no sandbox, since a later turn may have given its conversation one. */
export function laterSandboxOf(journal: JournalReader, conversation: string, settings: Confined): Confined {
  if (settings.sandboxed || !journal.conversations.get(conversation)!.settings.sandboxed) return {};
  const { sandbox, sandboxed } =
    journal.jobs.of(conversation).findLast((row) => row.settings.sandboxed)?.settings ?? {};
  return { sandbox, sandboxed };
}

/** Such rules differ from turn to turn: for a repository that the agent has made, or another terminal's PATH. */
const isIncidental = ({ why, access }: PathRule): boolean =>
  (why === "git" && access === "read") || why === "toolchain" || why === "cache";

/** One process can serve both jobs. */
export function isConfinedAlike(a: Confined, b: Confined): boolean {
  const essentials = (settings: Confined): unknown => {
    const policy = policyInForce(settings);
    const rules = policy?.paths.filter((rule) => !isIncidental(rule));
    return [policy?.hosts, policy?.registries?.local, policy?.env, rules?.map(({ path, access }) => [path, access])];
  };
  return isDeepStrictEqual(essentials(a), essentials(b));
}
