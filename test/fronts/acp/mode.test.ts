import { describe, expect } from "vitest";
import { Editor, reason } from "../../support/editor.ts";
import { test } from "../../support/in-process.ts";
import { withHost } from "../../support/pair.ts";
import { repository } from "../../support/repo.ts";
import { delegate } from "../../support/test.ts";

const PAUSE = [{ touch: "paused" }, { until: "go" }];
const asks = (command) => ({ ask: command, quiet: true });
const answers = (w) => Object.fromEntries(w.log("asked").map(({ asked, kind }) => [asked, kind]));
const approveOption = ({ configOptions }) => configOptions.find(({ id }) => id === "approve");
const warnings = (editor) =>
  editor.updates("tool_call").flatMap(({ toolCallId, title }) => (toolCallId.includes("/mode-") ? title : []));

/** Runs the script under the first mode, and chooses the others while it pauses. */
async function switching(w, [first, ...later], script, options) {
  const editor = await Editor.session(w, options);
  await editor.choose("approve", first);
  const answer = editor.prompt(script);
  await expect.poll(() => w.has("paused")).toBe(true);
  for (const mode of later) expect(await editor.choose("approve", mode)).toHaveProperty("configOptions");
  w.write("go");
  expect(await answer).toEqual({ stopReason: "end_turn" });
  return editor;
}

describe("a mode that is chosen during a turn", () => {
  test.for([
    ["all", "reads", "allow_once", "reject_once"],
    ["none", "all", "reject_once", "allow_once"],
  ])("from %s to %s holds at every depth, and for what starts later", async ([from, to, before, after], { w }) => {
    const editor = await switching(
      w,
      [from, to],
      [
        asks("early"),
        delegate([delegate([...PAUSE, asks("grandchild")]), asks("child")]),
        asks("root"),
        delegate([asks("new")]),
      ],
    );
    await editor.prompt([asks("next")]);
    expect(answers(w)).toEqual({
      early: before,
      grandchild: after,
      child: after,
      root: after,
      new: after,
      next: after,
    });
    expect((await w.json("ps", "--all")).data.conversations.map(({ approve }) => approve)).toEqual([to, to, to, to]);
    expect(warnings(editor)).toEqual([]);
  });

  test.for([
    ["what its parent asked for", { approve: "reads" }],
    ["its role's ceiling", { agent: "reviewer" }],
  ])("lifts no child above %s", async ([, options], { w }) => {
    w.configure({ agents: { reviewer: { extends: "fake", approve: "reads" } } });
    const below = [delegate([...PAUSE, asks("grandchild")]), asks("child")];
    await switching(w, ["ask", "all"], [delegate(below, options), asks("root")]);
    expect(answers(w)).toEqual({ grandchild: "reject_once", child: "reject_once", root: "allow_once" });
  });

  test("binds a child that asked for more", async ({ w }) => {
    await switching(w, ["all", "none"], [delegate([...PAUSE, asks("child")], { approve: "all" })]);
    expect(answers(w)).toEqual({ child: "reject_once" });
  });

  test("can be taken back, also for a child", async ({ w }) => {
    await switching(w, ["all", "none", "all"], [delegate([...PAUSE, asks("child")], { approve: "all" })]);
    expect(answers(w)).toEqual({ child: "allow_once" });
  });

  test("keeps to the project's ceiling", async ({ w }) => {
    w.write(".agentctl.json", JSON.stringify({ approve: "reads" }));
    const editor = await switching(w, ["none", "all"], [...PAUSE, { ask: "root" }]);
    expect([answers(w), approveOption(await editor.reopen("resume")).currentValue]).toEqual([
      { root: "reject_once" },
      "reads",
    ]);
  });

  test("leaves a waiting request to the user, and rules the next", async ({ w }) => {
    const editor = await Editor.session(w);
    const answer = editor.prompt([asks("first"), asks("second")]);
    const question = await editor.question();
    expect(approveOption(await editor.choose("approve", "all")).currentValue).toBe("all");
    expect(await editor.choose("model", "default")).toMatchObject(reason(-32602, "busy"));
    question.answer("reject_once");
    await answer;
    expect(answers(w)).toEqual({ first: "reject_once", second: "allow_once" });
  });

  test("says so if the turn's changes are then not on record", async ({ w }) => {
    repository(w.cwd, { "a.txt": "a\n" });
    const editor = await switching(w, ["reads", "edits"], PAUSE);
    expect(warnings(editor)).toEqual([expect.stringContaining("is not on record")]);
    expect((await w.json("undo", "fake-1")).error.message).toContain("began under a mode");
  });

  test("says which agent it cannot govern, as a notice if the editor takes those", async ({ w }) => {
    w.configure({ agents: { wild: w.agent({}, { asks: false }) } });
    const capabilities = { session: { notices: {} } };
    const editor = await switching(w, ["all", "ask"], [delegate(PAUSE, { agent: "wild" })], { capabilities });
    expect([warnings(editor), editor.updates("notice").map(({ title }) => title)]).toEqual([
      [],
      [expect.stringMatching(/^\[wild-1 depth 2\] wild is not known to ask .* "ask" cannot govern it. Cancel/)],
    ]);
  });

  test.for([
    ["all", "ask", /began this turn under "all", and may act on that without asking/],
    ["ask", "all", /began this turn under "ask", so "all" holds only from its next turn/],
  ])("from %s to %s says that a command's flags stay", async ([from, to, warning], { w }) => {
    const script = `touch paused; until [ -e go ]; do sleep 0.05; done; echo '{"type":"result","subtype":"success","result":"ok"}'`;
    w.configure({ agents: { once: { protocol: "cli", format: "claude", command: "sh", args: ["-c", script] } } });
    const editor = await switching(w, [from, to], "go", { args: ["--agent", "once"] });
    expect(warnings(editor)).toEqual([expect.stringMatching(warning)]);
  });
});

