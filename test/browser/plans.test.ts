import { expect } from "vitest";
import { adds, CHECK, latch, project, runPlan, subjects, task, withDoer } from "../plans/setup.ts";
import { fakeForge } from "../pull-requests/fake-forge.ts";
import { work } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { open } from "./setup.ts";

const statesOn = (page) => () => page.locator(".tasks .state").allInnerTexts();

async function openForm(w) {
  const page = await open(w, "#/new");
  await page.link("Start a plan instead").click();
  await page.getByLabel("Agent", { exact: true }).selectOption("doer");
  await page.getByRole("checkbox", { name: "Sandbox" }).uncheck();
  return page;
}

test("a plan is started as its dry run has shown it, and a failed task is retried", async ({ w }) => {
  const turns = withDoer(w, { check: CHECK });
  const second = task("Add b", `test -e ${w.folder}/ready && echo b > parts/b`);
  const git = project(w, { "TODO.md": adds("a") + second });
  const page = await openForm(w);
  await page.getByLabel("File", { exact: true }).fill("TODO.md");
  await page.button("Show the dry run").click();
  await page.shows(/land on agentctl\/todo[^]*Add b\s+waiting\s+doer · after 1 · to pass: sh test\/run.sh/);
  w.write("TODO.md", adds("a") + second + adds("c"));
  await page.button("Start the plan").click();
  await page.shows(/Add c[^]*has changed since you read it/);
  expect(turns()).toEqual([]);
  await page.button("Start the plan").click();
  await expect.poll(statesOn(page)).toEqual(["landed", "failed", "blocked"]);
  await page.shows(new RegExp(`check passed[^]*${git(["rev-parse", "--short=8", "agentctl/todo"])}`));

  await page.link("Home").click();
  await page.shows(/1 of 3 landed[^]*2 Add b: failed/, page.getByRole("region", { name: "Plans" }));
  await page.link("TODO.md").click();
  w.write("../ready");
  await page.button("Retry task 2").click();
  await expect.poll(statesOn(page)).toEqual(["landed", "landed", "landed"]);
  expect(subjects(git)).toEqual(["Add a", "Add b", "Add c"]);
});

test("a typed plan is refused with its fault, and else is cancelled and resumed", async ({ w }) => {
  withDoer(w);
  const [git, held] = [project(w), latch(w, "go")];
  const page = await openForm(w);
  await page.getByLabel("Or its text").fill("- [ ] Add a (after 7)");
  const refused = page.waitForResponse("**/plans");
  await page.button("Show the dry run").click();
  expect((await refused).status()).toBe(400);
  await page.shows(/7/, page.getByRole("alert"));
  await page.getByLabel("Or its text").fill(task("Add a", `${held.wait}; echo a > parts/a`));
  await page.button("Show the dry run").click();
  await page.button("Start the plan").click();
  await expect.poll(statesOn(page)).toEqual(["working"]);
  await page.button("Cancel the plan").click();
  await page.button("Stop it").click();
  await page.shows(/The plan was cancelled/);
  held.open();
  await page.button("Resume").click();
  await expect.poll(statesOn(page)).toEqual(["landed"]);
  expect(subjects(git, "agentctl/add-a")).toEqual(["Add a"]);
});

test("a result is landed on a branch", async ({ w }) => {
  const git = project(w);
  await work(w, "echo a > parts/a", "--worktree");
  const page = await open(w, "#/c/fake-1?tab=changes");
  await page.button("Land fake-1").click();
  await page.dialog.getByLabel("Branch").fill("topic");
  await page.button("Land", page.dialog).click();
  await page.shows(/Landed on topic as/);
  await page.shows(git(["rev-parse", "--short=8", "topic"]));
  expect(git(["show", "topic:parts/a"])).toBe("a");
});

test("a plan's pull request is opened", async ({ w }) => {
  withDoer(w);
  const { requests } = await fakeForge(w, project(w, { "TODO.md": adds("a") }), "gh");
  const page = await open(w, `#/plan/${(await runPlan(w)).data.id}`);
  await page.button("Open a pull request").click();
  await page.shows(/pushes agentctl\/todo/, page.dialog);
  expect(requests).toEqual([]);
  await page.button("Push").click();
  expect(await page.link("Its pull request").getAttribute("href")).toBe(requests[0].url);
});
