import { describe, expect } from "vitest";
import { test } from "../../support/in-process.ts";
import { nextIn, WHICH_DATABASE } from "../../support/inbox.ts";
import { ALLOW, host, script } from "../../support/mcp.ts";
import { repository } from "../../support/repo.ts";
import { delegate } from "../../support/test.ts";
import { BIN } from "../../support/workspace.js";

const ASKING = script(delegate([{ ask: "make" }]));

test.for([
  ["allows", ALLOW, "completed(allow_once;);"],
  ["leaves the box empty", { action: "accept", content: { allow: false } }, "completed(reject_once;);"],
  ["declines", { action: "decline" }, "completed(reject_once;);"],
  ["dismisses it", { action: "cancel" }, "completed(reject_once;);"],
])("an approval from depth 2 is put to a person who %s", async ([, response, reply], { w }) => {
  const messages = [];
  const call = await host(w, { onElicit: ({ message }) => (messages.push(message), response) });
  expect((await call("agent", ASKING)).structuredContent.reply).toBe(reply);
  expect(messages).toEqual([expect.stringContaining("[fake-2 depth 2] make")]);
});

test("the form takes an always, and a reason", async ({ w }) => {
  const contents = [
    { allow: true, always: true },
    { allow: false, reason: "not today" },
  ];
  const call = await host(w, { onElicit: () => ({ action: "accept", content: contents.shift() }) });
  await call("agent", script({ ask: "npm test" }, { ask: "npm test" }, { ask: "npm publish" }));
  expect(w.log("asked").map(({ kind }) => kind)).toEqual(["allow_once", "allow_once", "reject_once"]);
  expect(w.received("session/prompt")[1].params.prompt[0].text).toContain("not today");
});

test("an agent's question is a form, which is put again if its answer does not fit", async ({ w }) => {
  const [messages, ports] = [[], [1.5, 80]];
  const onElicit = ({ message }) => (messages.push(message), { action: "accept", content: { port: ports.shift() } });
  const call = await host(w, { onElicit });
  const asking = delegate([{ form: "Which port?", properties: { port: { type: "integer" } } }]);
  expect((await call("agent", script(asking))).structuredContent.reply).toBe('completed({"port":80};);');
  expect(messages).toEqual(["[fake-2 depth 2] Which port?", expect.stringContaining("a whole number")]);
});

test("a question waits in the inbox under a host that has no forms", async ({ w }) => {
  const call = await host(w);
  expect((await call("agent", script(WHICH_DATABASE))).structuredContent.hint).toMatch(/agentctl answer question-/);
  expect((await nextIn(w, "questions")).text).toBe("Which database?");
});

test("what Codex declines by itself is nobody's no, and waits in the inbox", async ({ w }) => {
  const call = await host(w, { name: "codex-mcp-client", onElicit: () => ({ action: "decline" }) });
  expect((await call("agent", ASKING)).structuredContent.hint).toContain("agentctl approve");
  expect((await nextIn(w)).command).toBe("make");
});

test("a form is withdrawn when its job is cancelled", async ({ w }) => {
  const shown = Promise.withResolvers();
  const call = await host(w, { onElicit: (_, signal) => (shown.resolve(signal), new Promise(() => {})) });
  const answer = call("agent", ASKING);
  const signal = await shown.promise;
  await w.run("cancel", "fake-1");
  expect((await answer).structuredContent.status).toBe("cancelled");
  await expect.poll(() => signal.aborted).toBe(true);
});

describe.for([
  ["has no forms", undefined],
  ["cannot show its form", () => Promise.reject(new Error("No window"))],
])("under a host that %s", ([, onElicit]) => {
  test("the model is told what waits, and only a terminal can answer", async ({ w }) => {
    w.useRealProcesses();
    const call = await host(w, { onElicit });
    const { structuredContent: job } = await call("agent", ASKING);
    expect(job.hint).toMatch(/\[fake-2 depth 2\] make.*agentctl approve approval-/);
    const [id] = /approval-\w+/.exec(job.hint);

    // This process is the host, so what it starts stands for its model's shell.
    expect(await w.json("approve", id)).toMatchObject({ code: 3, error: { code: "access.denied" } });
    expect((await w.start(["approve", id], { terminal: true }).done).code).toBe(0);
    expect((await call("agent_wait", { job: job.id })).structuredContent.reply).toBe("completed(allow_once;);");
  });
});

test("the host is found behind a wrapper, and other callers may answer", async ({ w }) => {
  w.useRealProcesses();
  const call = {
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "agent", arguments: script({ ask: "make" }) },
  };
  const program = `const { spawn, spawnSync } = require("child_process");
    const server = spawn("sh", ["-c", '"$0" "$1" mcp; :', process.execPath, process.argv[1]]);
    server.stdin.write(process.argv[2] + "\\n");
    server.stdout.once("data", (line) => {
      const [id] = /approval-\\w+/.exec(line);
      console.log(id, spawnSync(process.execPath, [process.argv[1], "approve", id]).status);
    });`;
  const run = w.start([BIN, JSON.stringify(call)], { program: [process.execPath, "-e", program] });
  await expect.poll(() => run.stdout).toMatch(/ 3\n/);
  expect((await w.run("approve", run.stdout.split(" ")[0])).code).toBe(0);
  run.child.kill();
});

test.for([
  [["--approve", "all"], undefined, "allow_once;"],
  [["--approve", "all"], "reads", "reject_once;"],
  [["--approve", "reads"], "all", "reject_once;"],
  [[], "all", "reject_once;"],
])("under %j, a model that asks for %s gets %s", async ([args, approve, reply], { w }) => {
  w.configure({ approve: "none" });
  await w.run("run", "fake", "hi", "--approve", "all");
  const call = await host(w, { args });
  for (const session of [undefined, "fake-1"])
    expect((await call("agent", { ...script({ ask: "make" }), approve, session })).structuredContent.reply).toBe(reply);
});

test.for([
  ["reads", "approval.denied"],
  ["edits", undefined],
])("a host under %s applies a worktree with the error %s", async ([mode, code], { w }) => {
  repository(w.cwd, { a: "1\n" });
  const call = await host(w, { args: ["--approve", mode] });
  await call("agent", { ...script({ touch: "b" }), worktree: true });
  const { error } = (await call("agent_apply", { session: "fake-1" })).structuredContent;
  expect([error?.code, w.has("b")]).toEqual([code, code === undefined]);
});

test("a host's check is a command that its person is asked about", async ({ w }) => {
  const messages = [];
  const call = await host(w, { onElicit: ({ message }) => (messages.push(message), { action: "decline" }) });
  const { error } = (await call("agent", { prompt: "hi", check: "touch ran" })).structuredContent;
  expect([error.code, w.has("ran"), messages]).toEqual([
    "approval.denied",
    false,
    [expect.stringContaining("touch ran")],
  ]);
});
