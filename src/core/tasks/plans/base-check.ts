import { randomBytes } from "node:crypto";
import { relative } from "node:path";
import type { PlanRow } from "../../../../adapters/journal/plans.ts";
import { AgentctlError, errorOf } from "../../../../machines/domain/failure.ts";
import { conversationsOf } from "../../jobs/occupancy.ts";
import { discardWork } from "../../jobs/stop-work.ts";
import type { PlanBranch } from "../../workspaces/landing/contract.ts";
import type { Starter, TaskJobs } from "../task-jobs.ts";
import { requestForTask } from "./terms.ts";

const SHOWN_LINES = 40;

/** Runs the plan's check on a commit as a task's would run, in a job that prompts no agent. Throws unless it passes. */
export async function checkBase(
  jobs: TaskJobs,
  { caller, env }: Starter,
  plan: PlanRow,
  { exists, tip: commit }: PlanBranch,
  signal: AbortSignal,
) {
  const request = requestForTask(plan.terms, {}, `The check of ${plan.name}, before any task`);
  const onlyCheck = { rounds: 1, review: false, reviewRounds: undefined, carried: { onlyVerdict: true } } as const;
  const name = `base-${randomBytes(3).toString("hex")}`;
  try {
    await jobs.start({ ...request, ...onlyCheck, name, base: commit, task: { plan: plan.id } }, signal);
    await jobs.settled(signal);
  } finally {
    const { workspace } = jobs;
    if (workspace)
      await discardWork(caller.services, workspace, conversationsOf(caller.inside?.job), env).catch(() => {});
  }
  const [{ error }, { checked }] = [jobs.outcome, jobs.last!.settings];
  if (!error) return;
  const folder = plan.terms.cwd === plan.top ? "" : `in ${relative(plan.top, plan.terms.cwd)} `;
  const where = `${folder}on ${commit.slice(0, 12)}, where ${plan.branch} begins its work, so no task was started`;
  if (error.code !== "check.failed" || !checked)
    throw errorOf({
      ...error,
      message: `The check could not be run ${where}. ${error.message.replace(/\nMend that, and .*$/, "")}`,
    });
  const way = checked.couldNotStart
    ? "Something that it needs is missing: `agentctl init` finds out what."
    : `Mend that and commit it${exists ? ` on ${plan.branch}` : ""}, or give another --check. Work that you have not committed is no part of a plan.`;
  const output = checked.output.trimEnd().split("\n").slice(-SHOWN_LINES).join("\n");
  throw new AgentctlError("check.failed", `The check \`${checked.command}\` fails ${where}. ${way}\n${output}`.trim());
}
