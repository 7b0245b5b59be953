import type { PlanRow, TaskRow } from "../../../../adapters/journal/plans.ts";
import type { Failure } from "../../../../machines/domain/failure.ts";
import type { TaskState } from "../../../../machines/domain/plan.ts";
import { sumUsage } from "../../../../machines/domain/usage.ts";
import type { Plan, PlanTask } from "../../../api/plan-records.ts";
import { counted } from "../../../text/changes.ts";
import { conversationsOfWork } from "../../jobs/continuing/chain.ts";
import type { JobServices } from "../../jobs/job-services.ts";
import { NO_USAGE } from "../../policy/usage.ts";
import { needOf, type TaskJobs } from "../task-jobs.ts";
import type { LiveTask } from "../task.ts";
import { type LivePlan, livePlansOf } from "./live-plan.ts";
import { failedOrBlocked, openTasksIn } from "./order.ts";
import { accountOfTask } from "./task-account.ts";
import { termsOfTask } from "./terms.ts";

function stateOf(
  { id, spec, landed, failed }: TaskRow,
  live: LiveTask | undefined,
  blocked: ReadonlySet<string>,
): TaskState {
  if (landed) return "landed";
  if (live) return live.actor.snapshot.matches("landing") ? "landing" : "working";
  if (spec.done) return "done";
  return failed ? "failed" : blocked.has(id) ? "blocked" : "waiting";
}

function stateOfLive({ actor: { snapshot }, tasks }: LivePlan): Plan["state"] {
  if (snapshot.matches("publishing") || snapshot.matches("stoppingPublishing")) return "publishing";
  return !snapshot.matches("running") && tasks.size === 0 ? "checking" : "running";
}

function atWork(jobs: TaskJobs | undefined): Pick<Plan, "job" | "needsYou"> {
  const [job] = jobs?.live ?? [];
  const needsYou = job && needOf(job);
  return { ...(job && { job: job.id }), ...(needsYou !== undefined && { needsYou }) };
}

function errorOfEnded({ name, branch, ending }: PlanRow, left: number): Failure | undefined {
  const rest = `${counted(left, "task")} of ${name} ${left === 1 ? "has" : "have"} not landed on ${branch}`;
  if (ending?.error ?? left === 0) return ending?.error;
  if (ending?.as === "ended") return { code: "plan.incomplete", message: `${rest}.` };
  return ending?.as === "cancelled"
    ? { code: "operation.cancelled", message: `The plan was cancelled, and ${rest}.` }
    : { code: "job.interrupted", message: `The supervisor stopped, and ${rest}.` };
}

/** A dry run gives the rows that it would store. */
export function planView(services: JobServices, row: PlanRow, planned?: readonly TaskRow[]): Plan {
  const [{ journal }, { id, name, branch, base, top, terms, ending, pullRequest }] = [services, row];
  const [live, rows] = [livePlansOf(services).get(id), planned ?? journal.tasks.of(id)];
  const open = openTasksIn(rows);
  const blocked = failedOrBlocked(open);
  const accounts = rows.map((task) => accountOfTask(journal, task));
  const tasks = rows.map((task, index): PlanTask => {
    const [{ spec, conversation, landed, failed }, underWay] = [task, live?.tasks.get(task.id)];
    const [{ usage, check, review, changes }, command] = [accounts[index]!, termsOfTask(terms, spec).check];
    const toCheck = command && !landed && !spec.done ? { command, passed: false, rounds: 0, output: "" } : undefined;
    return {
      id: spec.id,
      title: spec.title,
      after: spec.after,
      state: stateOf(task, underWay, blocked),
      agent: spec.agent ?? terms.agent,
      ...(terms.remote?.agents.includes(spec.agent ?? terms.agent) && { pooled: true }),
      ...(conversation !== null && { conversation: conversationsOfWork(journal, conversation).at(-1)! }),
      ...(landed && { commit: landed.commit }),
      ...(failed && { error: failed.error }),
      ...atWork(underWay?.jobs),
      ...((check ?? toCheck) && { check: check ?? toCheck }),
      ...(review && { review }),
      ...(changes && { changes }),
      ...(usage && { usage }),
    };
  });
  const error = live || planned ? undefined : errorOfEnded(row, open.length);
  const { review: reviewer, budget } = termsOfTask(terms, {});
  const unpublished = rows.filter(({ landed }) => landed && landed.published !== landed.commit).length;
  return {
    id,
    file: terms.file,
    name,
    project: top,
    branch,
    base,
    state: planned ? "planned" : live ? stateOfLive(live) : (ending?.as ?? "interrupted"),
    settled: !live || planned !== undefined,
    ...atWork(live?.baseCheck),
    ...(error && { error }),
    ...(reviewer && { reviewer }),
    ...(budget !== undefined && { budget: String(budget) }),
    ...(pullRequest !== null && { pullRequest }),
    ...(pullRequest !== null && unpublished > 0 && { unpublished }),
    usage: sumUsage([row.otherUsage ?? NO_USAGE, ...tasks.map(({ usage }) => usage ?? NO_USAGE)]),
    unpriced: accounts.reduce((sum, { unpriced = 0 }) => sum + unpriced, 0),
    tasks,
    createdAt: new Date(row.createdAt).toISOString(),
    updatedAt: new Date(row.updatedAt).toISOString(),
  };
}
