import { expect } from "vitest";
import { numbered, repository, work } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { open } from "./setup.ts";

/** The window's height, and the milliseconds between the two clicks. */
const TRIALS = [
  [330, 40],
  [400, 250],
  [470, 550],
];
const COMMANDS = ["build", "lint", "docs", "pack", "sign", "ship"].map((name) => `make ${name}`);

/** A mouse whose clicks carry the time that they are given, so that a slow machine does not part a double click. */
async function mouseOf(page) {
  const session = await page.context().newCDPSession(page);
  await page.evaluate(() => {
    window.clicked = [];
    document.addEventListener(
      "click",
      ({ target }) => clicked.push(target.closest("button, a, summary")?.textContent),
      true,
    );
  });
  return {
    async click({ x, y }, time, clickCount = 1) {
      for (const type of ["mousePressed", "mouseReleased"])
        await session.send("Input.dispatchMouseEvent", {
          type,
          x,
          y,
          button: "left",
          clickCount,
          timestamp: time / 1000,
        });
    },
    async restOn(control) {
      await control.click({ trial: true });
      const { x, y, width, height } = await control.boundingBox();
      const point = { x: Math.round(x + width / 2), y: Math.round(y + height / 2) };
      await page.mouse.move(0, 0);
      await page.mouse.move(point.x, point.y);
      return point;
    },
    controlAt: (point) =>
      page.evaluate(({ x, y }) => {
        const control = document.elementFromPoint(x, y).closest("button, a, summary");
        return control?.ariaLabel ?? control?.textContent;
      }, point),
    /** The controls that clicks have reached since the last call. */
    reached: () => page.evaluate(() => clicked.splice(0).filter(Boolean)),
  };
}

const run = (page, script) => page.api("/jobs", { agent: "fake", prompt: JSON.stringify(script) });
const fail = async (page) => page.api(`/jobs/${(await run(page, [{ fail: "No" }])).id}?wait=60s`);

async function answer(page, command, decision) {
  const find = async () => (await page.api("/approvals")).approvals.find((one) => one.command === command);
  await expect.poll(find).toBeDefined();
  await page.api(`/approvals/${(await find()).id}`, decision);
}

async function answerAll(page, decision) {
  await run(
    page,
    COMMANDS.map((ask) => ({ ask })),
  );
  for (const command of COMMANDS) await answer(page, command, decision);
}

/** Each fills a list with buttons of one name, one for each command unless it has a `count`. `before` prepares a trial. */
const LISTS = {
  "Clear the resolved": {
    count: 1,
    async fill(page) {
      for (const ask of ["sudo one", "sudo two", "sudo three"]) await run(page, [{ ask }]);
      await run(
        page,
        COMMANDS.map((ask) => ({ ask })),
      );
      await page.go("#/inbox");
    },
    async before(page, trial) {
      await page.card(COMMANDS[trial]).waitFor();
      await answer(page, COMMANDS[trial], { answer: "deny" });
      await page.card(COMMANDS[trial + 1]).waitFor();
      await page.shows(/It was denied/);
    },
  },
  Resume: {
    fill: (page) => Promise.all(COMMANDS.map(() => fail(page))),
    before: (page, trial) =>
      expect.poll(() => page.getByRole("region", { name: "Done" }).locator("article").count()).toBe(trial),
  },
  Reopen: {
    async fill(page) {
      await answerAll(page, { answer: "allow" });
      for (const { id } of (await page.api("/rules/scan", {})).rules)
        await page.api(`/rules/${id}/reject`, { reason: "No" });
      await page.go("#/rules");
    },
  },
  Revoke: {
    async fill(page) {
      await answerAll(page, { answer: "allow", always: true });
      await page.go("#/c/fake-1");
      await expect.poll(page.states).toEqual(["completed"]);
      await page.getByText("Always allowed (6)").click();
    },
  },
  Cancel: {
    async fill(page) {
      await run(page, [{ hang: true }]);
      for (const prompt of COMMANDS.slice(1)) await page.api("/conversations/fake-1/jobs", { prompt });
      await page.go("#/c/fake-1");
      await expect.poll(page.states).toHaveLength(6);
    },
  },
  "Remove the comment": {
    async fill(page, w) {
      repository(w.cwd, { notes: "" });
      await work(w, `printf '${numbered()}' > notes`, "--worktree");
      await page.go("#/c/fake-1?tab=changes");
      for (const line of [1, 2, 3, 4, 5, 6]) await page.button(`Comment on line ${line}`).click();
    },
  },
};

test.for(Object.keys(LISTS))("a double click on %s in a scrolled list acts once", async (name, { w }) => {
  const page = await open(w);
  await LISTS[name].fill(page, w);
  const [mouse, buttons] = [await mouseOf(page), page.locator("button:visible", { hasText: name })];
  for (const [trial, [height, delay]] of TRIALS.entries()) {
    await page.setViewportSize({ width: 1100, height });
    await LISTS[name].before?.(page, trial);
    const count = LISTS[name].count ?? COMMANDS.length - trial;
    await expect.poll(() => buttons.count()).toBe(count);
    await page.main.evaluate((main) => main.scrollTo(0, main.scrollHeight));
    let point, time;
    // The list may still move as it is aimed at, and then this click is rightly ignored too.
    async function clickOnce() {
      [point, time] = [await mouse.restOn(buttons.nth(Math.max(0, count - 2))), Date.now()];
      await mouse.click(point, time);
      return mouse.reached();
    }
    await expect.poll(clickOnce).toEqual([name]);
    await expect.poll(() => buttons.count()).toBe(count - 1);
    await mouse.click({ x: point.x + 2, y: point.y + 1 }, time + delay, 2);
    expect(await mouse.reached()).toEqual([]);
  }
});

test("a button that an event has moved under a resting pointer ignores it, but only for a moment", async ({ w }) => {
  const page = await open(w);
  await fail(page);
  const mouse = await mouseOf(page);
  const [point, time] = [await mouse.restOn(page.button("Resume fake-1")), Date.now()];
  await fail(page);
  await expect.poll(() => mouse.controlAt(point)).toBe("Resume fake-2");
  await mouse.click(point, time + 100);
  expect(await mouse.reached()).toEqual([]);
  await mouse.click(point, Date.now() + 1000);
  expect(await mouse.reached()).toEqual(["Resume"]);
});
