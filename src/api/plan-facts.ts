// What every front says of a plan.
import type { Failure } from "../../machines/domain/failure.ts";
import type { TaskState } from "../../machines/domain/plan.ts";
import { describeCheck, describeReview } from "../text/changes.ts";
import { oneLine } from "../text/safe.ts";
import { someOf } from "../text/some-of.ts";
import type { Plan, PlanTask } from "./plan-records.ts";
import { totalCostOf } from "./tree.ts";

export const shortCommit = (commit: string): string => commit.slice(0, 8);

export const needsUser = ({ state, needsYou }: PlanTask): boolean => needsYou !== undefined || state === "failed";

/** `7 of 8 landed on agentctl/todo, 4.10 USD`. Tasks that were ticked beforehand do not count. */
export function describeProgress({ tasks, branch, usage, unpriced, state: stateOfPlan }: Plan): string {
  const count = (state: TaskState): number => tasks.filter((task) => task.state === state).length;
  const parts = [
    `${count("landed")} of ${tasks.length - count("done")} landed on ${branch}`,
    stateOfPlan === "checking" && "checking the base",
    stateOfPlan === "publishing" && "writing the pull request",
    ...(["working", "landing"] as const).map((state) => count(state) > 0 && `${count(state)} ${state}`),
    (stateOfPlan === "cancelled" || stateOfPlan === "interrupted") && stateOfPlan,
    usage.cost && totalCostOf(usage, unpriced),
  ];
  return parts.filter(Boolean).join(", ");
}

/** Its first line, and the rest too if that only leads up to it. */
export function gistOfFailure({ message }: Failure): string {
  const [first, ...rest] = message.split("\n") as [string, ...string[]];
  return first.endsWith(":") ? `${first} ${oneLine(rest.join(" "), 300)}` : first;
}

/** One line, which may hold an agent's words. */
export function describeTask({ state, needsYou, error, commit, check, review, conversation }: PlanTask): string {
  if (needsYou !== undefined) return `needs you: ${needsYou}`;
  if (state === "failed") return `failed: ${gistOfFailure(error!)}`;
  if (state === "working" || state === "landing")
    return conversation === undefined ? state : `${state} (${conversation})`;
  if (state !== "landed") return state;
  const facts = [
    `landed as ${shortCommit(commit!)}`,
    check && `check ${describeCheck(check)}`,
    check?.changedTests?.length && `changed tests: ${someOf(check.changedTests)}`,
    review && describeReview(review),
  ];
  return facts.filter(Boolean).join(", ");
}
