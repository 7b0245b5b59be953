import { expect } from "vitest";
import { repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { intercept, open } from "./setup.ts";

const priced = (w, amount) =>
  w.configure({ agents: { fake: w.agent({}, { price: { amount, currency: "USD", per: "job" } }) } });

async function openNew(w) {
  const page = await open(w, "#/new");
  await page.getByRole("checkbox", { name: "fake", checked: true }).waitFor();
  return page;
}

test("a start and a follow-up whose answers are lost run once, though sent again after a reload", async ({ w }) => {
  const page = await openNew(w);
  for (const [box, verb, prompt] of [
    ["Prompt", "Start", "first"],
    ["Follow up", "Send", "second"],
  ]) {
    await intercept(page, "**/jobs", { loseAnswer: true });
    await page.getByLabel(box).fill(prompt);
    await page.button(verb).click();
    await page.shows(/did not answer. It may have done this all the same/);
    await page.reload();
    await page.getByText(/^(Agents|Transcript)$/).waitFor();
    await page.button(verb).click();
    await expect.poll(() => page.getByLabel("Follow up").inputValue()).toBe("");
  }
  await page.getByLabel("Follow up").fill("second");
  await page.button("Send").click();
  await expect.poll(page.states).toEqual(["completed", "completed", "completed"]);
  expect(w.received("session/prompt").map(({ params }) => params.prompt.at(-1).text)).toEqual([
    "first",
    "second",
    "second",
  ]);
});

test("a price is agreed to as it was shown, and asked about again when it has changed", async ({ w }) => {
  priced(w, "0.25");
  const page = await openNew(w);
  await page.getByLabel("Prompt").fill("hi");
  await page.button("Start").click();
  await page.shows(/fake costs 0.25 USD a job/, page.dialog);
  priced(w, "25");
  await page.button("Agree").click();
  await page.shows(/fake costs 25 USD a job/, page.dialog);
  await page.button("Cancel").click();
  await page.shows(/You have not agreed/);
  expect(w.log()).toEqual([]);
  await page.button("Start").click();
  await page.button("Agree").click();
  await page.shows(/completed[^]*25.00 USD/);
});

test("typed text outlasts another screen, a slow send and the conversation's end", async ({ w }) => {
  await w.run("run", "fake", "hi");
  const page = await open(w, "#/c/fake-1");
  const box = page.getByLabel("Follow up");
  await box.fill("first");
  await page.link("Cost").click();
  await page.shows(/Cost by agent/);
  await page.goBack();
  await intercept(page, "**/jobs", { meanwhile: () => box.fill("first and a second") });
  await page.button("Send").click();
  await expect.poll(() => box.inputValue()).toBe("and a second");
  await w.run("close", "fake-1");
  await page.shows(/This conversation is closed/);
  expect([await box.inputValue(), await page.button("Send").isDisabled()]).toEqual(["and a second", true]);
});

test("queued follow-ups show their text, so that the right one is cancelled", async ({ w }) => {
  await w.background("run", "fake", [{ until: w.path("go") }]);
  for (const prompt of ["keep this", "drop this"]) await w.background("send", "fake-1", prompt);
  const page = await open(w, "#/c/fake-1");
  await page.button("Cancel fake-1", page.getByRole("row").filter({ hasText: "drop this" })).click();
  await expect.poll(page.states).toEqual(["cancelled", "queued", "running"]);
  w.write("go");
  await expect.poll(page.states).toEqual(["cancelled", "completed", "completed"]);
});

test("the form passes on its settings, and keeps them when one is refused", async ({ w }) => {
  const page = await openNew(w);
  await page.getByLabel("Prompt").fill(JSON.stringify([{ cost: 2 }, { hang: true }]));
  await page.getByLabel("Sandbox").check();
  await page.getByLabel("Budget").fill("lots");
  await page.button("Start").click();
  await page.shows(/budget/, page.getByRole("alert"));
  await page.locator("[aria-invalid=true]").and(page.getByLabel("Budget")).waitFor();
  expect(await page.getByLabel("Sandbox").isChecked()).toBe(true);
  await page.getByLabel("Sandbox").uncheck();
  await page.getByLabel("Budget").fill("1");
  await page.getByLabel("Approvals").selectOption("reads");
  await page.button("Start").click();
  await page.shows(/approvals: reads[^]*failed[^]*budget of 1/);
  await page.button("Resume fake-1").click();
  await page.dialog.getByLabel("Budget").fill("5");
  const sent = page.waitForRequest("**/resume");
  await page.button("Resume", page.dialog).click();
  expect((await sent).postDataJSON()).toEqual({ budget: "5" });
  await expect.poll(page.states).toEqual(["completed", "failed"]);
});

test("after a lost answer, the same words typed anew are a new prompt", async ({ w }) => {
  await w.run("run", "fake", "hi");
  const page = await open(w, "#/c/fake-1");
  const box = page.getByLabel("Follow up");
  await intercept(page, "**/jobs", { loseAnswer: true });
  await box.fill("again");
  await page.button("Send").click();
  await page.shows(/did not answer/);
  await box.clear();
  await box.fill("again");
  await page.button("Send").click();
  await expect.poll(page.states).toEqual(Array(3).fill("completed"));
  await expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel)).toBe("Follow up");
});

test("New fills in the config's check, takes a base and one agent twice, and Home is narrowed to a repository", async ({
  w,
}) => {
  const other = `${w.folder}/shop`;
  repository(other, { first: "" }, { second: "" });
  w.configure({ check: "test ! -f second" });
  await w.run("run", "fake", "elsewhere");
  const page = await openNew(w);
  await page.getByLabel("Directory").fill(`${other} `);
  await page.getByLabel("Unattended").check();
  await page.getByRole("checkbox", { name: "Sandbox" }).uncheck();
  await expect.poll(() => page.getByLabel("Check", { exact: true }).inputValue()).toBe("test ! -f second");
  await page.getByLabel("Base").fill("HEAD~");
  await page.getByLabel("Attempts").selectOption("2");
  await page.getByLabel("Prompt").fill(JSON.stringify([{ ask: "make deploy" }, { touch: "made" }]));
  await page.button("Start").click();
  await page.shows(/The best is fake-[23][^]*Check passed[^]*Check passed/);
  await page.link("Home").click();
  await page.getByLabel("Repository", { exact: true }).selectOption({ label: "shop" });
  for (const part of [page.main, page.sidebar]) {
    await expect.poll(async () => (await part.innerText()).match(/fake-\d/g)?.sort()).toEqual(["fake-2", "fake-3"]);
    await page.shows(/shop[^]*shop[^]*shop/, part);
  }
});
