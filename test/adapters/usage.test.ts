import { describe, expect, test } from "vitest";
import { modelFailure, refusal } from "../../adapters/agents/failures.ts";
import { UsageMeter } from "../../adapters/agents/usage-meter.ts";
import { RpcError } from "../../adapters/wire/message.ts";
import { sumMoney } from "../../machines/domain/money.ts";
import { UNNAMED_MODEL } from "../../machines/domain/usage.ts";
import { estimate } from "../../src/core/policy/model-prices.ts";

test.for([
  [["5", "0", "5.10"], "5.1"],
  [["0.6", "0.599999"], "0.6"],
  [["0.6", "0.599999", "0.7"], "0.7"],
  // The agent has started again from zero.
  [["5", "1", "2"], "7"],
])("an agent whose total goes %j has spent %s", ([totals, spent]) => {
  const meter = new UsageMeter();
  const growths = totals.map((amount) => meter.costSinceLast({ amount, currency: "USD" }));
  expect(Number(sumMoney(growths)[0].amount)).toBe(Number(spent));
});

describe("an estimate", () => {
  const tokens = { input: 1_000_000, cachedRead: 1_000_000, cachedWrite: 1_000_000, output: 1_000_000 };
  const dollars = (model, modelPrices = {}) => estimate(new Map([[model, tokens]]), { modelPrices }).nanos / 1e9;

  test("prices each kind of token by the table", () => expect(dollars("claude-haiku-4-5")).toBe(1 + 0.1 + 1.25 + 5));

  test("takes the config's price first, and its input price for cached tokens that have none", () =>
    expect(dollars("claude-haiku-4-5", { "claude-haiku-4-5": { input: 2, output: 10, cachedRead: 1 } })).toBe(15));

  test.for(["no-such-model", "constructor"])("leaves %s unpriced", (model) =>
    expect(estimate(new Map([[model, tokens]]), { modelPrices: {} })).toEqual({ unknownModels: [model] }),
  );

  test.for([
    ["gpt-99", "gpt-6-astra"],
    ["claude-opus-99", "claude-opus-4-1"],
    ["no-such-model", "claude-opus-4-1"],
    [UNNAMED_MODEL, "claude-opus-4-1"],
  ])("for a budget takes %j to cost as much as %s", ([model, dearest]) =>
    expect(estimate(new Map([[model, tokens]]), { modelPrices: {} }, true).nanos / 1e9).toBe(dollars(dearest)),
  );
});

test.for([
  [-32003, { resetsAt: "2030-01-02T03:04:05Z" }, { code: "agent.quota", resetsAt: "2030-01-02T03:04:05.000Z" }],
  [-32003, { resetsAt: "soon" }, { code: "agent.quota" }],
  [-32004, undefined, { code: "agent.overloaded" }],
])("ACP's error %i with %j is %j", ([code, data, failure]) =>
  expect(refusal({ agent: "fake", quirks: {} }, new RpcError(code, "No.", data))).toEqual({
    ...failure,
    message: expect.stringContaining("No."),
  }),
);

test.for([
  ["The file quota.ts has a 401 in it", { status: 500 }, "agent.failed"],
  ["Rate limit", { status: 529 }, "agent.overloaded"],
  ["Something", { status: 500, cause: "quota" }, "agent.quota"],
  ["The model is at capacity", {}, "agent.overloaded"],
  ["You are out of credits", {}, "agent.quota"],
])("a failure that says %j, with the facts %j, is %s", ([words, facts, code]) =>
  expect(modelFailure({ agent: "fake", quirks: {} }, words, facts).code).toBe(code),
);
