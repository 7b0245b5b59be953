import { expect } from "vitest";
import { delegate, test } from "../support/test.ts";
import { open, PHONE, update } from "./setup.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const runScript = (w, script, ...flags) =>
  w.run("run", "fake", "--file", w.write("script", JSON.stringify(script)), ...flags);
const numberedLines = (length, from = 0) =>
  Array.from({ length }, (_, index) => ({ say: `Line ${from + index}.`, messageId: `m${from + index}` }));

/** The text of the entries that can be seen. */
const inView = (page) =>
  page.transcript.evaluate((list) => {
    const { top, bottom } = list.getBoundingClientRect();
    const isSeen = (entry) =>
      entry.getBoundingClientRect().bottom > top + 1 && entry.getBoundingClientRect().top < bottom - 1;
    return [...list.querySelectorAll(".entry")]
      .filter(isSeen)
      .map(({ innerText }) => innerText.trim())
      .join("\n");
  });

test("a cancelled wait is not completed, and the sidebar tells how each conversation went", async ({ w }) => {
  await w.run("run", "fake", [{ fail: "No" }]);
  await w.background("run", "fake", [{ hang: true }]);
  await w.run("daemon", "restart");
  await w.background("run", "fake", [delegate([{ hang: true }], { background: true })]);
  const page = await open(w, "#/c/fake-3");
  await expect.poll(page.states).toEqual(["waiting", "running"]);
  const time = () => page.jobs.locator(".time").first().innerText();
  const before = await time();
  await expect.poll(time).not.toBe(before);
  await page.button("Cancel fake-3").click();
  await expect.poll(page.states).toEqual(Array(3).fill("cancelled"));
  await page.shows(/fake-3[^]*cancelled\s+fake-2[^]*interrupted\s+fake-1[^]*failed/, page.sidebar);
  await page.link("Home").click();
  await page.shows(/fake-3\s+cancelled/, page.getByRole("region", { name: "Failed or stopped" }));
});

test("long code stays code, a line of underscores spoils nothing, and images and links show", async ({ w }) => {
  const block = (content) => update("agent_message_chunk", { content });
  await runScript(w, [
    {
      say: `\`\`\`js\n${`${"x".repeat(63)} a*2*3\n`.repeat(400)}\`\`\`\n\nName: ${"_".repeat(60)}\n\n**Signed** in [the notes](docs/notes.md)`,
    },
    block({ type: "image", mimeType: "image/png", data: PIXEL }),
    block({ type: "resource_link", name: "The report", uri: "https://example.invalid/report" }),
  ]);
  const page = await open(w, "#/c/fake-1", { viewport: { width: 1400, height: 16_000 } });
  await page.link("The report").waitFor();
  await expect
    .poll(async () => (await page.locator(".prose pre").allInnerTexts()).join("").match(/a\*2\*3/g))
    .toHaveLength(400);
  await page.shows(/^Signed$/, page.locator(".prose strong"));
  await page.shows(/the notes \(docs\/notes.md\)/);
  expect(await page.transcript.locator("img").evaluate(({ naturalWidth }) => naturalWidth)).toBe(1);
});

test("a tiny cost is not zero, and a total that lacks some says so", async ({ w }) => {
  w.configure({ agents: { other: w.agent() } });
  await w.run("run", "fake", [{ cost: 0.00003 }, delegate("hi")]);
  await w.run("run", "other", [{ cost: 1 }]);
  const page = await open(w, "#/c/fake-1");
  await page.shows(/at least 0.00003 USD/, page.jobs);
  await page.link("Cost").click();
  await page.shows(/Total\s+at least 1.00 USD\s+3\s+1/);
});

test("a child is reached from its tree, by its handle and by its job's id, and leads back up", async ({ w }) => {
  await w.run("run", "fake", [delegate([delegate("The deepest")])]);
  const page = await open(w, "#/c/fake-1");
  await page.link("fake-3", page.jobs).click();
  await page.shows(/fake-1 › fake-2 › fake-3/);
  await page.link("fake-1", page.main).click();
  await expect.poll(page.states).toHaveLength(3);
  for (const text of ["fake-2", (await w.json("result", "fake-2")).data.id]) {
    await page.go("#/");
    await page.getByLabel("Search").fill(text);
    await page.link(new RegExp(`^fake-2 ${text === "fake-2" ? "" : text}`), page.sidebar).click();
    await page.shows(/fake-1 › fake-2 ·/);
  }
});

test("of a very long transcript only what is in view is drawn, and a search hit opens at the match", async ({ w }) => {
  // In two chunks, so that the prompt does not have the text.
  const needle = ["The nee", "dle"].map((say) => ({ say, messageId: "sought" }));
  await runScript(w, [...numberedLines(5000), ...needle, ...numberedLines(15_000, 5000), { flood: 40, size: 100_000 }]);
  const page = await open(w);
  await page.getByLabel("Search").fill("THE NEEDLE");
  await page.link(/needle/, page.sidebar).click();
  await expect.poll(() => inView(page)).toMatch(/The needle\s+Line 5000/);
  await page.shows(/^The needle/, page.locator("[data-found]"));
  await page.button("Jump to the end").click();
  await expect.poll(() => inView(page)).toMatch(/x\s+completed$/);
  expect(await page.locator(".entry").count()).toBeLessThan(100);
});

