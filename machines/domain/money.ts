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

export interface Price extends Money {
  /** `mtok` is a million tokens, in and out. */
  readonly per: "job" | "mtok";
}

export const isFree = ({ amount }: Money): boolean => toNanos(amount) === 0n;

export function describePrice({ amount, currency, per }: Price): string {
  return `${amount} ${currency} ${per === "job" ? "a job" : "a million tokens"}`;
}

/** What one job comes to, rounded up to a billionth. */
export function chargeFor({ amount, currency, per }: Price, tokens: number): Money {
  const nanos = per === "job" ? toNanos(amount) : (toNanos(amount) * BigInt(Math.ceil(tokens)) + 999_999n) / 1_000_000n;
  return { amount: fromNanos(nanos), currency };
}
