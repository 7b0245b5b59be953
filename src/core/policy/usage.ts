import { fromNanos, toNanos } from "../../../machines/domain/money.ts";
import type { Usage } from "../../../machines/domain/usage.ts";

export const NO_USAGE: Usage = { inputTokens: null, outputTokens: null, cost: null };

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
