import { timeoutInMillis } from "../../api/deadline.ts";
import type { Orchestrator } from "../../api/orchestrator.ts";
import { describeProgress, describeTask } from "../../api/plan-facts.ts";
import type { Plan } from "../../api/plan-records.ts";
import { clip } from "../../text/safe.ts";
import type { Invocation } from "../invocation.ts";
import { taskLine } from "../terminal/plan.ts";
import { LateGate } from "./late-gate.ts";

/** In seconds. A large plan is read less often, since each look carries all of it. */
const lookAfter = ({ tasks }: Plan): number => Math.max(0.25, tasks.length / 500);

const BAR_WIDTH = 20;

interface FollowOptions {
  readonly isGate: boolean;
  readonly until?: "begun";
  readonly timeout?: string;
  /** It goes on if this command ends. */
  readonly lasts?: boolean;
}

function barOf(plan: Plan): string {
  const tasks = plan.tasks.filter(({ state }) => state !== "done");
  const filled = Math.floor((BAR_WIDTH * tasks.filter(({ state }) => state === "landed").length) / (tasks.length || 1));
  return `[${"#".repeat(filled).padEnd(BAR_WIDTH, "·")}] ${describeProgress(plan)}`;
}

/** Shows each task as it changes, until the plan has settled. A signal ends the command, and not the plan. */
export async function followPlan(
  invocation: Invocation,
  orchestrator: Orchestrator,
  first: Plan,
  { isGate, until, timeout, lasts = !invocation.has("no-daemon") }: FollowOptions,
): Promise<Plan> {
  const [{ output }, signal] = [invocation, invocation.interruption()];
  const deadline = timeout === undefined ? Infinity : performance.now() + timeoutInMillis(timeout);
  const isLive = output.format === "text" && output.screen.isTerminal;
  const shown = new Map(
    first.tasks.filter(({ job }) => job === undefined).map((task) => [task.id, describeTask(task)]),
  );
  using gate = isGate && !orchestrator.inside ? new LateGate(invocation, orchestrator) : undefined;
  invocation.unfinished = lasts ? [first.id] : [];
  let plan = first;
  try {
    for (; !plan.settled && performance.now() < deadline && (until === undefined || plan.state === "checking");) {
      invocation.soFar = plan;
      const asking = [plan, ...plan.tasks].flatMap(({ job, needsYou }) => (needsYou === undefined ? [] : job!));
      for (const task of plan.tasks.filter((one) => shown.get(one.id) !== describeTask(one))) {
        shown.set(task.id, describeTask(task));
        output.event(task);
        // A task has its conversation a moment after it has begun.
        if (task.state !== "working" || task.conversation) output.remark(taskLine(task, output.screen.width - 2));
        if (!gate && task.needsYou !== undefined) output.remark("`agentctl approvals` shows that, and how to answer.");
      }
      // A question at the terminal needs the last line.
      if (isLive && !gate?.isAsking)
        output.screen.question(gate && asking.length > 0 ? "" : clip(barOf(plan), output.screen.width));
      gate?.attendOnly(asking);
      plan = await orchestrator.waitForPlan(plan.id, { until, timeout: lookAfter(plan), signal });
    }
  } finally {
    if (isLive) output.screen.question("");
  }
  invocation.unfinished = [];
  return plan;
}
