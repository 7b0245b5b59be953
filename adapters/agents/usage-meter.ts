import { fromNanos, type Money, toNanos } from "../../machines/domain/money.ts";

/** What a whole conversation has used so far, as its agent counts it. */
export interface Totals {
  readonly inputTokens?: number | null;
  readonly outputTokens?: number | null;
  readonly cachedReadTokens?: number | null;
  readonly cachedWriteTokens?: number | null;
  readonly cost?: Money;
}

type TokenTotals = Omit<Totals, "cost">;

/** A zero, or a dip as from rounding, says nothing. A total that falls further has started again from zero. */
function advance(before: bigint, now: bigint): { readonly total: bigint; readonly growth: bigint } {
  if (now >= before) return { total: now, growth: now - before };
  return now === 0n || now * 100n > before * 99n ? { total: before, growth: 0n } : { total: now, growth: now };
}

/** Turns an agent's running totals into what they have grown by. */
export class UsageMeter {
  totals: Totals;

  /** `totals` are the last that an earlier process of this conversation reported. */
  constructor(totals: Totals = {}) {
    this.totals = totals;
  }

  tokensSinceLast(now: TokenTotals): TokenTotals {
    const growths = (Object.keys(now) as (keyof TokenTotals)[]).flatMap((field) => {
      if (now[field] == null) return [];
      const { total, growth } = advance(BigInt(this.totals[field] ?? 0), BigInt(now[field]));
      this.totals = { ...this.totals, [field]: Number(total) };
      return [[field, Number(growth)]];
    });
    return Object.fromEntries(growths) as TokenTotals;
  }

  costSinceLast({ amount, currency }: Money): Money {
    const { cost } = this.totals;
    const { total, growth } = advance(toNanos(cost?.currency === currency ? cost.amount : "0"), toNanos(amount));
    this.totals = { ...this.totals, cost: { amount: fromNanos(total), currency } };
    return { amount: fromNanos(growth), currency };
  }
}
