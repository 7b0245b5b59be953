import { ancestry, type JobRow } from "../../../adapters/journal/jobs.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import type { JobInput } from "../../../machines/domain/job-contract.ts";
import { nobodyToAsk } from "../../../machines/domain/job-endings.ts";
import { cancelled, type EndStatus } from "../../../machines/domain/outcome.ts";
import type { Question } from "../../../machines/domain/question.ts";
import { sumUsage } from "../../../machines/domain/usage.ts";
import { WITHDRAWN } from "../../../machines/question.ts";
import { findAgent } from "../config/agents.ts";
import { dollarNanos } from "../policy/usage.ts";
import { owesVerdict } from "../policy/verdicts.ts";
import type { Step } from "../runtime/step.ts";
import { learnKeys, learnVariables } from "../secrets/learn-keys.ts";
import type { Secrets } from "../secrets/secrets.ts";
import type { Services } from "../services.ts";
import { workspaceAt } from "../workspaces/find-workspace.ts";
import type { JobServices } from "./job-services.ts";
import { loadJob } from "./job.ts";
import { LiveJob } from "./live/live-job.ts";
import { storedProgress } from "./projection.ts";
import { isReportable } from "./report.ts";

function restored(row: JobRow, subtree: readonly JobRow[]): NonNullable<JobInput["restored"]> {
  const { started, ended, cut, cancelRequested } = storedProgress(row);
  const { recordsIn, changes, recordFailure, placement, handedTo, deniedUnasked } = row.settings;
  const below = subtree.filter((job) => ancestry(job).at(-2) === row.id);
  return {
    started,
    ended,
    cut,
    cancelRequested,
    ownWork: row.settings.awaitsTasks ? "tasks" : "none",
    outcome: ended ? { status: row.status as EndStatus } : null,
    recordOpen: recordsIn !== undefined && started && changes === undefined && recordFailure === undefined,
    verdictOwed: !placement.url && handedTo === undefined && owesVerdict(row.settings),
    deniedUnasked: deniedUnasked === undefined ? null : nobodyToAsk(deniedUnasked),
    descendants: below.filter(({ settled }) => !settled).length,
    uncollected: below.filter((job) => job.settled && !job.collected && isReportable(job, row)).map(({ id }) => id),
    spent: dollarNanos(sumUsage(subtree.map(({ usage }) => usage))),
  };
}

function restoreJob(step: Step, services: JobServices, row: JobRow, lastSeen: number): void {
  const { journal, jobs } = services;
  const above = jobs.get(ancestry(row).at(-2) ?? "");
  const subtree = journal.jobs.subtree(row);
  const tree = above?.tree ?? { env: undefined, jobs: subtree.filter(({ origin }) => origin !== "report").length };
  const rejoins = row.checkpoint !== null && row.endedAt === null;
  // For a job that was sent off, the prompt may never have arrived, and a cancel may still be owed.
  const [started] = rejoins ? journal.events.all({ only: row.id }, 0, ["job_started"]) : [];
  const prompt = started?.type === "job_started" ? started.prompt : [];
  const { actor } = loadJob(step, services, row, prompt, {
    above,
    tree,
    rejoins,
    lastSeen,
    restored: restored(row, subtree),
  });
  if (rejoins && row.cut)
    actor.send({ type: "stop", outcome: cancelled("The job was stopped before a restart."), force: false });
}

function withdrawQuestions({ journal, interpreter }: Pick<Services, "journal" | "interpreter">, { id }: JobRow): void {
  const open = new Map<string, Question>();
  for (const event of journal.events.all({ only: id }, 0, ["question_asked", "question_resolved"])) {
    if (event.type === "question_asked") open.set(event.question.id, event.question);
    else if (event.type === "question_resolved") open.delete(event.question.id);
  }
  for (const question of open.values())
    journal.events.append(id, interpreter.now(), {
      type: "question_resolved",
      question: { ...question, ...WITHDRAWN },
    });
}

/** Gives each job that the last supervisor left unsettled back to its chart. No command is replayed. */
export async function recover(services: JobServices): Promise<void> {
  const { interpreter, workspaces } = services;
  if (services.journal.writes.all().length > 0) await (await services.workplaces()).recoverWrites();
  return interpreter.request((step) => {
    const { journal } = step;
    for (const { id } of journal.workspaces.beingMade()) workspaces.send(step, id, { type: "abandoned" });
    const lastSeen = journal.events.newestTime();
    for (const row of journal.jobs.unsettled()) {
      if (row.settings.takesQuestions) withdrawQuestions(services, row);
      restoreJob(step, services, row, lastSeen);
    }
    for (const { id, job, approval: asked } of journal.approvals.pending()) {
      const approval = { ...asked, answer: "withdrawn", answeredBy: "agentctl" } as const;
      journal.approvals.update(id, { pending: false, approval });
      journal.events.append(job, interpreter.now(), { type: "approval_resolved", approval });
    }
  });
}

/** The first caller after a crash finds jobs that are over but for their records, and must not take them for running. */
export async function afterRecovery({ jobs, changes }: Pick<JobServices, "jobs" | "changes">): Promise<void> {
  const closing = () =>
    [...jobs.values()].filter(({ isRestored, actor }) => isRestored && actor.snapshot.matches("recording"));
  for (let some = closing(); some.length > 0; some = closing()) {
    const { id, actor } = some[0]!;
    await changes.until([id], () => !actor.snapshot.matches("recording"));
  }
}

function learnKeysOf(job: LiveJob, env: Environment, secrets: Secrets): void {
  const place = { cwd: job.conversation.cwd, env };
  try {
    learnKeys(findAgent(job.config, job.row.agent), job.config, place, secrets);
  } catch {
    // A config that has broken meanwhile fails the report that needs it, but a check can still run.
    learnVariables(env, place, secrets);
  }
}

/** A caller who asks after a restored tree lends it the environment that its reports need. Never call this within a step. */
export function revive(
  services: Pick<JobServices, "secrets" | "interpreter" | "workspaces">,
  job: LiveJob | undefined,
  env: Environment,
): void {
  // A remote job's credential may be in a variable that the first caller lacked.
  if (job?.outage && job.tree.env) job.tree.env = { ...env, ...job.tree.env };
  if (!job || job.tree.env) return;
  job.tree.env = env;
  for (const member of job.lineage.at(-1)!.subtree) learnKeysOf(member, env, services.secrets);
  services.interpreter.step(({ journal }) => {
    for (const { actor, row, runsElsewhere } of job.lineage.at(-1)!.subtree) {
      // A job that sleeps does not keep its worktree from being applied, so it must not wake in the middle of that.
      const workspace = runsElsewhere ? undefined : workspaceAt(journal, row.conversation);
      services.workspaces.afterAct(workspace?.id ?? "", () => actor.send({ type: "wake" }));
    }
  });
}
