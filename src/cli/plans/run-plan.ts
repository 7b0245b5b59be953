import { failureOf } from "../../../machines/domain/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import type { Plan } from "../../api/plan-records.ts";
import type { PlanOptions, PlanSettings } from "../../api/requests/plans.ts";
import { TREE_SETTINGS, type TreeSettings, TURN_SETTINGS, type TurnSettings } from "../../api/settings.ts";
import { expandPath } from "../../home.ts";
import { readCheck } from "../check-flags.ts";
import { type Result, usageError } from "../command.ts";
import { concludeEach } from "../conclusion.ts";
import type { Invocation } from "../invocation.ts";
import { readPrompt } from "../prompt-input.ts";
import { readSettings } from "../setting-flags.ts";
import { concludePlan, describeOrder, describePlan } from "../terminal/plan.ts";
import { validateBackground } from "../turn.ts";
import { followPlan } from "./follow-plan.ts";

function settingsOf(invocation: Invocation): PlanSettings {
  if (invocation.has("sandbox") && invocation.has("no-sandbox"))
    throw usageError("--no-sandbox cannot go with --sandbox.");
  return {
    ...readSettings<TurnSettings>(invocation, TURN_SETTINGS),
    ...readSettings<TreeSettings>(invocation, TREE_SETTINGS),
    ...readCheck(invocation),
    ...(invocation.has("no-sandbox") && { sandbox: false }),
    confirmCost: invocation.has("yes") || undefined,
    retry: invocation.has("retry") || undefined,
  };
}

/** The daemon cannot read a pipe of ours. */
async function sourceOf(file: string): Promise<Pick<PlanOptions, "file" | "text">> {
  if (file === "-") return { text: (await readPrompt(["-"], undefined)).prompt };
  return /^\/(dev|proc)\//.test(file) ? { text: (await readPrompt([], file)).prompt } : { file: expandPath(file) };
}

async function seePlanThrough(invocation: Invocation, orchestrator: Orchestrator, started: Plan): Promise<Result> {
  const [{ output }, { id }] = [invocation, started];
  if (!invocation.has("background"))
    return concludePlan(await followPlan(invocation, orchestrator, started, { isGate: true }));
  const plan = await followPlan(invocation, orchestrator, started, { isGate: true, until: "begun" });
  if (plan.settled) return concludePlan(plan);
  output.remark(
    `At work on ${plan.branch}. \`agentctl status\` shows how it goes, and \`agentctl wait ${id}\` follows it.`,
  );
  return { data: plan, text: id };
}

export async function runPlan(invocation: Invocation): Promise<Result> {
  const [[file, ...more], named, dryRun] = [
    invocation.args as [string, ...string[]],
    invocation.values("only"),
    invocation.has("dry-run"),
  ];
  if (more.length > 0 && !named)
    throw usageError(`"${more[0]}" is one argument too many. A plan has one file, and --only chooses tasks.`);
  validateBackground(invocation);
  if (invocation.has("cancel")) return cancelPlan(invocation, invocation.value("branch") ?? expandPath(file));
  const options = {
    ...(await sourceOf(file)),
    ...settingsOf(invocation),
    agent: invocation.value("agent"),
    branch: invocation.value("branch"),
    base: invocation.value("base"),
    remote: invocation.value("remote"),
    parallel: invocation.count("parallel"),
    anyOrder: invocation.has("any-order"),
    only: named && [...named, ...more].flatMap((ids) => ids.split(/[\s,]+/)).filter(Boolean),
    dryRun,
    pr: invocation.has("pr"),
    draft: invocation.has("draft"),
  };
  const orchestrator = await invocation.connect({ needsDaemon: !dryRun });
  const plan = await orchestrator.plan(options);
  return dryRun ? { data: plan, text: describeOrder(plan) } : seePlanThrough(invocation, orchestrator, plan);
}

export async function resumePlan(invocation: Invocation, id: string): Promise<Result> {
  const unfit = ["apply", "land", "patch", "schema", "dry-run", "fail-on-denied"].find((flag) => invocation.has(flag));
  if (unfit) throw usageError(`--${unfit} is for a job, and ${id} is a plan.`);
  const orchestrator = await invocation.connect();
  return seePlanThrough(invocation, orchestrator, await orchestrator.resumePlan(id, settingsOf(invocation)));
}

/** `resume --all`: the plans go on beside the jobs, which `resumeJobs` follows. */
export async function resumeAll(
  invocation: Invocation,
  interrupted: readonly Plan[],
  resumeJobs: () => Promise<Result>,
): Promise<Result> {
  const [orchestrator, background, resumed] = [await invocation.connect(), invocation.has("background"), [] as Plan[]];
  for (const plan of interrupted)
    await (
      invocation.has("dry-run") ? Promise.resolve(plan) : orchestrator.resumePlan(plan.id, settingsOf(invocation))
    ).then(
      (started) => resumed.push(started),
      (error: unknown) => resumed.push({ ...plan, error: failureOf(error) }),
    );
  const ofJobs = await resumeJobs();
  if (invocation.has("dry-run")) return { ...withPlans(ofJobs, resumed), error: undefined };
  const plans: Plan[] = [];
  for (const plan of resumed)
    plans.push(background ? plan : await followPlan(invocation, orchestrator, plan, { isGate: true }));
  return withPlans(ofJobs, plans, background);
}

export async function waitForPlan(invocation: Invocation, id: string): Promise<Result> {
  const timeout = invocation.value("timeout");
  const orchestrator = await invocation.connect({ timeout });
  return concludePlan(
    await followPlan(invocation, orchestrator, await orchestrator.readPlan(id), { isGate: false, timeout }),
  );
}

export async function cancelPlan(invocation: Invocation, id: string): Promise<Result> {
  const plan = await (await invocation.connect()).cancelPlan(id);
  return { data: plan, text: describePlan(plan) };
}

/** `wait --all` while plans are under way: those, and the jobs that belong to none. */
export async function waitForAll(
  invocation: Invocation,
  orchestrator: Orchestrator,
  under: readonly Plan[],
  signal: AbortSignal,
): Promise<Result> {
  if (invocation.has("any")) throw usageError("--any is for jobs, and a plan is under way. Name the jobs to wait for.");
  const [{ needsYou, running }, options] = [
    await orchestrator.status(),
    { timeout: invocation.value("timeout"), signal },
  ];
  const ids = [...needsYou, ...running].map(({ id }) => id);
  const [plans, jobs] = await Promise.all([
    Promise.all(under.map(({ id }) => orchestrator.waitForPlan(id, options))),
    ids.length > 0 ? orchestrator.wait(ids, options) : [],
  ]);
  return withPlans(jobs.length > 0 ? concludeEach(invocation, jobs) : { data: { jobs } }, plans);
}

/** The result of a command that is about jobs, with these plans too. The first failure is the command's. */
export function withPlans(ofJobs: Result, plans: readonly Plan[], isUnderWayByChoice = false): Result {
  const results = plans.map(concludePlan);
  const failed = ofJobs.error
    ? ofJobs
    : results.find(({ error }) => error && !(isUnderWayByChoice && error.code === "job.unsettled"));
  const text = [...plans.map(describePlan), ofJobs.text].filter(Boolean).join("\n\n");
  return { data: { ...(ofJobs.data as object), plans }, text, error: failed?.error, exit: failed?.exit };
}
