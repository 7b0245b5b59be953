import { expect } from "vitest";
import { Editor } from "../../support/editor.ts";
import { test } from "../../support/sandbox.ts";
import { delegate } from "../../support/test.ts";

test.for([
  ["all", "reads", "lets it write until this turn ends", { root: true, child: false, next: false }],
  ["reads", "all", "lets it only read until its next prompt", { root: false, child: false, next: true }],
])("from %s to %s, a sandbox stays for the turn, and says so", async ([from, to, warning, written], { w }) => {
  w.configure({ sandbox: { enabled: true } });
  const editor = await Editor.session(w);
  await editor.choose("approve", from);
  const answer = editor.prompt([
    { say: "paused" },
    { until: "go" },
    { sh: "touch root" },
    delegate([{ sh: "touch child" }]),
  ]);
  await editor.hears("paused");
  await editor.choose("approve", to);
  w.write("go");
  await answer;
  await editor.prompt([{ sh: "touch next" }]);
  expect(w.log("sh")).toHaveLength(3);
  expect({ root: w.has("root"), child: w.has("child"), next: w.has("next") }).toEqual(written);
  expect(editor.updates("tool_call")[0].title).toContain(warning);
});
