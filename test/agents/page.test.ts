import { expect } from "vitest";
import { open } from "../browser/setup.ts";
import { subjects } from "../plans/setup.ts";
import { filesIn, repository } from "../support/repo.ts";
import { test } from "../support/test.ts";
import { PATIENCE, withRealAgents } from "./setup.ts";

const questions = [
  {
    question: "Who shall review it?",
    header: "Reviewer",
    multiSelect: false,
    options: [
      { label: "Codex", description: "Another vendor" },
      { label: "Nobody", description: "Quicker" },
    ],
  },
];

function untilItIsBack(result) {
  const [job] = /job-[\da-f]{16}/.exec(result);
  return /not finished/.test(result) ? { tool: "agent_wait", input: { job } } : { say: "It is **reviewed**." };
}

test(
  "on the page, Claude's work and Codex's review of it are steered, read and applied",
  { timeout: 300_000 },
  async ({ w }) => {
    repository(w.cwd, { "sum.js": "export const sum = (a, b) => a - b;\n" });
    const { requests } = await withRealAgents(w, {
      "mend the sum": [
        { shell: "pwd" },
        (result) => ({ call: "Read", input: { file_path: `${result.match(/\/\S+/)[0]}/sum.js` } }),
        { call: "Edit", input: { file_path: "sum.js", old_string: "a - b", new_string: "a + b", replace_all: true } },
        { call: "AskUserQuestion", input: { questions } },
        { tool: "agent", input: { agent: "codex", prompt: "look at the diff" } },
        ...Array(8).fill(untilItIsBack),
      ],
      "look at the diff": [
        { shell: "touch reviewed" },
        { write: "REVIEW.md", text: "Sound." },
        { say: "The change is sound." },
      ],
    });
    const page = await open(w, "#/new", { viewport: { width: 1280, height: 4000 } });
    page.setDefaultTimeout(PATIENCE.timeout);
    await page.getByLabel("Prompt").fill("mend the sum, and have it reviewed");
    await page.getByRole("checkbox", { name: "claude", checked: true }).waitFor();
    await page.getByLabel("Worktree").check();
    await page.getByLabel("Check", { exact: true }).fill("grep 'a + b' sum.js");
    await page.button("Start").click();

    const edit = page.card("claude-1 asks to edit");
    await page.shows(/^export const sum = \(a, b\) => a \+ b;$/, edit.locator(".diff-code-insert"), PATIENCE);
    expect(await edit.innerText()).toContain('"replace_all": true');
    await page.button("Allow once", edit).click();

    await page.getByRole("radio", { name: "Codex" }).check();
    await page.button("Answer").click();

    const command = page.card("codex-1 asks to run a command");
    await page.shows(/For claude-1: mend the sum[^]*touch reviewed/, command, PATIENCE);
    await page.button("Allow once", command).click();
    const patch = page.card("codex-1 asks to edit");
    await page.shows(/^Sound\.$/, patch.locator(".diff-code-insert"), PATIENCE);
    await page.button("Allow once", patch).click();

    await expect.poll(page.states, PATIENCE).toEqual(["completed", "completed"]);
    await page.shows(
      /answered \(web\): Codex[^]*touch reviewed[^]*The change is sound[^]*It is reviewed/,
      page.transcript,
    );
    expect(JSON.stringify(requests)).toMatch(/Who shall review it\?\\"=\\"Codex/);
    await page.link("Changes").click();
    await page.shows(/Check passed/);
    await page.button("Apply claude-1").click();
    await page.shows(/Applied 3 files/);
    expect(filesIn(w.cwd)).toEqual({
      "sum.js": "export const sum = (a, b) => a + b;\n",
      reviewed: "",
      "REVIEW.md": "Sound.\n",
    });
  },
);

test(
  "on the page, a plan goes through Claude's question, Codex's finding and a comment",
  { timeout: 400_000 },
  async ({ w }) => {
    const git = repository(w.cwd, { "sum.js": "export const sum = (a, b) => a - b;\n" });
    git(["config", "user.name", "The User"]);
    git(["config", "user.email", "user@example.invalid"]);
    const run = (shell) => ({ shell, sandboxed: true });
    const finding = { severity: "blocking", path: "sum.js", line: 1, text: "The answer is hard-coded." };
    const { requests } = await withRealAgents(w, {
      "agentctl reviewer": [
        run("cat sum.js"),
        (result) => ({ say: JSON.stringify({ findings: result.includes("a + b") ? [] : [finding] }) }),
      ],
      "agentctl review]": [{ say: "Five is right." }],
      "Add the two instead": [run("sed -i 's/=> 5/=> a + b/' sum.js"), { say: "It adds now." }],
      "Write the notes": [run("echo It adds. > NOTES.md"), { say: "Written." }],
      "Mend the sum": [
        { call: "AskUserQuestion", input: { questions } },
        run("sed -i 's/a - b/5/' sum.js"),
        { say: "Mended." },
      ],
    });
    const page = await open(w, "#/plan");
    page.setDefaultTimeout(PATIENCE.timeout);
    const states = () => page.locator(".tasks .state").allInnerTexts();
    await page.getByLabel("Or its text").fill("- [ ] Mend the sum\n- [ ] Write the notes\n  agent: codex\n");
    await page.getByLabel("Agent", { exact: true }).selectOption("claude");
    await page.getByLabel("Reviewer").fill("codex");
    await page.getByRole("checkbox", { name: "Sandbox" }).uncheck();
    await page.button("Show the dry run").click();
    await page.button("Start the plan").click();

    await page.getByRole("radio", { name: "Codex" }).check();
    await page.button("Answer").click();
    await expect.poll(states, { ...PATIENCE, timeout: 200_000 }).toEqual(["failed", "blocked"]);
    expect(JSON.stringify(requests)).toMatch(/Who shall review it\?\\"=\\"Codex/);

    await page.link("Review").click();
    await page.shows(/=> 5;\s+blocking\s+sum.js:1\s+The answer is hard-coded/, page.main, PATIENCE);
    await page.button("Comment on line 1").click();
    await page.keyboard.type("Add the two instead.");
    await page.button("Send 1 comment").click();
    await page.shows(/claude-1 turn \d/, page.jobs, PATIENCE);
    await page.goBack();
    await expect.poll(states, { ...PATIENCE, timeout: 150_000 }).toEqual(["landed", "landed"]);
    await page.shows(/review approved by codex[^]*review approved by codex/);
    expect(subjects(git, "agentctl/mend-the-sum")).toEqual(["Mend the sum", "Write the notes"]);
    expect(git(["show", "agentctl/mend-the-sum:sum.js"])).toContain("a + b");
  },
);
