import { readdirSync } from "node:fs";
import { describe, expect } from "vitest";
import { test } from "../support/test.ts";
import { eventsOf, withRealAgents, writeHome } from "./setup.ts";

/** In the table of prices: 4, 0.20 and 20 dollars for a million tokens. The Codex of these tests has a model that it lacks. */
const RATES = { input: 4, cachedRead: 0.2, output: 20 };
const MODELS = { claude: "claude-opus-5-5", codex: "gpt-6.3-astra" };
/** Six cents. Were the cached tokens priced like the others, it would be 44. */
const tokens = { input: 5000, cached: 100_000, output: 1000 };

async function withPrices(w, scripts) {
  const model = await withRealAgents(w, scripts);
  writeHome(w, "state/config.json", { approve: "all", modelPrices: { [MODELS.codex]: RATES } });
  return model;
}

describe.for(["claude", "codex"])("%s under a budget", (agent) => {
  test("is stopped within two requests, in a turn of 40 commands", async ({ w }) => {
    const steps = Array.from({ length: 40 }, (_, index) => ({ shell: `touch ${index}`, tokens }));
    await withPrices(w, { "work hard": steps });
    const { code, error, data } = await w.json("run", agent, "work hard", "--budget", "0.25");
    expect([code, error.code]).toEqual([3, "limit.budget"]);
    // The fifth request passes the budget.
    expect(readdirSync(w.cwd).length).toBeOneOf([4, 5]);
    expect(Number(data.usage.total.cost[0].amount)).toBeGreaterThan(0.25);
    expect(Number(data.usage.total.cost[0].amount)).toBeLessThan(0.25 + 2 * 0.06);
  });

  test("keeps a result that was complete as it passed the budget, and counts cached tokens by kind", async ({ w }) => {
    await withPrices(w, {
      "work a little": [
        { shell: "touch done", tokens },
        { say: "All done.", tokens },
      ],
    });
    const { code, data } = await w.json("run", agent, "work a little", "--budget", "0.1");
    expect([code, data.reply]).toEqual([0, "All done."]);
    expect(data.usage.own).toMatchObject({ inputTokens: 210_000, cachedReadTokens: 200_000, outputTokens: 2000 });
    expect(Number(data.usage.own.cost[0].amount)).toBeCloseTo(0.12, 2);
    expect([data.usage.own.estimated, data.cost]).toEqual([agent === "codex" ? true : undefined, undefined]);
  });
});

test("a model with no known price stays unpriced, but under a budget counts as its vendor's dearest", async ({ w }) => {
  await withRealAgents(w, { spend: Array(8).fill({ shell: "true", tokens }) });
  expect((await w.json("run", "codex", "hello")).data.usage).toMatchObject({ own: { cost: null }, unpriced: 1 });
  const { error, data } = await w.json("run", "codex", "spend", "--budget", "0.3");
  expect([error.code, data.usage.own.estimated]).toEqual(["limit.budget", true]);
  expect((await eventsOf(w, data.id))[1].text).toContain(`The model ${MODELS.codex} has no known price`);
});
