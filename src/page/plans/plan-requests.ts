// Starting a plan, so that nothing runs but what its dry run has shown.
import type { Plan } from "../../api/plan-records.ts";
import type { PlanOptions } from "../../api/requests/plans.ts";
import { path, post } from "../data/http.ts";
import { agreedPrices } from "../data/start.ts";

/** It starts nothing, so no price needs agreeing to yet. */
export const dryRun = (options: PlanOptions): Promise<Plan> =>
  post("/plans", { ...options, dryRun: true, confirmCost: true });

export const isAsShown = (...both: [Plan, Plan]): boolean =>
  new Set(
    both.map(({ branch, base, tasks }) =>
      JSON.stringify([
        branch,
        base,
        tasks.map(({ id, title, after, agent, check }) => [id, title, after, agent, check?.command]),
      ]),
    ),
  ).size === 1;

/** The same plan started twice is one plan. */
export async function startPlan(options: PlanOptions, { tasks }: Plan): Promise<Plan> {
  const agents = new Set(tasks.flatMap(({ agent, state }) => (state === "done" || state === "landed" ? [] : agent)));
  const agreed = await agreedPrices([...agents].map((agent) => ({ agent, cwd: options.cwd, prompt: "?" })));
  const prices = agreed.filter((price) => price !== undefined);
  return post("/plans", { ...options, confirmCost: prices.length > 1 || prices[0] });
}

export const resumePlan = (id: string, settings: object = {}): Promise<Plan> =>
  post(path`/plans/${id}/resume`, settings);
