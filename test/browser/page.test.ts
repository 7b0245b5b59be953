import { expect } from "vitest";
import { delegate, test } from "../support/test.ts";
import { open, PHONE, update, visit } from "./setup.ts";

const diff = { type: "diff", path: "/notes", oldText: "same\nold\n", newText: "same\nnew\n" };

test("a tree of three levels streams, is approved and cancelled, and is still there after a restart", async ({ w }) => {
  const page = await open(w, "#/new");
  const deepest = [
    { say: "**Third** level" },
    { ask: { kind: "edit", title: "Edit", content: [diff] } },
    { cost: 0.25 },
    { hang: true },
  ];
  await page.getByRole("checkbox", { name: "fake", checked: true }).waitFor();
  await page
    .getByLabel("Prompt")
    .fill(JSON.stringify([{ say: "First" }, delegate([{ say: "Second" }, delegate(deepest)]), { hang: true }]));
  await page.button("Start").click();
  await expect.poll(page.states).toEqual(["running", "running", "asking"]);
  await expect.poll(() => page.title()).toBe("(1) agentctl");
  await page.shows(/^Third$/, page.transcript.locator("strong"));
  expect(page.url()).toMatch(/#\/c\/fake-1$/);
  const lines = (kind) => page.locator(`.request .diff-code-${kind}`).allInnerTexts();
  await expect.poll(() => Promise.all(["normal", "delete", "insert"].map(lines))).toEqual([["same"], ["old"], ["new"]]);
  await page.getByRole("img", { name: /running for .*asking for/ }).waitFor();

  await page.button("Allow once").click();
  await page.shows(/allowed \(web\): Edit[^]*allow_once;/, page.transcript);
  await page.button("Cancel fake-2").click();
  await expect.poll(page.states).toEqual(["running", "cancelled", "cancelled"]);

  await w.run("daemon", "stop");
  await page.shows(/does not answer/);
  await w.run("daemon", "start");
  await expect.poll(page.states).toEqual(["interrupted", "cancelled", "cancelled"]);
  await page.getByLabel("Follow up").fill("once more");
  await page.button("Send").click({ trial: true });
  await page.getByLabel("Follow up").press("Control+Enter");
  await expect.poll(async () => (await page.transcript.innerText()).match(/once more/g)).toHaveLength(2);
  await page.reload();
  await expect.poll(page.states).toEqual(["completed", "interrupted", "cancelled", "cancelled"]);
  await page.link("Cost").click();
  await page.shows(/fake\s+at least 0.25 USD\s+4\s+3/);
});

test("hostile text is only text", async ({ w }) => {
  const markup =
    "<img src=x onerror=alert(1)><script>alert(2)</script><style>*{display:none}</style><button>Allow once</button>";
  const markdown =
    "![pixel](http://127.0.0.1:9/pixel) [click](javascript:alert(3)) [home](#/inbox) [docs](https://example.invalid/)";
  const call = update("tool_call", {
    toolCallId: "1",
    title: markup,
    content: [null, { type: "diff", path: markup, newText: 7 }, { type: "diff", path: "a.html", newText: markup }],
    rawInput: markup,
  });
  const block = (content) => update("agent_message_chunk", { content });
  const script = [
    { say: `${markup}\n\n${markdown}\n\n` },
    call,
    block({ type: "image", mimeType: "image/svg+xml", data: btoa("<svg onload=alert(4)/>") }),
    block({ type: "resource_link", name: markup, uri: "javascript:alert(5)" }),
    { say: ">".repeat(9000) },
    { ask: `echo \u202e${markup}` },
  ];
  await w.background("run", "fake", script);
  const page = await open(w, "#/c/fake-1", { viewport: { width: 1200, height: 6000 } });
  await page.shows(/echo \\u202e<img/);
  await page.shows(/\[image: pixel[^]*\[image: image\/svg\+xml\][^]*\(javascript:alert\(5\)\)/);
  await expect.poll(() => page.transcript.locator(".prose").first().innerText()).toContain(markup);
  expect(await page.locator("#page :is(img, script, style, iframe)").count()).toBe(0);
  const links = page.transcript.locator(".entry > div a");
  expect(await links.evaluateAll((all) => all.map(({ href }) => href))).toEqual(["https://example.invalid/"]);
  expect(await page.button("Allow once").count()).toBe(1);
});

test("at phone width, in the dark and by keyboard, requests are denied and a rule is adopted", async ({ w }) => {
  const page = await open(w, "#/", { ...PHONE, colorScheme: "dark" });
  async function press(name) {
    await expect
      .poll(async () => (await page.keyboard.press("Tab"), page.evaluate(() => document.activeElement.textContent)))
      .toBe(name);
    await page.keyboard.press("Enter");
  }
  const ids = [
    await w.background("run", "fake", [{ ask: "make deploy" }]),
    await w.background("run", "fake", [{ ask: "make deploy" }, { ask: "make deploy" }]),
  ];
  expect(await page.locator("html").getAttribute("data-mantine-color-scheme")).toBe("dark");
  await press("Inbox2");
  for (const denied of [1, 2, 3]) {
    await press("Deny");
    await expect.poll(() => page.card("It was denied").count()).toBe(denied);
  }
  await w.run("wait", ...ids);
  for (const name of ["Rules", "Adopt"]) await press(name);
  await page.shows(/Version 1 is in force/);
  expect((await w.json("run", "fake", [{ ask: "make deploy" }])).stderr).toBe("");
});

test("the home screen sorts work by what it needs, and resumes it", async ({ w }) => {
  const page = await open(w);
  await page.shows(/Nothing has run in the last 24 hours/);
  await w.run("run", "fake", [{ cost: 0.5 }]);
  await w.run("run", "fake", [{ fail: "The model is down" }]);
  await w.background("run", "fake", [{ ask: "make deploy" }]);
  await w.background("run", "fake", [{ hang: true }]);
  const section = (name) => page.getByRole("region", { name });
  await page.shows(/fake-3\s+asking[^]*make deploy/, section("Needs you"));
  await page.shows(/fake-4\s+running/, section("Running"));
  await page.shows(/fake-2\s+failed[^]*The model is down/, section("Failed or stopped"));
  await page.shows(/fake-1\s+completed[^]*0.50 USD/, section("Done"));
  await page.shows(/4 conversations, at least 0.50 USD in all/);
  await page.button("Resume fake-2").click();
  await page.shows(/fake-2\s+completed/, section("Done"));
});

test("a notification tells of a new request, once that has been turned on", async ({ w }) => {
  const page = await open(w, "#/", { permissions: ["notifications"] });
  await page.evaluate(() => {
    window.told = [];
    window.Notification = new Proxy(Notification, {
      construct: (Real, args) => (told.push(args[0]), new Real(...args)),
    });
  });
  await w.background("run", "fake", [{ ask: "make one" }]);
  await expect.poll(() => page.title()).toBe("(1) agentctl");
  await page.button("Notify me").click();
  await page.getByRole("button", { name: "Notify me", pressed: true }).waitFor();
  await w.background("run", "fake", [{ form: "Which?" }]);
  await expect.poll(() => page.title()).toBe("(2) agentctl");
  await expect.poll(() => page.evaluate(() => told)).toEqual(["fake-2 waits for your answer"]);
});

test("without its token the page says how to get in", async ({ w }) => {
  await (await visit({ ...(await w.json("web", "--port", "0")).data, token: "wrong" })).shows(/needs its link/);
});
