import { type Money, sumMoney } from "./money.ts";

/** Null is unknown, which is not zero. */
export interface Usage {
  /** All that the model read, from its cache or not. */
  readonly inputTokens: number | null;
  readonly outputTokens: number | null;
  /** The parts of `inputTokens` that were read from the cache, and written to it. Missing if there were none. */
  readonly cachedReadTokens?: number;
  readonly cachedWriteTokens?: number;
  /** One amount per currency. */
  readonly cost: readonly Money[] | null;
  /** Some of `cost` was worked out from tokens and a table of prices, and is not the agent's own figure. */
  readonly estimated?: true;
}

/** In tokens. */
export interface ContextWindow {
  readonly used: number;
  readonly size: number;
}

export const TOKEN_KINDS = ["input", "cachedRead", "cachedWrite", "output"] as const;

/** By how they are priced, so `input` is only what no cache was involved in. */
export type Tokens = Readonly<Record<(typeof TOKEN_KINDS)[number], number>>;

export const NO_TOKENS: Tokens = { input: 0, cachedRead: 0, cachedWrite: 0, output: 0 };

export function addTokens(a: Tokens, b: Tokens, times = 1): Tokens {
  return Object.fromEntries(TOKEN_KINDS.map((kind) => [kind, a[kind] + times * b[kind]])) as Tokens;
}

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

/** Stands for the model of tokens that come with none. */
export const UNNAMED_MODEL = "";
