import { expect } from "vitest";
import { Editor, reason } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { repository, shell } from "../../support/repo.ts";
import { delegate } from "../../support/test.ts";
import { critic, ONE_REVIEW_FLAGS } from "../../verdicts/setup.ts";

const EDIT = shell("echo '```b' > a.md");
const workCalls = (editor, session) =>
  editor.updates("tool_call", session).filter(({ toolCallId }) => /\/(check|changes)$/.test(toolCallId));
const titles = (editor, session) => workCalls(editor, session).map(({ title, status }) => `${title} (${status})`);
const textIn = ({ content }) => content.map((part) => part.content.text).join("\n");

function session(w, options) {
  repository(w.cwd, { "a.md": "a\n", ".gitignore": "go\n" });
  return Editor.session(w, options);
}

test("a turn's check and changes come before its answer, and again on a load", async ({ w }) => {
  w.configure({ agents: { fake: w.agent({ replies: { "[agentctl check]": [{ touch: "mended" }] } }) } });
  const editor = await session(w, { args: ["--check", "test -e mended"] });
  expect(await editor.prompt([EDIT])).toEqual({ stopReason: "end_turn" });
  expect(titles(editor)).toEqual([
    "Check passed in round 2: test -e mended (completed)",
    "Changed 2 files +2 -1 (completed)",
  ]);
  expect(textIn(workCalls(editor)[1])).toMatch(/M a\.md \+1 -1\n[^]*````diff\n[^]*-a\n\+```b\n[^`]*````\n/);
  await editor.prompt("Nothing to change.");
  expect(titles(editor).slice(2)).toEqual(["Check passed: test -e mended (completed)"]);
  await editor.leave();

  const next = await Editor.open(w);
  await next.reopen("load");
  expect(workCalls(next)).toEqual(workCalls(editor));
});

test("a check that still fails after its rounds fails the prompt, and shows its output", async ({ w }) => {
  const editor = await session(w, { args: ["--check", "echo wrong; false", "--rounds", "2"] });
  expect(await editor.prompt([EDIT])).toMatchObject(reason(-32603, "check.failed"));
  expect([titles(editor), textIn(workCalls(editor)[0])]).toEqual([
    ["Check failed in round 2, as before the work: echo wrong; false (failed)", "Changed 1 file +1 -1 (completed)"],
    "```\nwrong\n```",
  ]);
});

test.for([
  { where: "the session", capabilities: {}, shownIn: "fake-1", label: "[fake-2 depth 2] " },
  { where: "its own session", capabilities: { subagents: {} }, shownIn: "fake-2", label: "" },
])("a delegated job's are shown in $where", async ({ capabilities, shownIn, label }, { w }) => {
  const editor = await session(w, { capabilities });
  await editor.choose("approve", "all");
  await editor.prompt([delegate([EDIT], { worktree: true, check: "grep b a.md" })]);
  const expected = [`${label}Check passed: grep b a.md (completed)`, `${label}Changed 1 file +1 -1 (completed)`];
  expect(titles(editor, shownIn)).toEqual(expected);
  await editor.reopen("load");
  expect(titles(editor, shownIn)).toEqual([...expected, ...expected]);
});

test.for(["stays", "resumes", "loads"])(
  "work in the background delays the changes and not the answer, for an editor that %s",
  async (how, { w }) => {
    let editor = await session(w);
    await editor.prompt([EDIT, delegate([{ until: "go" }], { background: true, approve: "reads" })]);
    expect(titles(editor)).toEqual([]);
    if (how !== "stays") {
      await editor.leave();
      editor = await Editor.open(w);
      await editor.reopen(how.slice(0, -1));
    }
    w.write("go");
    await expect.poll(() => titles(editor)).toEqual(["Changed 1 file +1 -1 (completed)"]);
  },
);

test("with a check, the answer waits for that work, since the check runs after it", async ({ w }) => {
  const editor = await session(w, { args: ["--check", "false", "--rounds", "1"] });
  const answer = editor.prompt([EDIT, delegate([{ until: "go" }], { background: true, approve: "reads" })]);
  await expect.poll(async () => (await w.json("result", "fake-1")).data?.status).toBe("completed");
  w.write("go");
  expect(await answer).toMatchObject(reason(-32603, "check.failed"));
  expect(titles(editor)).toEqual([
    "Check failed, as before the work: false (failed)",
    "Changed 1 file +1 -1 (completed)",
  ]);
});

test.for([
  [["acp", "--rounds", "2"], "give --check too"],
  [["acp", "--check", " "], "--check is blank"],
  [["scv", "--check", "true", "--rounds", "0"], "1 or more"],
])("%j is refused at the start", async ([args, message], { w }) => {
  expect(await w.run(...args)).toMatchObject({ code: 2, stderr: expect.stringContaining(message) });
});

test("a review that blocks fails the prompt, and shows its findings", async ({ w }) => {
  w.configure({ agents: { critic } });
  const editor = await session(w, { args: ONE_REVIEW_FLAGS });
  expect(await editor.prompt([EDIT])).toMatchObject(reason(-32603, "review.rejected"));
  const review = editor.updates("tool_call").find(({ toolCallId }) => toolCallId.endsWith("/review"));
  expect([review.title, review.status, textIn(review)]).toEqual([
    "Review blocked by critic",
    "failed",
    expect.stringContaining("It is wrong."),
  ]);
});

test("what an agent says after its turn reaches the editor", async ({ w }) => {
  const editor = await session(w);
  await editor.prompt([{ afterwards: [{ until: "go" }, { say: "One more thing." }] }]);
  w.write("go");
  await expect.poll(() => editor.updates("agent_message_chunk").at(-1)?.content.text).toBe("One more thing.");
});
