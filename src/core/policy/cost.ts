import { isDeepStrictEqual } from "node:util";
import type { JobRow, JobSettings } from "../../../adapters/journal/jobs.ts";
import { type ContentBlock, textOf } from "../../../machines/domain/content.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { chargeFor, describePrice, isFree, type Money, type Price, toNanos } from "../../../machines/domain/money.ts";
import type { Usage } from "../../../machines/domain/usage.ts";
import type { Job } from "../../api/records.ts";

const BYTES_PER_TOKEN = 4;

/** For a price by tokens it is only a floor: the prompt's own. */
export function estimateFor(price: Price, prompt: readonly ContentBlock[]): Money {
  return chargeFor(price, Buffer.byteLength(textOf(prompt)) / BYTES_PER_TOKEN);
}

export function describeCost(price: Price, { amount, currency }: Money): string {
  return `${describePrice(price)}${price.per === "mtok" ? `, so at least ${amount} ${currency}` : ""}`;
}

export interface Asker {
  readonly agent: string;
  readonly confirmCost: boolean | Price | undefined;
  readonly budget: string | null;
  /** Set inside a tree: what the budget of its root has left, in billionths of a US dollar. */
  readonly tree: { readonly budgetLeft: number | null } | undefined;
  /** An editor holds the conversation. It has no way to confirm with the prompt, but it has a gate. */
  readonly attended: boolean;
}

function withinBudget(left: number | null, { amount, currency }: Money): boolean {
  return left !== null && currency === "USD" && left > 0 && Number(toNanos(amount)) <= left;
}

/** Who agrees to the cost. Inside a tree, a model's own word counts for nothing. */
export function consentTo(
  price: Price,
  prompt: readonly ContentBlock[],
  { agent, confirmCost, budget, tree, attended }: Asker,
): JobSettings["cost"] {
  const estimate = estimateFor(price, prompt);
  const by = (who: NonNullable<JobSettings["cost"]>["by"]) => ({ price, estimate, by: who });
  const costs = `${agent} costs ${describeCost(price, estimate)}`;
  if (isFree(price)) return by(null);
  if (budget !== null && estimate.currency === "USD" && toNanos(estimate.amount) > toNanos(budget))
    throw new AgentctlError("limit.budget", `${costs}, which is above the budget of ${budget} USD. Nothing was sent.`);
  if (tree) return by(withinBudget(tree.budgetLeft, estimate) ? "budget" : "gate");
  if (confirmCost === true || isDeepStrictEqual(confirmCost, price)) return by("caller");
  if (attended) return by("gate");
  throw new AgentctlError("cost.unconfirmed", `${costs}. Nothing was sent, because that has not been agreed to.`);
}

/** A price takes the place of the cost that an agent reports. A report or a subagent is part of the job that it hangs under. */
export function charged({ settings: { cost, placement }, origin }: JobRow, reported: Usage): Usage {
  if (!cost) return reported;
  const { estimated: _, ...usage } = reported;
  const { price } = cost;
  const { inputTokens, outputTokens } = usage;
  if (isFree(price) || (price.per === "job" && (origin === "report" || placement.kind === "subagent")))
    return { ...usage, cost: [{ amount: "0", currency: price.currency }] };
  if (price.per === "mtok" && inputTokens === null && outputTokens === null) return { ...usage, cost: null };
  return { ...usage, cost: [chargeFor(price, (inputTokens ?? 0) + (outputTokens ?? 0))] };
}

export function costOf({ settings: { cost }, startedAt, usage }: JobRow): Job["cost"] {
  if (!cost) return undefined;
  const given = cost.by !== null && (cost.by !== "gate" || startedAt !== null);
  return {
    price: cost.price,
    confirmed: given ? cost.estimate : null,
    confirmedBy: given ? cost.by : null,
    charged: usage.cost?.[0] ?? null,
  };
}
