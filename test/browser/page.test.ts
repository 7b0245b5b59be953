import { expect } from "vitest";
import { delegate, test } from "../support/test.ts";
import { visit } from "./setup.ts";

const open = async (w, options) => visit((await w.json("web", "--port", "0")).data, options);
const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });
const states = (page) => page.getByRole("table", { name: "Jobs" }).locator("tbody td:nth-child(2)").allInnerTexts();
const diff = { type: "diff", path: "/notes", oldText: "same\nold\n", newText: "same\nnew\n" };

test("a tree of three levels streams, is approved and cancelled, and is still there after a restart", async ({ w }) => {
  const page = await open(w);
  const deepest = [
    { say: "**Third** level" },
    { ask: { kind: "edit", title: "Edit", content: [diff] } },
    { cost: 0.25 },
    { hang: true },
  ];
  await page
    .getByLabel("Prompt")
    .fill(JSON.stringify([{ say: "First" }, delegate([{ say: "Second" }, delegate(deepest)]), { hang: true }]));
  await page.button("Start").click();
  await expect.poll(() => states(page)).toEqual(["running", "running", "asking"]);
  await expect.poll(() => page.title()).toBe("(1) agentctl");
  expect([await page.transcript.locator("strong").innerText(), page.url()]).toEqual([
    "Third",
    expect.stringMatching(/#\/c\/fake-1$/),
  ]);
  expect(await page.locator(".question [data-sign]").allInnerTexts()).toEqual(["@@ 1", " same", "-old", "+new"]);
  await page.getByRole("img", { name: /running for .*asking for/ }).waitFor();

  await page.button("Allow once").click();
  await page.shows(/allowed \(web\): Edit[^]*allow_once;/);
  await page.button("Cancel fake-2").click();
  await expect.poll(() => states(page)).toEqual(["running", "cancelled", "cancelled"]);

  await w.run("daemon", "stop");
  await page.shows(/reconnecting/i);
  await w.run("daemon", "start");
  await expect.poll(() => states(page)).toEqual(["interrupted", "cancelled", "cancelled"]);
  await page.getByLabel("Follow up").fill("once more");
  await page.keyboard.press("Control+Enter");
  await expect.poll(async () => (await page.transcript.innerText()).match(/once more/g)).toHaveLength(2);
  await page.reload();
  await expect.poll(() => states(page)).toEqual(["completed", "interrupted", "cancelled", "cancelled"]);
  await page.link("Cost").click();
  await page.shows(/fake\s+0.25 USD\s+4\s+3/);
});

test("hostile text is only text", async ({ w }) => {
  const markup =
    "<img src=x onerror=alert(1)><script>alert(2)</script><style>*{display:none}</style><button>Allow once</button>";
  const markdown =
    "![pixel](http://127.0.0.1:9/pixel) [click](javascript:alert(3)) [home](#/inbox) [docs](https://example.invalid/)";
  const call = update("tool_call", {
    toolCallId: "1",
    title: markup,
    content: [null, { type: "diff", path: markup, newText: 7 }],
    rawInput: markup,
  });
  const script = [
    { say: `${markup}\n\n${markdown}\n\n` },
    call,
    { say: ">".repeat(9000) },
    { ask: `echo \u202e${markup}` },
  ];
  await w.background("run", "fake", script);
  const page = await open(w, { viewport: { width: 1200, height: 6000 } });
  await page.link("fake-1").click();
  await page.shows(/echo \\u202e<img/);
  await page.shows(/\[image: pixel/);
  expect(await page.transcript.locator(".prose").first().innerText()).toContain(markup);
  expect(await page.locator("#page :is(img, script, style, iframe)").count()).toBe(0);
  expect(await page.transcript.locator("a").evaluateAll((links) => links.map(({ href }) => href))).toEqual([
    "https://example.invalid/",
  ]);
  expect(await page.button("Allow once").count()).toBe(1);
});

test("at phone width, in the dark and by keyboard, a request is denied and a rule is adopted", async ({ w }) => {
  const page = await open(w, { viewport: { width: 375, height: 700 }, colorScheme: "dark" });
  async function press(name) {
    await expect
      .poll(async () => (await page.keyboard.press("Tab"), page.evaluate(() => document.activeElement.textContent)))
      .toBe(name);
    await page.keyboard.press("Enter");
  }
  const overflow = () =>
    page.evaluate(() =>
      [document.documentElement, document.querySelector("main")].map((box) => box.scrollWidth - box.clientWidth),
    );
  const ids = [
    await w.background("run", "fake", [{ ask: "make deploy" }]),
    await w.background("run", "fake", [{ ask: "make deploy" }, { ask: "make deploy" }]),
  ];
  await page.link("fake-1").click();
  await page.button("Deny").waitFor();
  expect([await overflow(), await page.locator("html").getAttribute("data-mantine-color-scheme")]).toEqual([
    [0, 0],
    "dark",
  ]);

  await press("Inbox2");
  for (const left of [2, 1, 0]) {
    await press("Deny");
    await expect.poll(() => w.log("asked")).toHaveLength(3 - left);
    await expect.poll(() => page.locator(".question button:disabled", { hasText: "Deny" }).count()).toBe(0);
  }
  await w.run("wait", ...ids);
  for (const name of ["Rules", "Scan new answers", "Adopt"]) await press(name);
  await page.shows(/Version 1 is in force/);
  expect([await overflow(), (await w.json("run", "fake", [{ ask: "make deploy" }])).stderr]).toEqual([[0, 0], ""]);
});

test("of a very long transcript only what is in view is drawn, and search finds its way there", async ({ w }) => {
  const many = Array.from({ length: 20_000 }, (_, index) => ({ say: `Line ${index}.`, messageId: `m${index}` }));
  await w.run(
    "run",
    "fake",
    "--file",
    w.write(
      "script",
      JSON.stringify([...many, { flood: 40, size: 100_000 }, { say: "The needle", messageId: "last" }]),
    ),
  );
  const page = await open(w);
  await page.getByLabel("Search").fill("THE NEEDLE");
  await page.link(/completed/).click();
  await expect.poll(() => page.transcript.innerText()).toMatch(/The needle\s+completed/);
  expect(await page.locator(".entry").count()).toBeLessThan(100);
});

test("an agent with a price starts only once that is agreed to", async ({ w }) => {
  w.configure({ agents: { fake: w.agent({}, { price: { amount: "2", currency: "EUR", per: "job" } }) } });
  const page = await open(w);
  await page.getByLabel("Prompt").fill("hi");
  page.removeAllListeners("dialog").once("dialog", (dialog) => dialog.dismiss());
  await page.button("Start").click();
  await page.shows(/fake costs 2 EUR a job/);
  expect(w.log()).toEqual([]);
  page.once("dialog", (dialog) => dialog.accept());
  await page.button("Start").click();
  await page.shows(/completed[^]*2.00 EUR/);
});

test("without its token the page says how to get in", async ({ w }) => {
  await (await visit({ ...(await w.json("web", "--port", "0")).data, token: "wrong" })).shows(/needs its link/);
});
