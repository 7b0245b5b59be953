import { expect } from "vitest";
import { test } from "../support/in-process.ts";

const STAND_IN = `
const say = (line) => console.log(JSON.stringify({ session_id: "s", ...line }));
const tasks = (tasks) => say({ type: "system", subtype: "background_tasks_changed", tasks });
const turn = (text) => {
  say({ type: "assistant", message: { id: text, content: [{ type: "text", text }] } });
  say({ type: "result", result: text });
};
say({ type: "system", subtype: "init" });
tasks([{ task_id: "a", task_type: "local_agent", description: "the reviewer" }]);
turn("Waiting.");
const timer = setInterval(() => {
  if (!require("node:fs").existsSync("go")) return;
  clearInterval(timer);
  tasks([]);
  say({ type: "system", subtype: "init" });
  turn("Reviewed.");
}, 20);
`;

test("claude -p is waited for while its subagent works, and its last result is the answer", async ({ w }) => {
  w.write("claude.cjs", STAND_IN);
  w.configure({ agents: { it: { extends: "claude-cli", command: process.execPath, args: [w.path("claude.cjs")] } } });
  const id = await w.background("run", "it", "hello");
  await expect
    .poll(async () => (await w.json("ps")).data.jobs[0])
    .toMatchObject({ status: "completed", settled: false });
  w.write("go");
  expect((await w.run("wait", id)).stdout).toContain("Reviewed.");
});
