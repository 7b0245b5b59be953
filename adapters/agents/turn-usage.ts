import { type Money, sumMoney } from "../../machines/domain/money.ts";
import {
  addTokens,
  type ContextWindow,
  NO_TOKENS,
  type Tokens,
  UNNAMED_MODEL,
  type Usage,
} from "../../machines/domain/usage.ts";
import type { Host } from "./adapter.ts";
import type { Totals } from "./usage-meter.ts";

type ByModel = Map<string, Tokens>;

function add(counts: ByModel, model: string | undefined, tokens: Tokens, times = 1): void {
  model ??= UNNAMED_MODEL;
  counts.set(model, addTokens(counts.get(model) ?? NO_TOKENS, tokens, times));
}

/** Vendors differ in whether their count of input has the cached tokens in it. */
export function tokensOf(counts: Omit<Totals, "cost">, input: "includes cached" | "excludes cached"): Tokens {
  const [cachedRead, cachedWrite] = [counts.cachedReadTokens ?? 0, counts.cachedWriteTokens ?? 0];
  const cached = input === "includes cached" ? cachedRead + cachedWrite : 0;
  return {
    input: Math.max(0, (counts.inputTokens ?? 0) - cached),
    cachedRead,
    cachedWrite,
    output: counts.outputTokens ?? 0,
  };
}

/** Adds up one turn's requests, and says which of their tokens the cost that the agent reports has yet to cover. */
export class TurnUsage {
  readonly #host: Pick<Host, "usage">;
  /** Tokens of subagents, which are counted in their own jobs and will be in the agent's next figure as well. */
  readonly #below: ByModel;
  readonly #isSubagent: boolean;
  #tokens: Tokens | undefined;
  #exact = false;
  #cost: readonly Money[] | undefined;
  #sinceCost: ByModel = new Map();
  readonly #countedBelow: ByModel = new Map();

  /** `below` lasts for as long as the agent's process. */
  constructor(host: Pick<Host, "usage">, below: ByModel = new Map(), isSubagent = false) {
    this.#host = host;
    this.#below = below;
    this.#isSubagent = isSubagent;
  }

  /** So that a budget can say at once if it cannot price the model. */
  announce(model: string): void {
    add(this.#sinceCost, model, NO_TOKENS);
    this.tell();
  }

  request(model: string | undefined, tokens: Tokens, { rough = false } = {}): void {
    this.#tokens = addTokens(this.#tokens ?? NO_TOKENS, tokens);
    this.#exact ||= !rough;
    add(this.#sinceCost, model, tokens);
    if (this.#isSubagent) add(this.#below, model, tokens);
    this.tell();
  }

  /** The figures that end a turn. They can leave out some of its requests, so exact ones that came before stand. */
  total(model: string | undefined, tokens: Tokens): void {
    if (this.#exact) return;
    [this.#tokens, this.#sinceCost] = [tokens, new Map()];
    if (!this.#cost) add(this.#sinceCost, model, tokens);
    this.tell();
  }

  /** By how much the agent's own figure has grown. It covers every request so far, its subagents' too. */
  cost(growth: Money, context?: ContextWindow): void {
    this.#cost = sumMoney([...(this.#cost ?? []), growth]);
    this.#sinceCost.clear();
    for (const [model, tokens] of this.#below) add(this.#countedBelow, model, tokens);
    this.#below.clear();
    this.tell(context);
  }

  tell(context?: ContextWindow): void {
    const unpriced = new Map(this.#sinceCost);
    for (const [model, tokens] of this.#countedBelow) add(unpriced, model, tokens, -1);
    this.#host.usage(
      { ...(this.#tokens && countsOf(this.#tokens)), ...(this.#cost && { cost: this.#cost }) },
      { context, unpriced },
    );
  }
}

function countsOf({ input, cachedRead, cachedWrite, output }: Tokens): Partial<Usage> {
  return {
    inputTokens: input + cachedRead + cachedWrite,
    outputTokens: output,
    cachedReadTokens: cachedRead,
    cachedWriteTokens: cachedWrite,
  };
}
