export interface Money {
  /** An exact decimal, such as `0.25`. */
  readonly amount: string;
  readonly currency: string;
}

const PLACES = 9;

/** Billionths, so that sums are exact. Agents report floats, whose noise lies below that. */
export function toNanos(amount: string | number): bigint {
  const [whole = "", fraction = ""] = (typeof amount === "number" ? amount.toFixed(PLACES) : amount).split(".");
  return BigInt(whole + fraction.slice(0, PLACES).padEnd(PLACES, "0"));
}

export function fromNanos(nanos: bigint): string {
  const digits = nanos.toString().padStart(PLACES + 1, "0");
  return `${digits.slice(0, -PLACES)}.${digits.slice(-PLACES)}`.replace(/\.?0*$/, "");
}

/** One sum per currency. */
export function sumMoney(amounts: readonly Money[]): Money[] {
  const sums = new Map<string, bigint>();
  for (const { amount, currency } of amounts) sums.set(currency, (sums.get(currency) ?? 0n) + toNanos(amount));
  return [...sums].map(([currency, nanos]) => ({ amount: fromNanos(nanos), currency }));
}
