import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { describeProgress, describeTask, needsUser } from "../../api/plan-facts.ts";
import type { Plan } from "../../api/plan-records.ts";
import { oneLine } from "../../text/safe.ts";
import type { Arguments } from "./arguments.ts";
import type { HostLimits } from "./hosts.ts";
import { result, type ToolResult, waitingFor } from "./results.ts";
import { pendingUnder } from "./waiting.ts";

/** In seconds: how often a wait looks whether the user is needed. */
const LOOK = 1;
/** A result lists so many tasks, those that need the user first. */
const LISTED = 50;

function begin(orchestrator: Orchestrator, args: Arguments): Promise<Plan> {
  const { plan, text, file, agent, check, review, branch, retry, any_order: anyOrder, dry_run: dryRun } = args;
  if ([plan, text, file].filter((source) => source !== undefined).length !== 1)
    throw new AgentctlError("usage.invalid", 'agent_plan needs one of "text", "file" and "plan".');
  if (plan !== undefined)
    return args.cancel
      ? orchestrator.cancelPlan(plan)
      : retry
        ? orchestrator.resumePlan(plan, { retry })
        : orchestrator.readPlan(plan);
  const sandbox = args.sandbox === true || !args.no_sandbox;
  return orchestrator.plan({ text, file, agent, check, review, branch, retry, anyOrder, dryRun, sandbox });
}

async function hintFor(orchestrator: Orchestrator, { id, settled, job, tasks }: Plan): Promise<string> {
  const jobs = [job, ...tasks.map((task) => task.needsYou && task.job)].flatMap((one) => one || []);
  const pending = orchestrator.inside
    ? []
    : (await Promise.all(jobs.map((one) => pendingUnder(orchestrator, one)))).flat();
  const fate = orchestrator.inside ? "It stops when your own work ends, so call" : "It goes on without you. Call";
  return [pending.length > 0 && waitingFor(pending), !settled && `${fate} agent_plan with plan "${id}" to wait for it.`]
    .filter(Boolean)
    .join(" ");
}

export async function planCall(
  orchestrator: Orchestrator,
  args: Arguments,
  { usualWait }: HostLimits,
  signal: AbortSignal,
) {
  const deadline = performance.now() + usualWait * 1000;
  let plan = await begin(orchestrator, args);
  const until = args.background ? "begun" : "ended";
  // Inside a tree, the user is asked by whoever started that.
  const needsPerson = (): boolean =>
    !orchestrator.inside && [plan, ...plan.tasks].some(({ needsYou }) => needsYou !== undefined);
  while (
    !plan.settled &&
    !needsPerson() &&
    performance.now() < deadline &&
    (until === "ended" || plan.state === "checking")
  )
    plan = await orchestrator.waitForPlan(plan.id, { until, timeout: LOOK, signal });

  const listed = new Set(new Set([...plan.tasks.filter(needsUser), ...plan.tasks]).values().take(LISTED));
  const tasks = plan.tasks.filter((task) => listed.has(task));
  const lines = tasks.map((task) => oneLine(`${task.id} ${task.title}: ${describeTask(task)}`, 400));
  const hint = await hintFor(orchestrator, plan);
  const brief = tasks.map(({ id, title, after, state, conversation, commit }) => ({
    id,
    title: oneLine(title, 200),
    after: after.slice(0, LISTED),
    state,
    conversation,
    commit,
  }));
  return result(
    [`${plan.id}: ${describeProgress(plan)}`, lines.join("\n"), plan.error?.message, hint],
    { ...plan, tasks: brief, ...(hint && { hint }) },
    plan.error !== undefined && !args.cancel,
  );
}

export async function landCall(orchestrator: Orchestrator, { session, branch: onto }: Arguments): Promise<ToolResult> {
  const data = await orchestrator.land(session!, { onto });
  return result(
    data.landed.map(({ conversation, branch, commit }) => `${conversation} has landed on ${branch} as ${commit}.`),
    data,
  );
}
