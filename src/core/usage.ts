import { sumMoney, toNanos } from "../../machines/domain/money.ts";
import type { Usage } from "../../machines/domain/usage.ts";

export const NO_USAGE: Usage = { inputTokens: null, outputTokens: null, cost: null };

/** A sum is unknown only if all its parts are. */
export function sumUsage(usages: readonly Usage[]): Usage {
  const tokens = (field: "inputTokens" | "outputTokens"): number | null =>
    usages.reduce<number | null>((sum, usage) => (usage[field] === null ? sum : (sum ?? 0) + usage[field]), null);
  const costs = usages.map(({ cost }) => cost).filter((cost) => cost !== null);
  return {
    inputTokens: tokens("inputTokens"),
    outputTokens: tokens("outputTokens"),
    cost: costs.length > 0 ? sumMoney(costs.flat()) : null,
  };
}

export function dollarNanos({ cost }: Usage): number {
  return Number(toNanos(cost?.find(({ currency }) => currency === "USD")?.amount ?? "0"));
}
