import type { Validated, Results } from "../../api/requests.ts";
import type { Caller } from "../jobs/caller.ts";
import { findEither } from "../jobs/lookup.ts";
import { invalid } from "../policy/invalid.ts";

export async function sandbox(caller: Caller, { id, ...about }: Validated<"sandbox">): Promise<Results["sandbox"]> {
  const target = findEither(caller, id);
  const job = "path" in target ? target : caller.services.journal.jobs.of(target.id).at(-1);
  if (job?.settings.sandbox) return (await import("./describe-sandbox.ts")).describeJobSandbox(caller, job, about);
  throw invalid(
    job?.settings.sandboxed
      ? `${id} is confined by its host, which has the policy.`
      : `${id} has had no turn in a sandbox. \`--sandbox --dry-run\` shows the one that it would get.`,
  );
}
