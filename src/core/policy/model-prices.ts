import { createRequire } from "node:module";
import type * as PriceTable from "@pydantic/genai-prices";
import { TOKEN_KINDS, type Tokens } from "../../../machines/domain/usage.ts";
import { thisFile } from "../../programs.ts";
import type { Config } from "../config/load.ts";

/** US dollars for a million tokens. Cached ones cost as much as others, unless they have a price of their own. */
type Rates = Config["modelPrices"][string];

const looked = new Map<string, Rates | undefined>();

/** The table takes 60 ms to load, and most trees never need it. It is never updated over the network. */
function ratesInTable(model: string): Rates | undefined {
  const { calcPrice } = createRequire(thisFile)("@pydantic/genai-prices") as typeof PriceTable;
  const prices = calcPrice({ input_tokens: 0 }, model)?.model_price;
  // A surcharge for a long context depends on each single request, which not every agent tells.
  const [input, output, cachedRead, cachedWrite] = ["input", "output", "cache_read", "cache_write"]
    .map((kind) => prices?.[`${kind}_mtok`])
    .map((price) => (typeof price === "object" ? price.base : price));
  return input === undefined || output === undefined ? undefined : { input, output, cachedRead, cachedWrite };
}

function ratesFor(model: string, { modelPrices }: Config): Rates | undefined {
  if (Object.hasOwn(modelPrices, model)) return modelPrices[model];
  if (!looked.has(model)) looked.set(model, ratesInTable(model));
  return looked.get(model);
}

export interface Estimate {
  /** Billionths of a US dollar, or undefined if no model has a known price. */
  readonly nanos: number | undefined;
  readonly unknownModels: readonly string[];
}

/** May load the table, so never call this within a step. */
export function estimate(tokensByModel: ReadonlyMap<string, Tokens>, config: Config): Estimate {
  let nanos: number | undefined;
  const unknownModels: string[] = [];
  for (const [model, tokens] of tokensByModel) {
    const rates = ratesFor(model, config);
    if (!rates) unknownModels.push(model);
    else if (TOKEN_KINDS.some((kind) => tokens[kind] !== 0))
      nanos = TOKEN_KINDS.reduce(
        (sum, kind) => sum + Math.round(tokens[kind] * (rates[kind] ?? rates.input) * 1000),
        nanos ?? 0,
      );
  }
  return { nanos, unknownModels };
}
