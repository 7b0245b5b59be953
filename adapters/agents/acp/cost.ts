import { fromNanos, type Money, sumMoney, toNanos } from "../../../machines/money.ts";

/** ACP reports a running total for the session. This makes a cost per turn of it. */
export class CostMeter {
  #total: Money | undefined;
  #turn: Money[] = [];

  /** `total` is the last one that an earlier process of this session reported. */
  constructor(total: Money | undefined) {
    this.#total = total;
  }

  get total(): Money | undefined {
    return this.#total;
  }

  newTurn(): void {
    this.#turn = [];
  }

  /** Returns what this turn has cost so far. */
  note(amount: number, currency: string): Money[] {
    const now = toNanos(amount);
    const before = this.#total?.currency === currency ? toNanos(this.#total.amount) : 0n;
    this.#total = { amount: fromNanos(now), currency };
    // A total that falls has started again from zero.
    return (this.#turn = sumMoney([...this.#turn, { amount: fromNanos(now < before ? now : now - before), currency }]));
  }
}
