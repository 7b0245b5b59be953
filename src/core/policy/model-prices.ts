import { createRequire } from "node:module";
import type * as PriceTable from "@pydantic/genai-prices";
import { TOKEN_KINDS, type Tokens, UNNAMED_MODEL } from "../../../machines/domain/usage.ts";
import { thisFile } from "../../programs.ts";
import type { Config } from "../config/load.ts";

/** US dollars for a million tokens. Cached ones cost as much as others, unless they have a price of their own. */
type Rates = Config["modelPrices"][string];

const looked = new Map<string, Rates | undefined>();
const guessed = new Map<string, Rates>();

/** The table takes 60 ms to load, and most trees never need it. It is never updated over the network. */
const table = (): typeof PriceTable => createRequire(thisFile)("@pydantic/genai-prices") as typeof PriceTable;

function ratesInTable(model: string, providerId?: string): Rates | undefined {
  const prices = table().calcPrice({ input_tokens: 0 }, model, { providerId })?.model_price;
  // A surcharge for a long context depends on each single request, which not every agent tells.
  const [input, output, cachedRead, cachedWrite] = ["input", "output", "cache_read", "cache_write"]
    .map((kind) => prices?.[`${kind}_mtok`])
    .map((price) => (typeof price === "object" ? price.base : price));
  return input === undefined || output === undefined ? undefined : { input, output, cachedRead, cachedWrite };
}

/** Retired and "pro" models, which cost up to 15 times as much, have no cheap cache, and no coding agent runs on one. */
function dearestLike(model: string): Rates {
  const vendors = [table().findProvider({ modelId: model }), table().findProvider({ providerId: "anthropic" })];
  const all = vendors.flatMap((vendor) =>
    (vendor?.models ?? [])
      .flatMap(({ id }) => ratesInTable(id, vendor!.id) ?? [])
      .filter(({ input, cachedRead = input }) => cachedRead * 10 <= input * 1.001)
      .sort((a, b) => b.output - a.output),
  );
  return all[0]!;
}

function ratesFor(model: string, { modelPrices }: Config): Rates | undefined {
  if (model === UNNAMED_MODEL) return undefined;
  if (Object.hasOwn(modelPrices, model)) return modelPrices[model];
  if (!looked.has(model)) looked.set(model, ratesInTable(model));
  return looked.get(model);
}

export interface Estimate {
  /** Billionths of a US dollar, or undefined if no model has a known price. */
  readonly nanos: number | undefined;
  readonly unknownModels: readonly string[];
}

/** May load the table, so never call this within a step. With `guesses`, a model that has no price gets its vendor's dearest. */
export function estimate(tokensByModel: ReadonlyMap<string, Tokens>, config: Config, guesses = false): Estimate {
  let nanos: number | undefined;
  const unknownModels: string[] = [];
  for (const [model, tokens] of tokensByModel) {
    const known = ratesFor(model, config);
    if (!known) unknownModels.push(model);
    if (!known && guesses && !guessed.has(model)) guessed.set(model, dearestLike(model));
    const rates = known ?? (guesses ? guessed.get(model) : undefined);
    if (rates && TOKEN_KINDS.some((kind) => tokens[kind] !== 0))
      nanos = TOKEN_KINDS.reduce(
        (sum, kind) => sum + Math.round(tokens[kind] * (rates[kind] ?? rates.input) * 1000),
        nanos ?? 0,
      );
  }
  return { nanos, unknownModels };
}
