import { fromNanos, type Money, sumMoney, toNanos } from "../../machines/domain/money.ts";
import type { Usage } from "../../machines/domain/usage.ts";

/** What a whole conversation has used so far, as its agent counts it. */
export interface Totals {
  readonly inputTokens?: number | null;
  readonly outputTokens?: number | null;
  readonly cost?: Money;
}

/** A total that falls has started again from zero. */
function growth(before: bigint, now: bigint): bigint {
  return now < before ? now : now - before;
}

/** Makes a turn's own usage of running totals. */
export class UsageMeter {
  #turn: { -readonly [Field in keyof Usage]?: Usage[Field] } = {};
  totals: Totals;

  /** `totals` are the last that an earlier process of this conversation reported. */
  constructor(totals: Totals = {}) {
    this.totals = totals;
  }

  newTurn(): void {
    this.#turn = {};
  }

  /** Returns what this turn has used so far. */
  note(now: Totals): Partial<Usage> {
    const [before, turn] = [this.totals, this.#turn];
    for (const field of ["inputTokens", "outputTokens"] as const) {
      if (now[field] != null)
        turn[field] = (turn[field] ?? 0) + Number(growth(BigInt(before[field] ?? 0), BigInt(now[field])));
    }
    if (now.cost) {
      const { amount, currency } = now.cost;
      const spent = growth(toNanos(before.cost?.currency === currency ? before.cost.amount : "0"), toNanos(amount));
      turn.cost = sumMoney([...(turn.cost ?? []), { amount: fromNanos(spent), currency }]);
    }
    this.totals = { ...before, ...Object.fromEntries(Object.entries(now).filter(([, value]) => value != null)) };
    return { ...turn };
  }
}
