import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { jsonLines, repository, shell } from "../support/repo.ts";
import { delegate, lines } from "../support/test.ts";
import { BLOCKED, critic, ONE_REVIEW_FLAGS } from "../verdicts/setup.ts";
import { question, test, until, waitsFor } from "./setup.ts";

const GATED = [{ say: "one " }, { until: "go" }, { say: "two" }];

test("a pool's agent streams, asks, follows up and stops like any other, under both sides' limits", async ({
  w,
  fleet,
}) => {
  const worker = await fleet.worker();
  const run = w.start(["run", "far", GATED]);
  await expect.poll(() => run.stdout).toBe("one ");
  worker.write("go");
  expect(await run.done).toMatchObject({ code: 0, stdout: "one two\n", stderr: expect.stringContaining(worker.name) });

  const id = await w.background("send", "far-1", [{ history: true }, delegate([{ ask: "make" }, { cost: 0.5 }])]);
  const approval = await question(w);
  expect(approval.summary).toBe("[far-1 depth 1] [fake-2 depth 2] make");
  await w.run("deny", approval.id);
  expect((await w.json("wait", id)).data).toMatchObject({
    reply: "2 promptscompleted(reject_once;);",
    denied: 1,
    usage: { total: { cost: [{ amount: "0.5" }] } },
  });

  const hanging = await w.background("run", "far", [{ helpers: true }, { say: "up" }, { hang: true }]);
  await until(w, hanging, { reply: "up" });
  expect([(await w.json("cancel", hanging)).data.jobs[0].status, await worker.agentProcesses()]).toEqual([
    "cancelled",
    [],
  ]);

  const checked = (command) => w.json("run", "far", [{ touch: "made" }], "--approve", "all", "--check", command);
  expect((await checked("test -f made")).data).toMatchObject({ status: "completed", check: { passed: true } });
  expect(await checked("echo no; false")).toMatchObject({
    error: { code: "check.failed" },
    data: { check: { rounds: 3, output: "no" } },
  });

  worker.configure({ approve: "reads", agents: { fake: worker.agent({ replies: { List: [{ say: "[1]" }] } }) } });
  expect(
    (await w.json("run", "far", [{ ask: "make" }, delegate("x")], "--approve", "all", "--max-depth", "1")).data,
  ).toMatchObject({ reply: "reject_once;no tools;", denied: 1 });
  expect([(await checked("touch ran")).error.code, worker.has("ran")]).toEqual(["approval.denied", false]);
  expect((await w.json("run", "far", "List", "--schema", w.write("s.json", "{}"))).data.output).toEqual([1]);
  expect((await w.json("run", "far", [{ hang: true }], "--timeout", "1s")).code).toBe(124);
  for (const [entry, text] of [
    [{ cwd: "/" }, "cannot work in /"],
    [{ agent: "other" }, "cannot start other"],
  ]) {
    fleet.configure(entry);
    expect(await w.json("run", "far", "hi")).toMatchObject({
      code: 3,
      data: { startedAt: null },
      error: { message: expect.stringContaining(text) },
    });
  }
});

test("a job that asks for the sandbox is confined by its worker, and a worker can confine every job", async ({
  w,
  fleet,
}) => {
  const isConfined = async (...flags) => (await w.json("run", "far", "hi", "--approve", "all", ...flags)).data.reply;
  const agents = {
    fake: {
      protocol: "cli",
      command: "sh",
      args: ["-c", "cat >/dev/null; test -e ~/state/config.json && echo no || echo yes"],
    },
  };
  const lenient = await fleet.worker();
  lenient.configure({ agents });
  expect([await isConfined(), await isConfined("--sandbox")]).toEqual(["no\n", "yes\n"]);
  await lenient.stop("SIGTERM");

  (await fleet.worker(4, "--sandbox")).configure({ agents });
  expect(await isConfined()).toBe("yes\n");
});

test("the API and a delegating agent reach a pool, and a follow-up counts against its worker's capacity", async ({
  w,
  fleet,
}) => {
  const worker = await fleet.worker(1);
  expect((await w.json("run", "fake", [delegate("deep", { agent: "far" })])).data.reply).toBe("completed(deep);");
  const { url } = (await w.json("web", "--port", "0")).data;
  const headers = { authorization: `Bearer ${(await w.json("tokens", "create", "t")).data.token}` };
  const body = JSON.stringify({ agent: "far", prompt: JSON.stringify([{ until: "first" }]) });
  const first = await (await fetch(`${url}/api/v1/jobs`, { method: "POST", headers, body })).json();
  await until(w, first.id, { status: "running" });

  const followUp = await w.background("send", "far-1", [{ until: "second" }]);
  await waitsFor(w, followUp, "no free place");
  const last = await w.background("run", "far", "last");
  worker.write("first");
  await until(w, followUp, { status: "running" });
  await waitsFor(w, last, "is full");
  worker.write("second");
  expect([(await w.json("wait", last)).data.reply, worker.prompts().length]).toEqual(["last", 4]);
});

