import { expect, onTestFinished } from "vitest";
import { launchChromium } from "./chromium.js";

export const PHONE = { viewport: { width: 390, height: 800 } };

export const update = (sessionUpdate, fields) => ({ update: { sessionUpdate, ...fields } });

/** In the page: its guard stops a click at the window, so an ignored one never reaches the document. */
function noteIgnoredClicks() {
  addEventListener("click", () => (globalThis.clickWasIgnored = true), true);
  document.addEventListener("click", () => (globalThis.clickWasIgnored = false), true);
}

/**
 * The page ignores a click on what has come under a resting pointer. So, like a person, a test moves to what it clicks,
 * and clicks once more if the page has changed between the move and the press.
 */
function moveBeforeClicks(locators) {
  for (const name of ["click", "check", "uncheck"]) {
    const act = locators[name];
    if (act.moves) continue;
    locators[name] = async function (...options) {
      const moveAndAct = () =>
        this.page()
          .mouse.move(0, 0)
          .then(() => act.apply(this, options));
      const [first] = await Promise.allSettled([moveAndAct()]);
      // A click that leaves the page was not ignored.
      const wasIgnored = await this.page()
        .evaluate(() => globalThis.clickWasIgnored)
        .catch(() => false);
      if (wasIgnored) return moveAndAct();
      if (first.status === "rejected") throw first.reason;
    };
    locators[name].moves = true;
  }
}

/** Opens the page at this link. The test fails if any tab throws, breaks its policy or asks another server for anything. */
export async function visit({ url, token }, options) {
  const browser = await launchChromium();
  const context = await browser.newContext(options);
  await context.addInitScript(noteIgnoredClicks);
  const faults = [];
  context.setDefaultTimeout(30_000);
  context.on("weberror", (error) => faults.push(error.error().message));
  context.on("dialog", (dialog) => faults.push(dialog.message()));
  context.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  context.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });

  async function newTab(hash) {
    const page = await context.newPage();
    const go = (to) => page.goto(`${url}/${to}`);
    await go(hash);
    moveBeforeClicks(Object.getPrototypeOf(page.locator("body")));
    const jobs = page.getByRole("table", { name: "Jobs" });
    return Object.assign(page, {
      go,
      newTab,
      /** A GET, or with a body a POST, beside the page. */
      async api(path, body) {
        const request = { method: body ? "POST" : "GET", body: JSON.stringify(body) };
        const answer = await fetch(`${url}/api/v1${path}`, {
          ...request,
          headers: { authorization: `Bearer ${token}` },
        });
        return answer.json();
      },
      jobs,
      states: () => jobs.locator(".state").allInnerTexts(),
      button: (name, within = page) => within.getByRole("button", { name, exact: true }),
      link: (name, within = page) => within.getByRole("link", { name, exact: typeof name === "string" }).first(),
      shows: (text, within = page.locator("body"), patience) =>
        expect.poll(() => within.innerText(), patience).toMatch(text),
      card: (text) => page.locator(".request", { hasText: text }),
      dialog: page.getByRole("dialog"),
      main: page.getByRole("main"),
      sidebar: page.getByRole("navigation", { name: "Conversations" }),
      transcript: page.getByRole("region", { name: "Transcript" }),
    });
  }
  const page = await newTab(`#token=${token}`);
  await page.waitForURL(`${url}/#/`);
  return page;
}

export async function open(w, hash = "#/", options) {
  const page = await visit((await w.json("web", "--port", "0")).data, options);
  await page.go(hash);
  return page;
}

/** Holds the page's next POST to this path until `meanwhile` is done. With `loseAnswer` it arrives, and its answer does not. */
export function intercept(page, path, { meanwhile, loseAnswer }) {
  let isUsed = false;
  return page.route(path, async (route) => {
    if (isUsed || route.request().method() !== "POST") return route.fallback();
    isUsed = true;
    await meanwhile?.();
    if (!loseAnswer) return route.fallback();
    await route.fetch();
    return route.abort();
  });
}

/** The id of the oldest approval, once so many wait. */
export async function waiting(w, count = 1) {
  const pending = async () => (await w.json("approvals")).data.approvals;
  await expect.poll(pending).toHaveLength(count);
  return (await pending())[0].id;
}

/** Answers each of these commands at the command line, in a conversation of its own. */
export async function answerEach(w, answer, ...commands) {
  for (const command of commands) {
    const job = await w.background("run", "fake", [{ ask: command }]);
    await w.run(answer, await waiting(w));
    await w.run("wait", job);
  }
}
