import { ancestry, type JobRow } from "../../adapters/journal/jobs.ts";
import type { Environment } from "../../adapters/process/which.ts";
import type { JobInput } from "../../machines/domain/job-contract.ts";
import { cancelled, type EndStatus } from "../../machines/domain/outcome.ts";
import { LiveJob, wasSentOff } from "./actors/job.ts";
import { learnCredentials } from "./secrets/credentials.ts";
import type { Supervisor } from "./supervisor.ts";
import { dollarNanos, sumUsage } from "./usage.ts";

function restored(row: JobRow, subtree: readonly JobRow[]): JobInput["restored"] {
  const below = subtree.filter((job) => ancestry(job).at(-2) === row.id);
  return {
    outcome: row.endedAt === null ? null : { status: row.status as EndStatus },
    cut: row.cut,
    descendants: below.filter(({ settled }) => !settled).length,
    uncollected: below
      .filter(
        ({ settled, collected, origin }) => settled && !collected && origin !== "report" && row.settings.takesReports,
      )
      .map(({ id }) => id),
    spent: dollarNanos(sumUsage(subtree.map(({ usage }) => usage))),
  };
}

/** The prompt may never have arrived, and a cancel may still be owed. */
function rejoin(supervisor: Supervisor, row: JobRow, place: Pick<LiveJob, "above" | "tree">): void {
  const [started] = supervisor.journal.events.all({ only: row.id }, 0, ["job_started"]);
  const job = new LiveJob(supervisor, row, started?.type === "job_started" ? started.prompt : [], place);
  if (row.cut) job.actor.send({ type: "stop", outcome: cancelled("It was stopped before a restart."), force: false });
}

/** Gives each job that the last supervisor left unsettled back to its chart. No command is replayed. */
export function recover(supervisor: Supervisor): void {
  const { journal, interpreter, jobs } = supervisor;
  interpreter.request(() => {
    const unsettled = journal.jobs.unsettled();
    for (const row of unsettled) {
      const above = jobs.get(ancestry(row).at(-2) ?? "");
      const subtree = journal.jobs.subtree(row);
      const tree = above?.tree ?? { env: undefined, jobs: subtree.filter(({ origin }) => origin !== "report").length };
      if (wasSentOff(row)) rejoin(supervisor, row, { above, tree });
      else new LiveJob(supervisor, row, [], { above, tree, restored: restored(row, subtree) });
    }
    for (const { id, job, approval: asked } of journal.approvals.pending()) {
      const approval = { ...asked, answer: "withdrawn", answeredBy: "agentctl" } as const;
      journal.approvals.update(id, { pending: false, approval });
      journal.events.append(job, interpreter.now(), { type: "approval_resolved", approval });
    }
  });
}

/** A caller who asks after a restored tree lends it the environment that its reports need. */
export function revive(supervisor: Supervisor, job: LiveJob | undefined, env: Environment): void {
  // A remote job's credential may be in a variable that the first caller lacked.
  if (job?.link?.outage && job.tree.env) job.tree.env = { ...env, ...job.tree.env };
  if (!job || job.tree.env || supervisor.shuttingDown) return;
  job.tree.env = env;
  try {
    learnCredentials(job.config, env, supervisor.secrets);
  } catch {
    // A config that has broken meanwhile fails the report that needs it.
  }
  supervisor.interpreter.step(() => job.lineage.at(-1)!.subtree.forEach(({ actor }) => actor.send({ type: "wake" })));
}
