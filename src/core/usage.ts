import { fromNanos, sumMoney, toNanos } from "../../machines/domain/money.ts";
import type { Usage } from "../../machines/domain/usage.ts";

export const NO_USAGE: Usage = { inputTokens: null, outputTokens: null, cost: null };

/** A sum is unknown only if all its parts are. */
export function sumUsage(usages: readonly Usage[]): Usage {
  const tokens = (field: "inputTokens" | "outputTokens"): number | null =>
    usages.reduce<number | null>((sum, usage) => (usage[field] === null ? sum : (sum ?? 0) + usage[field]), null);
  const costs = usages.map(({ cost }) => cost).filter((cost) => cost !== null);
  const part = (field: "cachedReadTokens" | "cachedWriteTokens") => {
    const sum = usages.reduce((total, usage) => total + (usage[field] ?? 0), 0);
    return sum > 0 && { [field]: sum };
  };
  return {
    inputTokens: tokens("inputTokens"),
    outputTokens: tokens("outputTokens"),
    ...part("cachedReadTokens"),
    ...part("cachedWriteTokens"),
    cost: costs.length > 0 ? sumMoney(costs.flat()) : null,
    ...(usages.some(({ estimated }) => estimated) && { estimated: true }),
  };
}

/** The estimate may be negative, where the agent's own figure covers what is counted in another job. */
export function withEstimate(usage: Usage, nanos: number | undefined): Usage {
  if (nanos === undefined) return usage;
  const amount = fromNanos(BigInt(Math.max(0, dollarNanos(usage) + nanos)));
  const others = usage.cost?.filter(({ currency }) => currency !== "USD") ?? [];
  return { ...usage, cost: [{ amount, currency: "USD" }, ...others], estimated: true };
}

export function dollarNanos({ cost }: Usage): number {
  return Number(toNanos(cost?.find(({ currency }) => currency === "USD")?.amount ?? "0"));
}
