import { rmSync } from "node:fs";
import { expect } from "vitest";
import { filesIn, numbered, repository, shell, work } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { CHEAT, findings, inWorktree, MEND, program, project, promptsOf } from "../verdicts/setup.ts";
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
  await page.button("With conflict markers").click();
  await page.shows(/Resolve the conflict markers in notes/);
  expect(filesIn(w.cwd).notes).toMatch(/mine[^]*=======[^]*theirs/);
  await page.reload();
  await page.shows(/conflict markers to resolve in notes/);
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
  await page.shows(/1 file in your checkout from before a later turn or an undo.\s+No file has changed/);
  await page.button("Take it out of your checkout").click();
  await page.shows(/Took the work out[^]*Your checkout has none of it/);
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
  await page.shows(/Redo turn 1\s+No file has changed/);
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
  await page.button("Apply fake-1").click();
  await page.shows(/already taken the result of other-1 for the same task/, page.dialog);
  await page.button("Cancel", page.dialog).click();
  await w.run("discard", "other-1");
  await page.shows(/None that is left has completed/);
});

test("findings stand at their lines, changed tests apart, and comments go to the agent as one follow-up", async ({
  w,
}) => {
  project(w, { dos: "one\r\ntwo\r\n" });
  const finding = { severity: "minor", path: "answer", line: 1, text: "Say why." };
  w.configure({ agents: { critic: program(`echo '${findings(finding)}'`) } });
  await inWorktree(w, `${MEND}; ${CHEAT}; printf 'one\\r\\nthree\\r\\n' > dos`, "--review", "critic");
  const page = await open(w, "#/c/fake-1?tab=changes");
  const file = (name) => page.locator(".file", { has: page.locator("summary", { hasText: name }) });
  await page.shows(/42\s+minor\s+answer:1\s+Say why/, file("M answer"));
  await page.shows(/^Changed tests\s+M test\/run.sh/, page.locator(".changed-tests"));
  expect(await file("M dos").locator(".diff-code").allInnerTexts()).toEqual(["one", "two", "three"]);

  await page.button("Comment on line 1", file("M answer")).click();
  await page.keyboard.type("Is it not 43?");
  await page.button("Comment on line 1", file("M dos")).press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.keyboard.type("Keep this.");
  await page.reload();
  await page.button("Send 2 comments").click();
  await expect
    .poll(() => promptsOf(w)[1])
    .toContain("answer:1\n> 42\nIs it not 43?\n\ndos:2 (a removed line)\n> two\nKeep this.");
  await w.run("wait", "fake-1");
  await page.shows(/turn 2[^]*Check passed[^]*M dos/);
  expect(await page.main.innerText()).not.toMatch(/Your comment/);

  await w.run("undo", (await page.api("/jobs")).jobs[0].id);
  await page.shows(/Check out of date[^]*Review out of date[^]*No file has changed/);
});

test("chosen files are applied, a binary conflict takes a side, and a key leads to the next result", async ({ w }) => {
  repository(w.cwd, { image: "\0old", notes: "old\n" });
  await work(w, "echo other > other", "--worktree");
  await work(w, "printf '\\0theirs' > image; echo new > notes", "--worktree");
  w.write("image", "\0mine");
  const page = await open(w, "#/c/fake-2?tab=changes");
  await page.getByLabel("Choose notes").check();
  await page.button("Apply 1 chosen file").click();
  await page.shows(/1 file in your checkout, 1 file still to apply/);
  await page.getByLabel("Choose notes").uncheck();
  await page.button("Apply fake-2").click();
  await page.shows(/“Keep mine” keeps your side/, page.getByRole("alert"));
  expect(await page.getByRole("alert").innerText()).not.toMatch(/`|--|agentctl apply/);
  await page.button("Take theirs").click();
  await page.shows(/It has been applied/);
  expect(filesIn(w.cwd)).toEqual({ image: "\0theirs", notes: "new\n" });
  await page.shows(/1 more waits/);
  await page.keyboard.press("n");
  await page.button("Apply fake-1").waitFor();
});

test("work that was handed over waits on Home, and is updated, and applied despite its check", async ({ w }) => {
  const git = project(w);
  w.configure({ agents: { other: w.agent() } });
  await inWorktree(w, "echo 40 > answer", "--rounds", "1");
  await w.run("send", "fake-1", "--to", "other", "hi");
  w.write("README", "more\n");
  git(["commit", "-am", "More"]);
  const page = await open(w);
  await page.link("Review", page.getByRole("article", { name: "other-1" })).click();
  await page.button("Update other-1").click();
  await page.shows(/It builds on the tip of main[^]*Check out of date/);
  await page.button("Apply other-1").click();
  await page.button("Apply all the same").click();
  await page.shows(/Applied 1 file/);
});

test("a patch above the limit still lists its files, and a deleted worktree leaves its turns", async ({ w }) => {
  repository(w.cwd, { notes: "old\n" });
  const { worktree } = await work(w, "echo new > notes", "--worktree");
  const page = await open(w);
  const error = { code: "limit.size", message: "The patch is too large." };
  await page.route("**/diff", (route) => route.fulfill({ status: 413, json: { error } }), { times: 1 });
  await page.go("#/c/fake-1?tab=changes");
  await page.shows(/Apply[^]*too much to show line by line.\s+M notes/);
  rmSync(worktree.path, { recursive: true });
  await page.reload();
  await page.shows(/Discard[^]*is gone. The choice of turns still has/);
  await page.getByLabel("Turns to show").selectOption({ index: 1 });
  await page.shows(/M notes/);
});
