import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect, onTestFinished } from "vitest";
import { createOrchestrator } from "../../src/index.ts";
import { test } from "../support/test.ts";

/** An orchestrator whose user has allowed one command three times, with no scan since. */
async function afterThreeAnswers(w, others) {
  const asker = async ({ ask }) => String(await ask({ kind: "execute", title: "npm test" }));
  const agents = await createOrchestrator({ home: w.home, config: true, agents: { asker, ...others } });
  onTestFinished(() => agents.close());
  for (let round = 0; round < 3; round++) {
    const job = await agents.run({ agent: "asker", prompt: "ask", cwd: w.cwd, inbox: true });
    for await (const { approval } of job.events({ types: ["approval_requested"] }))
      await agents.answer(approval.id, "allow", "terminal");
  }
  return agents;
}

test("scans and changes that come at once take effect one after the other", async ({ w }) => {
  const agents = await afterThreeAnswers(w);
  const [, [{ id, evidence }]] = await Promise.all([agents.scanRules(), agents.scanRules()]);
  expect(evidence.allowed).toBe(3);

  const changes = [{ type: "adopt" }, { type: "adopt" }, { type: "reject", reason: "No" }];
  expect(await Promise.allSettled(changes.map((change) => agents.changeRule(id, change)))).toMatchObject([
    { value: { state: "adopted", version: 1 } },
    { reason: { code: "rule.not_applicable" } },
    { reason: { code: "rule.not_applicable" } },
  ]);
  const [{ file, audit }] = await agents.rules();
  expect(readFileSync(file, "utf8")).toContain('"version": 1');
  expect(audit.map(({ step }) => step)).toEqual(["scan", "adopt"]);
});

test("a rule that the journal fails to record is not left in force", async ({ w }) => {
  const agents = await afterThreeAnswers(w);
  const [{ id }] = await agents.scanRules();
  using other = new DatabaseSync(join(w.home, "journal.db"));
  other.exec("CREATE TRIGGER refuse BEFORE UPDATE ON rules BEGIN SELECT raise(ABORT, 'refused'); END");
  await expect(agents.changeRule(id, { type: "adopt" })).rejects.toThrow("refused");
  expect(existsSync(join(w.home, "rules"))).toBe(true);
  expect(existsSync(join(w.home, "rules", `${id}.json`))).toBe(false);
});

test("a rule that is adopted or rolled back while a turn runs holds for its next request", async ({ w }) => {
  let change;
  const agents = await afterThreeAnswers(w, {
    async changer({ ask }) {
      const answers = [];
      for (const next of [{ type: "adopt" }, { type: "rollback", version: 0 }]) {
        await change(next);
        answers.push(await ask({ kind: "execute", title: "npm test" }));
      }
      return answers.join();
    },
  });
  const [{ id }] = await agents.scanRules();
  change = (next) => agents.changeRule(id, next);
  expect((await (await agents.run({ agent: "changer", prompt: "go", cwd: w.cwd })).wait()).reply).toBe("true,false");
});
