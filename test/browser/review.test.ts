import { expect } from "vitest";
import { filesIn, numbered, repository, shell, work } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { intercept, open } from "./setup.ts";

test("changes are shown by file, highlighted, with the check's output, and are applied and discarded", async ({
  w,
}) => {
  repository(w.cwd, { "sum.js": "const sum = a - b;\n", old: numbered(), gone: "x\n", tool: "ls\n", "ü b": "1\n" });
  const edit = `sed -i s/-/+/ sum.js; mv old new; rm gone; chmod +x tool; printf '\\0\\1' > image; echo 2 > 'ü b'; echo 3 > 'a"b'`;
  await work(w, edit, "--worktree", "--check", "seq 600; echo all is well");
  const page = await open(w);
  await page.link("Review").click();
  const file = (name) => page.locator(".file", { has: page.locator("summary", { hasText: name }) });
  expect(await file("sum.js").locator(".diff-code-insert .token.keyword").innerText()).toBe("const");
  for (const [name, shown] of Object.entries({
    "old -> new": /Only its name/,
    gone: /\nx|\tx/,
    tool: /100644 to 100755/,
    image: /binary\./,
    "ü b": /1\s+1\s+2/,
    'a"b': /1\s+3/,
  }))
    await page.shows(shown, file(name));
  await page.getByText("Check passed:").click();
  await page.shows(/\n1\n2\n[^]*600\nall is well/);

  await page.button("Apply fake-1").click();
  await page.shows(/Applied 7 files[^]*It has been applied/);
  expect(filesIn(w.cwd)).toMatchObject({ "sum.js": "const sum = a + b;\n", tool: "*ls\n" });
  await page.button("Discard fake-1").click();
  await page.button("Discard", page.dialog).click();
  await page.shows(/Discarded fake-1[^]*worktree has been discarded/);
});

test("nothing is applied but what was shown, and a conflict can be applied with markers", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  await work(w, "echo theirs > notes", "--worktree");
  const page = await open(w, "#/c/fake-1?tab=changes");
  await intercept(page, "**/apply", { meanwhile: () => w.run("send", "fake-1", [shell("echo unseen > more")]) });
  await page.button("Apply fake-1").click();
  await page.shows(/no longer those that you read[^]*unseen/);
  expect(filesIn(w.cwd)).toEqual({ notes: "old\n" });

  w.write("notes", "mine\n");
  await page.button("Apply fake-1").click();
  await page.button("Apply with conflict markers").click();
  await page.shows(/Resolve the conflict markers in notes/);
  expect(filesIn(w.cwd).notes).toMatch(/mine[^]*=======[^]*theirs/);
});

test("a turn that was applied and then undone can be taken out of the checkout", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  await work(w, "echo new > notes", "--worktree");
  const page = await open(w, "#/c/fake-1?tab=changes");
  await page.button("Apply fake-1").click();
  await page.shows(/It has been applied/);
  await page.button("Undo turn 1").click();
  await page.button("Undo", page.dialog).click();
  await page.shows(/Undid turn 1/);
  await page.reload();
  await page.shows(/No file has changed. 1 file still to apply. Turn 1 is undone in the worktree/);
  await page.button("Apply fake-1").click();
  await page.shows(/Applied 1 file/);
  expect(filesIn(w.cwd)).toEqual({ notes: "old\n" });
});

test("a follow-up runs the check again, unless that is unticked", async ({ w }) => {
  await w.run("run", "fake", "hi", "--check", "test -f done", "--rounds", "1");
  const page = await open(w, "#/c/fake-1");
  const tick = page.getByLabel("Run the check after the follow-up: test -f done");
  async function followUp(prompt, turn) {
    await page.getByLabel("Follow up", { exact: true }).fill(prompt);
    await page.button("Send").click();
    await page.shows(`turn ${turn}`, page.jobs);
    return (await w.json("wait", "fake-1")).data;
  }
  await tick.waitFor();
  expect((await followUp('[{"touch":"done"}]', 2)).check).toMatchObject({ passed: true });
  await tick.uncheck();
  expect((await followUp("Thanks", 3)).check).toBeUndefined();
});

test("leaving a screen answers its question with no", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  await work(w, "echo new > notes");
  const page = await open(w, "#/c/fake-1?tab=changes");
  await page.button("Undo turn 1").click();
  await page.dialog.waitFor();
  await page.go("#/inbox");
  await page.dialog.waitFor({ state: "detached" });
  expect(filesIn(w.cwd)).toEqual({ notes: "new\n" });
});

test("an undo that another has made meanwhile is not taken back, and can be redone", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  await work(w, "echo new > notes");
  const page = await open(w, "#/c/fake-1?tab=changes");
  await page.button("Undo turn 1").click();
  await w.run("undo", "fake-1", "--yes");
  await page.button("Undo", page.dialog).click();
  await page.shows(/done already/);
  expect(filesIn(w.cwd)).toEqual({ notes: "old\n" });
  await page.button("Redo turn 1").click();
  await page.button("Redo", page.dialog).click();
  await page.shows(/Redid turn 1: 1 file/);
  expect(filesIn(w.cwd)).toEqual({ notes: "new\n" });
});

test("an undo asks again about what may not be the agent's", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  await work(w, "echo new > notes");
  const page = await open(w, "#/c/fake-1?tab=changes");
  await page.button("Undo turn 1").click();
  await page.button("Undo", page.dialog).click();
  await page.shows(/not by the agent's own tools[^]*notes/, page.dialog);
  expect(filesIn(w.cwd)).toEqual({ notes: "new\n" });
  await page.button("Take them back", page.dialog).click();
  await page.shows(/Undid turn 1/);
  expect(filesIn(w.cwd)).toEqual({ notes: "old\n" });
});

test("outside a repository the page says why there are no changes", async ({ w }) => {
  await w.run("run", "fake", "hi");
  await (await open(w, "#/c/fake-1?tab=changes")).shows(/not in a git repository/);
});

test("several agents start side by side, are compared, and the winner is applied", async ({ w }) => {
  repository(w.cwd, { answer: "?\n" });
  w.configure({
    agents: { fake: w.agent({}, { env: { ANSWER: "41" } }), other: w.agent({}, { env: { ANSWER: "42" } }) },
  });
  const page = await open(w, "#/new");
  await page.getByLabel("Prompt").fill(JSON.stringify([shell("echo $ANSWER > answer")]));
  await page.getByRole("checkbox", { name: "other" }).check();
  await page.getByLabel("Check", { exact: true }).fill("cat answer; grep -q 42 answer");
  await page.button("Start").click();
  await page.shows(/The best is other-1/);
  await page.shows(/failed[^]*Check failed in round 2.*\s+41/, page.getByRole("region", { name: "fake-1" }));
  await page.link("Home").click();
  await page.link("Compare").click();
  await page.button("Apply other-1").click();
  await page.shows(/Applied 1 file/);
  expect(filesIn(w.cwd)).toEqual({ answer: "42\n" });
});
