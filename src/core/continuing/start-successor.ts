import { errorOf } from "../../../machines/domain/failure.ts";
import { tooManyJobs } from "../../../machines/domain/job-endings.ts";
import type { LiveJob } from "../actors/job.ts";
import { admitJob } from "../admission/apply.ts";
import { resolveAndCheck } from "../admission/check.ts";
import { withCheckout } from "../admission/checkout.ts";
import { identify } from "../requests/caller.ts";
import type { Supervisor } from "../supervisor.ts";
import { handOverAtLimit } from "./hand-over.ts";

/** The successor is admitted as any job that this one delegates, so it gets no more rights. */
export async function startSuccessor(supervisor: Supervisor, job: LiveJob, signal: AbortSignal): Promise<void> {
  const { tree, settings } = job;
  const caller = { ...identify(supervisor, { env: tree.env ?? {} }), handsOver: job };
  const request = await handOverAtLimit(caller, job, signal);
  await withCheckout(caller, resolveAndCheck(caller, request), signal, (resolved, prepared) =>
    supervisor.interpreter.request(() => {
      if (tree.jobs >= settings.limits.maxJobsPerTree) throw errorOf(tooManyJobs(settings.limits.maxJobsPerTree));
      for (const id of job.actor.snapshot.context.uncollected) supervisor.journal.jobs.update(id, { collected: true });
      admitJob(caller, resolved, prepared);
    }, true),
  );
}
