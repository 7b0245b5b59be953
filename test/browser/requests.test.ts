import { expect } from "vitest";
import { delegate, test } from "../support/test.ts";
import { intercept, open, waiting } from "./setup.ts";

const answers = (w) => w.log("asked").map(({ asked, kind }) => `${asked}: ${kind}`);

async function middleOf(locator) {
  await locator.click({ trial: true });
  await locator.page().mouse.move(0, 0);
  const { x, y, width, height } = await locator.boundingBox();
  return [x + width / 2, y + height / 2];
}

test("a second click in the place of the first allows nothing more", async ({ w }) => {
  await w.background("run", "fake", [{ ask: "make test" }]);
  await waiting(w);
  await w.background("run", "fake", [{ ask: "rm -rf build" }]);
  const page = await open(w, "#/inbox");
  const lower = page.button("Allow once", page.card("rm -rf"));
  const [before, first] = [await middleOf(lower), await middleOf(page.button("Allow once", page.card("make test")))];
  await page.mouse.dblclick(...first, { delay: 60 });
  await page.shows(/It was allowed \(web\)/, page.card("make test"));
  await page.mouse.click(...first);
  expect(await middleOf(lower)).toEqual(before);
  await page.button("Deny", page.card("rm -rf")).click();
  await expect.poll(() => answers(w)).toEqual(["make test: allow_once", "rm -rf build: reject_once"]);
});

test("two clicks at once are one answer, and Enter after a reason denies", async ({ w }) => {
  await w.background("run", "fake", [{ ask: "make test" }]);
  const page = await open(w, "#/inbox");
  const sent = [];
  page.on("request", (request) => request.method() === "POST" && sent.push(request.postDataJSON()));
  await page.button("Allow once").click({ trial: true });
  await page.button("Allow once").evaluate((button) => [button.click(), button.click()]);
  await page.shows(/It was allowed \(web\)/);
  await w.background("run", "fake", [{ ask: "make deploy" }]);
  const reason = page.card("make deploy").getByLabel("Reason for a denial");
  await reason.fill("Not today");
  await reason.press("Enter");
  await page.shows(/It was denied \(web\), because “Not today”/);
  expect(sent).toEqual([{ answer: "allow" }, { answer: "deny", reason: "Not today" }]);
});

test("an expired request keeps its place, and says so", async ({ w }) => {
  const page = await open(w, "#/inbox");
  await page.shows(/Nothing waits/);
  await w.background("run", "fake", [{ ask: "make test" }], "--approval-timeout", "8s");
  await page.card("make test").waitFor();
  await w.background("run", "fake", [{ ask: "rm -rf build" }]);
  const lower = page.button("Allow once", page.card("rm -rf"));
  const before = await middleOf(lower);
  await page.shows(/It was denied \(nobody answered in time\)/, page.card("make test"));
  expect(await middleOf(lower)).toEqual(before);
  await page.button("Clear the resolved").click();
  expect(await page.locator(".request").count()).toBe(1);
});

test("a denial that comes after another's allow says that it did nothing", async ({ w }) => {
  await w.background("run", "fake", [{ ask: "make deploy" }]);
  const [id, page] = [await waiting(w), await open(w, "#/inbox")];
  await intercept(page, "**/approvals/*", { meanwhile: () => w.run("approve", id) });
  await page.button("Deny").click();
  await page.shows(/Your answer came too late, and did nothing. It was allowed \(inbox\)/);
});

test("a card shows a command's own directory, and what a diff leaves out", async ({ w }) => {
  const edit = { file_path: "/notes", old_string: "old", new_string: "new", replace_all: true };
  const content = [{ type: "diff", path: "/notes", oldText: "old", newText: "new" }];
  await w.background("run", "fake", [
    { ask: { kind: "execute", title: "x", rawInput: { command: "make", cwd: "/etc" } } },
  ]);
  await w.background("run", "fake", [{ ask: { kind: "edit", title: "Edit", rawInput: edit, content } }]);
  const page = await open(w, "#/inbox");
  await page.shows(/\nin \/etc\n/, page.card("run a command"));
  await page.shows(/{\s+"replace_all": true\s+}/, page.card("asks to edit"));
});

test("a card names its tree and its deadline, and a launch its asker and its price", async ({ w }) => {
  w.configure({ agents: { paid: w.agent({}, { price: { amount: "2", currency: "EUR", per: "job" } }) } });
  await w.background("run", "fake", [delegate([delegate("hi", { agent: "paid" })])], "--name", "lead");
  const page = await open(w, "#/inbox");
  await page.shows(/^fake-1 asks to start paid-1, at 2 EUR a job\s+For lead: [^]*Denied in \d+m/, page.card(""));
});

test("an always covers the like of it, and a reason reaches the agent", async ({ w }) => {
  const job = await w.background("run", "fake", [
    { ask: "npm test" },
    { ask: "npm test -- a" },
    { ask: "make deploy" },
  ]);
  const page = await open(w, "#/c/fake-1");
  await page.shows(/Always also allows.*npm test/);
  await page.button("Always").click();
  await page.card("make deploy").getByLabel("Reason").fill("Not on a Friday");
  await page.button("Deny", page.card("make deploy")).click();
  await w.run("wait", job);
  expect(answers(w)).toEqual(["npm test: allow_once", "npm test -- a: allow_once", "make deploy: reject_once"]);
  expect(JSON.stringify(w.log("method"))).toContain("Not on a Friday");
  await page.getByText("Always allowed (1)").click();
  await page.button("Revoke").click();
  await page.getByText("Always allowed").waitFor({ state: "detached" });
  await w.background("send", "fake-1", [{ ask: "npm test -- again" }]);
  await page.card("npm test -- again").waitFor();
});

test("a question is a form, which keeps what was entered when the answer does not fit", async ({ w }) => {
  const properties = {
    store: { type: "string", title: "Store", enum: ["SQLite", "Postgres"] },
    extras: { type: "array", title: "Extras", items: { type: "string", enum: ["cache", "queue"] } },
    port: { type: "integer", title: "Port", minimum: 1024 },
    tls: { type: "boolean", title: "TLS" },
    note: { type: "string", title: "Note", default: "none" },
    name: { type: "string", title: "Name", default: "unwanted" },
  };
  const job = await w.background("run", "fake", [{ form: "How shall it run?", properties, required: ["port"] }]);
  const page = await open(w, "#/inbox");
  for (const name of ["Postgres", "cache", "queue", "No"]) await page.getByLabel(name, { exact: true }).check();
  await page.getByLabel("Name").clear();
  await page.getByLabel("Port").fill("80");
  await page.button("Answer").click();
  await page.shows(/"Port" takes at least 1024/);
  await page.getByLabel("Port").fill("8080");
  await page.button("Answer").click();
  await page.shows(/It was answered \(web\): Store: Postgres/);
  const answer = { store: "Postgres", extras: ["cache", "queue"], port: 8080, tls: false, note: "none" };
  expect((await w.json("wait", job)).data.reply).toBe(`${JSON.stringify(answer)};`);
});

test("a plan is laid out for reading", async ({ w }) => {
  const plan = "# The plan\n\n1. **Read** it\n2. Mend it";
  await w.background("run", "fake", [{ ask: { kind: "switch_mode", title: "Ready?", rawInput: { plan } } }]);
  const page = await open(w, "#/inbox");
  await expect.poll(() => page.card("a plan").getByRole("listitem").allInnerTexts()).toEqual(["Read it", "Mend it"]);
});
