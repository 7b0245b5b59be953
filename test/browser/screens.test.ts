// With SCREENSHOTS=FOLDER this also saves a picture of each screen.
import { join } from "node:path";
import axeCore from "axe-core";
import { expect } from "vitest";
import { repository, shell } from "../support/repo.ts";
import { delegate, test } from "../support/test.ts";
import { findings, program } from "../verdicts/setup.ts";
import { answerEach, open, update, waiting } from "./setup.ts";

const BEFORE =
  '// Adds up the prices.\nexport function total(items) {\n  return items.reduce((sum, item) => sum - item.price, 0) + "";\n}\n';
const edit = { type: "diff", path: "total.js", oldText: BEFORE, newText: BEFORE.replace("sum -", "sum +") };
const properties = {
  store: { type: "string", title: "Store", enum: ["SQLite", "Postgres"] },
  port: { type: "integer", title: "Port" },
};

const TODO = `- [ ] Add the totals
- [ ] Accept both date orders
- [ ] Make the release
  agent: asker
- [ ] Write the notes (after 2)
`;

/** Each screen, and a text that it has once it is whole. */
const SCREENS = {
  home: ["#/", /In the last 24 hours/],
  new: ["#/new", /Several work side by side/],
  inbox: ["#/inbox", /For lead[^]*Postgres/],
  conversation: ["#/c/lead", /For lead[^]*Look at it/],
  changes: ["#/c/fake-1?tab=changes", /Undo turn 1[^]*Changed tests[^]*item.price[^]*The sum is/],
  comparison: ["#/compare/fake-1,other-1", /The best is fake-1[^]*item.price[^]*item.price/],
  plan: ["#/plan/PLAN", /1 of 4 landed[^]*Which version[^]*Retry[^]*Write the notes/],
  "new-plan": ["#/plan", /Tasks at a time/],
  cost: ["#/cost", /Total/],
  rules: ["#/rules", /would allow/],
  all: ["#/all", /lead/],
  unknown: ["#/c/nobody", /There is no conversation/],
};

async function fill(w) {
  const git = repository(w.cwd, { "total.js": BEFORE, "test/total.js": "total([]);\n" });
  const critic = program(
    `echo '${findings({ severity: "minor", path: "total.js", line: 3, text: "The sum is a **text**." })}'`,
  );
  w.configure({
    agents: {
      critic,
      doer: program('[ "$AGENTCTL_TASK" = 1 ] && echo 1 > one'),
      asker: w.agent({ replies: { "Make the release": [{ form: "Which version?" }] } }),
      fake: w.agent({}, { env: { SIGN: "+" } }),
      other: w.agent({}, { env: { SIGN: "*" } }),
    },
  });
  const mend = [
    shell('sed -i "s/sum -/sum $SIGN/" total.js; echo "total([{}]);" >> test/total.js'),
    { say: "It is **mended**." },
    { cost: 0.25 },
  ];
  await w.run("run", "fake,other", mend, "--check", "grep 'sum +' total.js", "--rounds", "1", "--review", "critic");
  await answerEach(w, "approve", "make deploy", "make deploy", "make deploy");
  const call = update("tool_call", { toolCallId: "1", title: "Look at it", status: "completed" });
  const child = [call, { ask: { kind: "edit", title: "Edit total.js", content: [edit] } }];
  await w.background(
    "run",
    "fake",
    [{ say: "# Plan\n\nSee [the docs](https://example.invalid/) and `code`." }, delegate(child)],
    "--name",
    "lead",
  );
  await waiting(w);
  await w.background("run", "fake", [{ form: "How shall it run?", properties }]);
  git(["config", "user.name", "The User"]);
  git(["config", "user.email", "user@example.invalid"]);
  w.write("TODO.md", TODO);
  const flags = ["--agent", "doer", "--any-order", "--check", "true", "--no-sandbox", "--background"];
  return (await w.json("plan", "TODO.md", ...flags)).data.id;
}

async function faultsOf(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  const { violations } = await page.evaluate(() => axe.run());
  const overflow = await page.evaluate(() =>
    [...document.querySelectorAll("html, main, aside")]
      .filter((box) => box.scrollWidth > box.clientWidth)
      .map(({ tagName }) => `${tagName} is too wide`),
  );
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
  return [...found, ...overflow].map((fault) => `${name}: ${fault}`);
}

test.for(["light", "dark"])(
  "every screen passes axe and fits, wide and at 390 px, in the %s",
  { timeout: 300_000 },
  async (colorScheme, { w }) => {
    const plan = await fill(w);
    const page = await open(w, "#/", { colorScheme });
    await page.evaluate(axeCore.source);
    await page.go(SCREENS.changes[0]);
    await page.button("Comment on line 2").last().click();
    await page.keyboard.type("Call it sum.");
    const faults = [];
    for (const width of [1280, 390]) {
      await page.setViewportSize({ width, height: 900 });
      const check = async (name) => faults.push(...(await faultsOf(page, `${name}-${width}-${colorScheme}`)));
      for (const [name, [hash, text]] of Object.entries(SCREENS)) {
        await page.go(hash.replace("PLAN", plan));
        await page.shows(text);
        // A disabled button is exempt from the rules of contrast.
        await expect.poll(() => page.main.locator("button:disabled:not(.composer *)").count()).toBe(0);
        await check(name);
      }
      await page.go("#/plan");
      await page.getByLabel("File", { exact: true }).fill("TODO.md");
      await page.getByRole("checkbox", { name: "Sandbox" }).uncheck();
      await page.button("Show the dry run").click();
      await page.button("Start the plan").click({ trial: true });
      await check("dry-run");
      await page.go(SCREENS.changes[0]);
      await page.button("Discard fake-1").click();
      await page.button("Discard", page.dialog).click({ trial: true });
      await check("dialog");
      await page.keyboard.press("Escape");
    }
    await page.go("#/inbox");
    await page.button("Deny").click();
    await page.shows(/It was denied/);
    await w.run("web", "stop");
    await page.shows(/does not answer/);
    expect([...faults, ...(await faultsOf(page, `away-390-${colorScheme}`))]).toEqual([]);
  },
);