test("jobs wait while the pool is empty or full, with no clock running, and a drain lets its work end", async ({
  w,
  fleet,
  server,
}) => {
  fleet.configure({}, { limits: { maxChildren: 1 } });
  const [first, dropped] = [
    await w.background("run", "far", "hi"),
    await w.background("run", "far", "never", "--timeout", "0.1"),
  ];
  await waitsFor(w, dropped, "has none");
  expect((await w.run("ps")).stdout).toMatch(/far-2 .* queued .* waits for a worker: the pool pool-\d+ has none/);
  expect((await w.json("cancel", dropped)).data.jobs).toMatchObject([{ status: "cancelled", startedAt: null }]);

  const worker = await fleet.worker(1);
  await until(w, first, { status: "completed" });
  const holding = await w.background("send", "far-1", [{ ask: "make" }]);
  const approval = await question(w);
  const left = await w.background("run", "far", "later");
  await waitsFor(w, left, "is full");
  const drained = worker.stop("SIGTERM");
  await expect.poll(() => worker.worker.stderr).toContain("Draining");
  await w.run("approve", approval.id);
  expect([(await drained).code, (await w.json("wait", holding)).data.reply, await worker.processes()]).toEqual([
    0,
    "allow_once;",
    [],
  ]);
  await waitsFor(w, left, "has none");

  const { name } = worker;
  const look = worker.start(["ps", "--all"], {
    env: { AGENTCTL_HOME: /AGENTCTL_HOME: (.*)/.exec(worker.worker.stderr)[1] },
  });
  expect((await look.done).stdout).toContain("fake-1");
  await worker.serve(server.address, fleet.pool, 1);
  expect((await w.json("wait", left)).data.reply).toBe("later");
  expect((await w.json("send", "far-1", [{ history: true }])).data).toMatchObject({
    reply: "3 prompts",
    remote: { worker: name },
  });
  expect(worker.prompts()).not.toContain("never");
});

test("a job runs on while its submitter is off, and its history does not grow with its output", async ({
  w,
  fleet,
  server,
}) => {
  const worker = await fleet.worker();
  const chatter = Array.from({ length: 30 }, (_, index) => [{ say: `${index},` }, { sleep: 50 }]).flat();
  const said = chatter.map(({ say = "" }) => say).join("");
  const script = (gate) => [
    ...chatter,
    { until: gate },
    { flood: 3000, size: 100 },
    { update: { sessionUpdate: "tool_call", toolCallId: "t", title: "A tool" } },
    { say: "end" },
  ];
  const ids = [await w.background("run", "far", script("go")), await w.background("run", "far", script("go"))];
  await until(w, ids[0], { reply: said });
  const asked = await w.background("run", "far", [{ ask: "make" }]);
  process.kill(await w.daemonPid(), "SIGKILL");
  worker.write("go");
  await expect.poll(() => worker.worker.stderr.match(/completed/g)).toHaveLength(2);

  const whole = `${said}${"x".repeat(300_000)}\n\nend`;
  expect((await w.json("wait", ids[0])).data.reply).toBe(whole);
  expect((await w.json("wait", ids[1])).data.reply).toBe(whole);
  expect((await w.run("logs", ids[0])).stdout).toContain("A tool");
  await question(w);
  await w.run("daemon", "stop");
  await w.run("approve", (await question(w)).id);
  expect((await w.json("wait", asked)).data.reply).toBe("allow_once;");
  const { events } = await server.cli("workflow", "show", "-w", `agentctl-${ids[0]}`);
  expect(events.length).toBeLessThan(20);
  expect(JSON.stringify(events).length).toBeLessThan(whole.length / 3);

  // This time the worker has gone too, and only what Temporal holds is left.
  const last = await w.background("run", "far", script("again"));
  await until(w, last, { reply: said });
  await w.run("daemon", "stop");
  worker.write("again");
  await worker.stop("SIGTERM");
  expect((await w.json("wait", last)).data).toMatchObject({ status: "completed", reply: whole });
  expect((await w.run("logs", last)).stdout).toContain("The reply is whole");
});

test("a batch gets a repo's patch from the worker, even one too large for Temporal", async ({ w, fleet }) => {
  const worker = await fleet.worker();
  const git = repository(worker.path("repo"), { "a.txt": "old\n" });
  repository(w.path("outside"), { "a.txt": "old\n" });
  worker.write("sub/here");
  const repo = { agent: "far", repo: "repo", ref: "main" };
  w.write(
    "jobs.jsonl",
    jsonLines(
      { ...repo, prompt: [shell("echo new > a.txt")] },
      { ...repo, prompt: [shell("head -c 2500000 /dev/urandom > big")] },
      { ...repo, ref: "nowhere", prompt: "hi" },
      { ...repo, repo: w.path("outside"), prompt: "hi" },
      { agent: "far", cwd: "sub", prompt: [{ touch: "was" }] },
    ),
  );
  const results = lines((await w.run("batch", "jobs.jsonl")).stdout).toSorted((a, b) => a.line - b.line);
  expect(results).toMatchObject([
    { status: "completed", base: git(["rev-parse", "main"]) },
    { status: "completed" },
    { status: "failed", began: false, error: { code: "repo.failed" } },
    { status: "failed", began: false, error: { code: "access.denied" } },
    { status: "completed" },
  ]);
  git(["apply"], results[0].patch + results[1].patch);
  expect([
    readFileSync(worker.path("repo/a.txt"), "utf8"),
    readFileSync(worker.path("repo/big")).length,
    worker.has("sub/was"),
  ]).toEqual(["new\n", 2_500_000, true]);
});

test("a pool's work is reviewed on its worker", async ({ w, fleet, server }) => {
  const worker = fleet.machine();
  repository(worker.cwd, { a: "1\n" });
  worker.configure({ agents: { critic } });
  await worker.serve(server.address, fleet.pool, 2);
  expect(await w.json("run", "far", [{ touch: "made" }], "--approve", "all", ...ONE_REVIEW_FLAGS)).toMatchObject({
    error: { code: "review.rejected" },
    data: { review: BLOCKED },
  });
});