withHost(test)("a tighter mode says that a host keeps the one that it was given", async ({ w, host }) => {
  const script = [{ touch: w.path("paused") }, { until: w.path("go") }];
  const editor = await switching(w, ["all", "reads"], script, { args: ["--agent", "far"] });
  expect([warnings(editor), host.received("session/prompt").length]).toEqual([
    [expect.stringContaining('far began this turn under "all"')],
    1,
  ]);
});

test("a mode that is chosen between turns reaches the work in the background, and its report", async ({ w }) => {
  const editor = await Editor.session(w);
  await editor.choose("approve", "all");
  await editor.prompt([{ onReport: [asks("report")] }, delegate([...PAUSE, asks("child")], { background: true })]);
  await editor.choose("approve", "none");
  w.write("go");
  await expect.poll(() => answers(w)).toEqual({ child: "reject_once", report: "reject_once" });
});

test("roles are offered with what they are for, and with no mode above their ceiling", async ({ w }) => {
  w.configure({ agents: { reviewer: { extends: "fake", approve: "reads", useFor: "reviews" } } });
  const modes = (answer) => approveOption(answer).options.map(({ value }) => value);
  const editor = await Editor.session(w);
  expect(editor.created.configOptions[0].options).toEqual([
    { value: "fake", name: "fake" },
    { value: "reviewer", name: "reviewer", description: "reviews" },
  ]);
  expect(modes(editor.created)).toEqual(["none", "reads", "ask", "edits", "all"]);
  expect(modes(await editor.choose("agent", "reviewer"))).toEqual(["none", "reads"]);
  expect((await editor.choose("approve", "all")).error.message).toContain("Choose from: none, reads.");
  expect(approveOption((await Editor.session(w, { args: ["--agent", "reviewer"] })).created).currentValue).toBe(
    "reads",
  );
});

test("under edits an edit is allowed, and the editor is asked about a command", async ({ w }) => {
  const editor = await Editor.session(w);
  await editor.choose("approve", "edits");
  const answer = editor.prompt([
    asks({ title: "edit", kind: "edit", locations: [{ path: w.path("a.txt") }] }),
    asks("make"),
  ]);
  (await editor.question()).answer("reject_once");
  await answer;
  expect(answers(w)).toEqual({ edit: "allow_once", make: "reject_once" });
});
