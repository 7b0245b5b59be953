import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { which } from "../../adapters/process/which.ts";

/** Opens the page at this link. The test fails if the page throws, breaks its policy or asks another server for anything. */
export async function visit({ url, token }, options) {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"]
    .map((name) => which(name, process.env, "/"))
    .find(Boolean);
  if (!executablePath) throw new Error("These tests need chromium on the PATH.");
  const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
  const page = await browser.newPage(options);
  const faults = [];
  page.setDefaultTimeout(30_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("dialog", (dialog) => faults.push(dialog.message()));
  page.on("console", (message) => /Content Security Policy/.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${url}/#token=${token}`);
  return Object.assign(page, {
    button: (name) => page.getByRole("button", { name, exact: true }),
    link: (name) => page.getByRole("link", { name }).first(),
    shows: (text) => expect.poll(() => page.locator("body").innerText()).toMatch(text),
    transcript: page.getByRole("region", { name: "Transcript" }),
  });
}
