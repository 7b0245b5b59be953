import { CreateTaskResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { expect } from "vitest";
import { Editor } from "../support/editor.ts";
import { test } from "../support/in-process.ts";
import { host } from "../support/mcp.ts";
import { delegate } from "../support/test.ts";

const usd = (amount) => ({ amount, currency: "USD" });
const priced = (w, amount, per = "job") => w.agent({}, { price: { ...usd(amount), per } });
const shop = (w) =>
  w.configure({ agents: { paid: priced(w, "0.10"), metered: priced(w, "3", "mtok"), free: priced(w, "0.00") } });
const buy = delegate("hi", { agent: "paid", confirm_cost: true });

test("without consent the plan is shown, and nothing is sent or recorded", async ({ w }) => {
  shop(w);
  const plan = { cost: { estimate: usd("0.1") } };
  expect(await w.json("run", "paid", "hi", "--dry-run")).toMatchObject({ code: 0, data: plan });
  expect(await w.json("run", "paid", "hi")).toMatchObject({ code: 3, error: { code: "cost.unconfirmed" }, data: plan });
  expect(await w.run("run", "free,paid", "hi", "--approve", "reads")).toMatchObject({
    code: 3,
    stderr: expect.stringMatching(/estimate +0.1 USD/),
  });
  expect([(await w.json("ps", "--all")).data, w.log()]).toEqual([{ jobs: [], conversations: [] }, []]);
  expect((await w.json("agents", "test", "paid")).data).toMatchObject({ passed: 1, failed: 0, skipped: 8 });
  expect((await w.json("agents", "list", "--free")).data.agents).toMatchObject([{ name: "free" }]);
});

test("each turn needs its own consent, and the job records what was agreed to and charged", async ({ w }) => {
  shop(w);
  expect((await w.json("run", "paid", [{ cost: 9 }], "--yes")).data).toMatchObject({
    cost: { confirmed: usd("0.1"), confirmedBy: "caller", charged: usd("0.1") },
    usage: { total: { cost: [usd("0.1")] } },
  });
  expect([(await w.json("send", "paid-1", "hi")).code, (await w.json("run", "free", "hi")).code]).toEqual([3, 0]);
  const used = [{ stop: "end_turn", usage: { inputTokens: 100_000, outputTokens: 1, totalTokens: 100_001 } }];
  expect((await w.json("run", "metered", used, "--yes")).data.cost.charged).toEqual(usd("0.300003"));
  expect((await w.json("run", "metered", "hi", "--yes")).data.cost.charged).toBeNull();
});

test.for([
  ["y", 0],
  ["n", 3],
])("a terminal asks, and takes %s", async ([key, code], { w }) => {
  shop(w);
  const run = w.start(["run", "paid", "hi"], { terminal: true });
  await expect.poll(() => run.stdout).toContain("Allow paid at 0.1 USD a job? [y/N]");
  run.type(`${key}\r`);
  expect([(await run.done).code, w.received("session/prompt").length]).toEqual([code, code === 0 ? 1 : 0]);
});

test("inside a tree it takes the gate or the root's budget, whatever the model or the mode says", async ({ w }) => {
  shop(w);
  const reply = async (...args) => (await w.json("run", "fake", ...args)).data.reply;
  expect(await reply([buy, { cli: ["run", "paid", "hi", "--yes", "--budget", "5"] }], "--approve", "all")).toMatch(
    /^failed\(\);1 approval.denied;$/,
  );
  expect(await reply([buy, buy, buy], "--budget", "0.25")).toBe("completed(hi);completed(hi);failed();");

  await w.background("run", "fake", [buy]);
  await expect.poll(async () => (await w.run("approvals")).stdout).toContain("costs 0.1 USD a job");
  const [{ id, job }] = (await w.json("approvals")).data.approvals;
  await w.run("approve", id);
  expect((await w.json("wait", job)).data.cost).toMatchObject({ confirmedBy: "gate", charged: usd("0.1") });
});

test("jobs that have yet to start count against the budget too", async ({ w }) => {
  w.configure({ agents: { paid: { ...priced(w, "0.1"), ...w.agent({ start: "hang" }) } } });
  await w.background("run", "fake", [{ ...buy, background: true }, buy], "--budget", "0.15");
  await expect.poll(async () => (await w.json("approvals")).data.approvals).toMatchObject([{ conversation: "paid-2" }]);
});

test("in MCP, the plan comes with a dry run and with a refusal", async ({ w }) => {
  shop(w);
  const call = await host(w);
  const [input, plan] = [{ agent: "paid", prompt: "hi" }, { cost: { estimate: usd("0.1") } }];
  expect(await call("agent", { ...input, dry_run: true })).toMatchObject({
    isError: false,
    structuredContent: { plan },
  });
  expect(await call("agent", input)).toMatchObject({ isError: true, structuredContent: { plan } });
  const asTask = { method: "tools/call", params: { name: "agent", arguments: input, task: {} } };
  await expect(call.client.request(asTask, CreateTaskResultSchema)).rejects.toMatchObject({
    code: -32602,
    data: { plan },
  });
  expect(w.log()).toEqual([]);
  expect((await call("agent", { ...input, confirm_cost: true })).structuredContent.reply).toBe("hi");
});

test("an editor is asked before its prompt goes out", async ({ w }) => {
  shop(w);
  const editor = await Editor.session(w, { args: ["--agent", "paid"] });
  const turn = editor.prompt("hi");
  const question = await editor.question();
  expect([question.toolCall.title, w.received("session/prompt")]).toEqual([expect.stringContaining("0.1 USD"), []]);
  question.answer("allow_once");
  expect(await turn).toEqual({ stopReason: "end_turn" });
  await editor.leave();
});
