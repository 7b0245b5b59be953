import { expect } from "vitest";
import { signal } from "../../adapters/process/sweep.ts";
import { delegate, test } from "../support/test.ts";
import { open } from "./setup.ts";

test("eight tabs share one sign-in and one event stream, which another takes up when its tab closes", async ({ w }) => {
  await w.background("run", "fake", [{ until: w.path("go") }, { say: "Going on" }, { hang: true }]);
  const first = await open(w, "#/c/fake-1");
  const streams = [];
  first.context().on("request", (request) => request.url().includes("brief") && streams.push(request));
  const tabs = [];
  for (let count = 0; count < 7; count++) tabs.push(await first.newTab("#/c/fake-1"));
  for (const tab of tabs) await expect.poll(tab.states).toEqual(["running"]);
  expect(streams.filter((request) => request.frame().page() !== first)).toEqual([]);
  await first.close();
  await expect.poll(() => streams.filter((request) => request.frame().page() !== first)).toHaveLength(1);
  w.write("go");
  for (const tab of tabs) await tab.shows(/Going on\s*$/, tab.transcript);
  await tabs[6].button("Cancel fake-1").click();
  await expect.poll(tabs[0].states).toEqual(["cancelled"]);
});

const OUTAGES = {
  "web stop": (w) => w.run("web", "stop"),
  "daemon stop": (w) => w.run("daemon", "stop"),
  "a crash": async (w) => signal(await w.daemonPid(), "SIGKILL"),
};

test.for(Object.keys(OUTAGES))("after %s the page says what to run, and offers no dead button", async (name, { w }) => {
  await w.background("run", "fake", [{ ask: "make deploy" }]);
  const page = await open(w, "#/c/fake-1");
  await page.getByLabel("Follow up").fill("later");
  await page.button("Allow once").click({ trial: true });
  await OUTAGES[name](w);
  await page.shows(/agentctl does not answer[^]*Run agentctl web[^]*This may have changed/);
  const live = await page.main.locator("button:enabled").allInnerTexts();
  expect(live.filter((label) => !/^(Clear the resolved|Jump to)/.test(label))).toEqual([]);
  await page.link(/^Inbox/).click();
  await page.shows(/Inbox\s+As of/, page.main);
  expect(await page.main.innerText()).not.toContain("Nothing waits");
  await page.getByLabel("Search").fill("deploy");
  await page.shows(/Cannot read the matches/, page.sidebar);
  await expect.poll(() => w.agentProcesses().then((left) => name === "web stop" || left.length === 0)).toBe(true);
});

test("a revoked link says so, and a new one in any tab lets all in again", async ({ w }) => {
  const page = await open(w);
  const { port } = new URL(page.url());
  await w.run("web", "stop");
  const { token } = (await w.json("web", "--port", port)).data;
  await page.shows(/has been revoked/);
  await page.newTab(`#token=${token}`);
  await expect.poll(() => page.getByRole("alert").count()).toBe(0);
  const late = await page.newTab("#token=revoked");
  await late.waitForURL(/#\/$/);
  await late.reload();
  await late.shows(/Nothing has run/);
});

test("a search that fails says why, and an error is brought into view", async ({ w }) => {
  const page = await open(w, "#/new", { viewport: { width: 1000, height: 400 } });
  await page.getByLabel("Search").fill("x".repeat(1001));
  await page.shows(/Could not read the matches.*too long/, page.sidebar);
  await page.getByLabel("Directory").fill("/no/such/place");
  await page.getByLabel("Prompt").fill("hi");
  await page.keyboard.press("Control+Enter");
  const { y, height } = await page.main.getByRole("alert").boundingBox();
  expect([y > 0, Math.floor(y + height) <= 400]).toEqual([true, true]);
});

test("a root that waited for its child across a restart is resumed with a button", async ({ w }) => {
  await w.background("run", "fake", [delegate([{ hang: true }], { background: true })]);
  const page = await open(w, "#/c/fake-1");
  await expect.poll(page.states).toEqual(["waiting", "running"]);
  await w.run("daemon", "restart");
  await page.shows(/has waited since a restart/, page.jobs);
  await page.shows(/needs Resume/, page.sidebar);
  await page.button("Resume fake-1").click();
  await expect.poll(page.states).toEqual(["completed", "interrupted", "completed"]);
});
