import { errorOf } from "../../../../machines/domain/failure.ts";
import { tooManyJobs } from "../../../../machines/domain/job-endings.ts";
import { admitJob } from "../admission/apply.ts";
import { resolveAndAssess } from "../admission/assess.ts";
import { withCheckout } from "../admission/checkout.ts";
import { failInTheEnd } from "../asking/asking.ts";
import { identify } from "../caller.ts";
import type { JobServices } from "../job-services.ts";
import type { LiveJob } from "../live/live-job.ts";
import { handOverAtLimit } from "./hand-over.ts";

/** The successor is admitted as any job that this one delegates, so it gets no more rights. */
export async function startSuccessor(services: JobServices, job: LiveJob, signal: AbortSignal): Promise<void> {
  const { tree, settings } = job;
  const caller = { ...identify(services, { env: tree.env ?? {} }), handsOver: job };
  const request = await handOverAtLimit(caller, job, signal);
  await withCheckout(caller, resolveAndAssess(caller, request), signal, (resolved, prepared) =>
    services.interpreter.request((step) => {
      if (tree.jobs >= settings.limits.maxJobsPerTree) throw errorOf(tooManyJobs(settings.limits.maxJobsPerTree));
      for (const id of job.actor.snapshot.context.uncollected) step.journal.jobs.update(id, { collected: true });
      const successor = admitJob(step, caller, resolved, prepared);
      // The successor has the last word on the work, a part of which was never allowed.
      const { deniedUnasked } = step.journal.jobs.get(job.id)!.settings;
      if (deniedUnasked !== undefined) failInTheEnd(step, successor, deniedUnasked);
    }, true),
  );
}
