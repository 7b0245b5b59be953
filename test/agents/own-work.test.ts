import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { table } from "../../adapters/process/table.ts";
import { lines, test } from "../support/test.ts";
import { eventsOf, PATIENCE, withRealAgents, writeHome } from "./setup.ts";

const TESTS = "touch started; until [ -e go ]; do sleep 0.1; done; touch tested";
const SERVER = "echo $$ > server; exec sleep 600";
const serverRuns = (w) => table.get(Number(readFileSync(w.path("server"), "utf8"))) !== undefined;

const inBackground = (shell) => [{ shell: "echo first" }, { shell, background: true }, { say: "Started." }];
const scripts = {
  "run the tests": inBackground(TESTS),
  "start the server": inBackground(SERVER),
  "<task-notification>": [{ shell: "touch reported" }, { say: "They pass." }],
};

describe.for(["claude", "codex"])("what %s runs in the background", (agent) => {
  test.for([[[]], [["--no-daemon"]]])("belongs to its job, with %j", async ([flags], { w }) => {
    await withRealAgents(w, scripts);
    const run = w.start(["run", agent, "run the tests", "--approve", "all", "--output", "jsonl", ...flags]);
    await expect.poll(() => run.stdout, PATIENCE).toContain("Waits up to 10m for what runs in the background");
    if (flags.length === 0)
      expect((await w.json("ps")).data).toMatchObject({
        jobs: [{ status: "completed", settled: false, now: { waitingFor: expect.stringMatching(/scripted|started/) } }],
        conversations: [{ working: true, backgroundJobs: 1 }],
      });
    w.write("go");
    const { code, stdout } = await run.done;
    const { data } = lines(stdout).at(-1);
    expect([code, w.has("tested"), data.denied]).toEqual([0, true, 0]);
    // Codex is not woken when a command ends.
    if (agent === "codex") return;
    expect(w.has("reported")).toBe(true);
    expect(data).toMatchObject({ reply: "Started.", reports: [{ status: "completed", reply: "They pass." }] });
    expect(data.reports[0].usage.own.cost).toEqual([{ amount: "0.0012", currency: "USD" }]);
  });

  test("is stopped by a cancel, and by the job's timeout", async ({ w }) => {
    await withRealAgents(w, scripts);
    const id = await w.background("run", agent, "start the server", "--approve", "all");
    await expect.poll(async () => (await w.json("result", id)).data.status, PATIENCE).toBe("completed");
    expect((await w.json("cancel", id)).data.jobs[0].outcome.status).toBe("cancelled");
    expect(serverRuns(w)).toBe(false);

    const timed = await w.json("send", `${agent}-1`, "start the server", "--timeout", "20s");
    expect([timed.code, timed.error.code]).toEqual([124, "job.timeout"]);
    await expect.poll(() => serverRuns(w)).toBe(false);
  });

  test("is named and left running once the wait is over, and its end is told", async ({ w }) => {
    await withRealAgents(w, scripts);
    writeHome(w, "state/config.json", { limits: { backgroundWait: "1s", idleTimeout: "100ms" } });
    const { code, data } = await w.json("run", agent, "start the server", "--approve", "all");
    expect([code, data.leftRunning.length, serverRuns(w)]).toEqual([0, 1, true]);
    expect((await w.run("ps")).stdout).toContain(`${agent}-1 runs in the background: ${data.leftRunning[0]}`);
    process.kill(Number(readFileSync(w.path("server"), "utf8")));
    await expect
      .poll(async () => (await w.run("logs", data.id)).stdout, PATIENCE)
      .toContain("in the background has ended");
    await expect.poll(() => w.agentProcesses(), PATIENCE).toEqual([]);
    expect(w.has("reported")).toBe(false);
  });
});

test("a request that Claude makes after its turn comes to the job's gate", async ({ w }) => {
  await withRealAgents(w, scripts);
  const id = await w.background("run", "claude", "run the tests");
  async function allow(command) {
    const pending = async () => (await w.json("approvals")).data.approvals;
    await expect.poll(pending, PATIENCE).toMatchObject([{ command }]);
    await w.run("approve", (await pending())[0].id);
  }
  await allow(TESTS);
  // A command that ends within the turn wakes nobody afterwards.
  await expect.poll(async () => (await w.json("result", id)).data.status, PATIENCE).toBe("completed");
  w.write("go");
  await allow("touch reported");
  expect([(await w.run("wait", id)).stdout, w.has("reported")]).toEqual(["Started.\n\nThey pass.\n", true]);
});