test("the lists of conversations and of matches go on", async ({ w }) => {
  const { url, token } = (await w.json("web", "--port", "0")).data;
  const post = (path, body) =>
    fetch(`${url}/api/v1${path}`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
  for (let count = 0; count < 52; count++) await post("/conversations", { agent: "fake" });
  for (let count = 0; count < 22; count++) await post("/conversations/fake-1/jobs", { prompt: "plum" });
  await w.run("wait", "fake-1");
  const page = await open(w);
  const listed = () => page.sidebar.getByRole("link").count();
  for (const [text, first, all] of [
    ["", 50, 52],
    ["plum", 20, 22],
  ]) {
    await page.getByLabel("Search").fill(text);
    await expect.poll(listed).toBe(first);
    await page.button("Show more").click();
    await expect.poll(listed).toBe(all);
    expect(await page.button("Show more").count()).toBe(0);
    expect(await page.sidebar.getByRole("link").first().innerText()).toMatch(/^fake-1\s/);
  }
});

test("the transcript follows until the reader scrolls up, jumps back, and remembers an opened call", async ({ w }) => {
  const call = update("tool_call", { toolCallId: "1", title: "Look", rawInput: { where: "under the bed" } });
  const parts = [1, 2, 3].flatMap((part) => [...numberedLines(200, part * 1000), { until: w.path(`go${part}`) }]);
  await runScript(w, [...numberedLines(100), call, { until: w.path("go") }, ...parts], "--background");
  const page = await open(w, "#/c/fake-1");
  await page.transcript.locator("summary").click();
  await page.button("Jump to the end").click();
  w.write("go");
  await expect.poll(() => inView(page)).toMatch(/Line 1199.$/);
  await page.transcript.click();
  w.write("go1");
  await expect.poll(() => inView(page)).toMatch(/Line 2199.$/);

  const height = () => page.transcript.evaluate(({ scrollHeight }) => scrollHeight);
  await page.mouse.wheel(0, -2000);
  await page.button("Jump to the end").waitFor();
  const before = await height();
  w.write("go2");
  await expect.poll(height).toBeGreaterThan(before + 3000);
  expect(await inView(page)).not.toMatch(/Line 3\d{3}/);
  await expect
    .poll(async () => (await page.mouse.wheel(0, -300), inView(page)), { interval: 100 })
    .toMatch(/Look[^]*under the bed/);
  await page.button("Jump to the end").click();
  await expect.poll(() => inView(page)).toMatch(/Line 3199.$/);
});

test("at 390 px a job shows what it waits for, its time, its cost and Cancel, whatever its name", async ({ w }) => {
  const name = "a".repeat(60);
  await w.background("run", "fake", [{ cost: 0.25 }, delegate([{ hang: true }], { background: true })], "--name", name);
  const page = await open(w, `#/c/${name}`, PHONE);
  const row = page.jobs.getByRole("row").first();
  await page.shows(/waits for fake-1\s+\S*\ds\s+at least 0.25 USD/, row);
  const rightEdges = await row
    .locator("td, button")
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().right));
  expect(Math.max(...rightEdges)).toBeLessThanOrEqual(390);
  await page.button(`Cancel ${name}`).click();
  await expect.poll(page.states).toEqual(Array(3).fill("cancelled"));
});

test("New opens with the keyboard in its prompt, however many conversations there are", async ({ w }) => {
  await w.run("run", "fake", "hi");
  const page = await open(w);
  await page.link("New").press("Enter");
  await expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe("Prompt");
});

test("a search opens at the word, goes on to the next, and gives way to a follow-up", async ({ w }) => {
  const filler = "A line\n".repeat(200);
  const parts = [`${filler}first nee`, `dle\n${filler}second nee`, `dle\n${filler}`].map((say) => ({
    say,
    messageId: "m",
  }));
  await runScript(w, [...parts, ...numberedLines(200)]);
  const page = await open(w);
  await page.getByLabel("Search").fill("needle");
  await page.link(/needle/, page.sidebar).click();
  const marked = () =>
    page.transcript.evaluate((list) => {
      const [range] = CSS.highlights.get("match") ?? [];
      const [word, view] = [range?.getBoundingClientRect(), list.getBoundingClientRect()];
      const isSeen = word && word.top >= view.top && word.bottom <= view.bottom;
      return isSeen && range.startContainer.data.slice(0, range.endOffset).split("\n").at(-1);
    });
  await expect.poll(marked).toBe("first needle");
  await page.button("Next match").click();
  await expect.poll(marked).toBe("second needle");
  await page.button("Jump to the start").click();
  await expect.poll(() => inView(page)).toMatch(/^fake-1/);
  await page.getByLabel("Follow up").fill("👩‍💻 می‌روم a\u200db");
  await page.button("Send").click();
  await expect.poll(() => inView(page)).toContain("👩‍💻 می‌روم a\\u200db");
});

test("on a phone, Back returns to the place in a list, and a new screen has the focus", async ({ w }) => {
  const page = await open(w, "#/", PHONE);
  for (let count = 0; count < 30; count++) await page.api("/conversations", { agent: "fake" });
  await page.go("#/all");
  const link = page.link(/^fake-2 /, page.main);
  await link.scrollIntoViewIfNeeded();
  const { y } = await link.boundingBox();
  await link.press("Enter");
  await expect.poll(() => page.evaluate(() => document.activeElement.tagName)).toBe("MAIN");
  await page.goBack();
  await expect.poll(async () => (await link.boundingBox()).y).toBe(y);
});
