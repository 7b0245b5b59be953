import { expect } from "vitest";
import { Editor } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { nextIn, WHICH_DATABASE } from "../../support/inbox.ts";
import { delegate } from "../../support/test.ts";

test("an editor is offered an always with its scope, where there is one", async ({ w }) => {
  const editor = await Editor.session(w);
  const answer = editor.prompt([{ ask: "npm test" }, { ask: "npm test" }, { ask: "sudo make" }]);
  const first = await editor.question();
  expect(first.options[1]).toMatchObject({
    kind: "allow_always",
    name: expect.stringContaining("`npm test` with any"),
  });
  first.answer("allow_always");
  const second = await editor.question(1);
  expect(second.options.map(({ kind }) => kind)).toEqual(["allow_once", "reject_once"]);
  second.answer("reject_once");
  await answer;
  expect(editor.said()).toBe("allow_once;allow_once;reject_once;");
});

test("an editor that takes forms gets a question from depth 2, until its answer fits", async ({ w }) => {
  const editor = await Editor.session(w, { capabilities: { elicitation: { form: {} } } });
  const answer = editor.prompt([delegate([WHICH_DATABASE])]);
  const form = await editor.form();
  expect(form).toMatchObject({
    message: "[fake-2 depth 2] Which database?",
    requestedSchema: { properties: WHICH_DATABASE.properties },
  });
  form.fill({ db: "oracle" });
  (await editor.form(1)).fill({ db: "pg" });
  await answer;
  expect(editor.said()).toBe('completed({"db":"pg"};);');
});

test("under any other editor it waits in the inbox", async ({ w }) => {
  const editor = await Editor.session(w);
  const answer = editor.prompt([WHICH_DATABASE]);
  const { id } = await nextIn(w, "questions");
  await expect.poll(() => editor.run.stderr).toContain(`agentctl answer ${id}`);
  await w.run("answer", id, "1");
  await answer;
  expect(editor.said()).toBe('{"db":"pg"};');
});