describe.for(["claude", "codex"])("a subagent of %s", (agent) => {
  const helping = (...steps) => ({
    "get help": [{ shell: "echo first" }, { subagent: "help out" }, { say: "I asked." }],
    "help out": steps,
  });
  const handle = `${agent}-subagent-1`;

  test("is a job of the tree, with its own transcript, approvals and usage", async ({ w }) => {
    const tokens = { input: 1000, cached: 5000, output: 100 };
    await withRealAgents(w, helping({ shell: "touch helped", tokens }, { say: "Helped." }));
    const id = await w.background("run", agent, "get help");
    const pending = async () => (await w.json("approvals")).data.approvals;
    await expect.poll(pending, PATIENCE).toMatchObject([{ conversation: handle, depth: 2, command: "touch helped" }]);
    expect((await w.run("ps")).stdout).toContain(`└─ ${handle}`);
    await w.run("approve", (await pending())[0].id);
    const { code, data: root } = await w.json("wait", id);
    const { jobs } = (await w.json("ps", "--all")).data;
    expect([code, root.reply, root.reports, w.has("helped")]).toEqual([0, "I asked.", [], true]);
    expect(jobs[1]).toMatchObject({ parent: id, subagent: true, status: "completed", reply: "Helped." });
    expect(jobs[1].usage.own).toMatchObject({ inputTokens: 6100, cachedReadTokens: 5000, outputTokens: 110 });
    expect(root.usage).toMatchObject({ own: { inputTokens: 300 }, total: { inputTokens: 6400 } });
    expect(await w.json("send", handle, "more")).toMatchObject({ code: 2 });
    if (agent === "codex") return;
    // Claude's own figure has its subagent in it.
    expect(jobs[1].usage.own.cost).toEqual([{ amount: "0.0076", currency: "USD" }]);
    expect(root.usage.total.cost).toEqual([{ amount: "0.0094", currency: "USD" }]);
  });

  test.for([
    ["depth", { maxDepth: 1 }],
    ["number of jobs", { maxJobsPerTree: 1 }],
  ])("does not run at the limit on %s", async ([, limits], { w }) => {
    await withRealAgents(w, helping({ shell: "touch helped" }));
    writeHome(w, "state/config.json", { limits });
    const { code, data } = await w.json("run", agent, "get help", "--approve", "all");
    await w.run("daemon", "stop");
    expect([code, w.has("helped"), (await w.json("ps", "--all")).data.jobs.length]).toEqual([0, false, 1]);
    if (limits.maxJobsPerTree) expect(JSON.stringify(await eventsOf(w, data.id))).toContain("maxJobsPerTree");
  });

  test.for(["its own", "its parent's"])("is stopped with its command by %s cancel", async (whose, { w }) => {
    await withRealAgents(w, helping({ shell: SERVER }));
    const id = await w.background("run", agent, "get help", "--approve", "all");
    await expect.poll(() => w.has("server") && readFileSync(w.path("server"), "utf8"), PATIENCE).toMatch(/\n/);
    const { jobs } = (await w.json("cancel", whose === "its own" ? handle : id)).data;
    expect(jobs.at(-1)).toMatchObject({ conversation: handle, status: "cancelled" });
    await expect.poll(() => serverRuns(w)).toBe(false);
    if (whose === "its own") expect(await w.json("wait", id)).toMatchObject({ code: 0, data: { reply: "I asked." } });
  });
});

test("a command that Codex's subagent leaves running is waited for", async ({ w }) => {
  await withRealAgents(w, { "get help": [{ subagent: "run the tests" }], ...scripts });
  const id = await w.background("run", "codex", "get help", "--approve", "all");
  await expect
    .poll(async () => (await w.json("ps")).data.jobs.map(({ settled }) => settled), PATIENCE)
    .toEqual([false, true]);
  w.write("go");
  expect([(await w.json("wait", id)).code, existsSync(join(w.cwd, "tested"))]).toEqual([0, true]);
});
