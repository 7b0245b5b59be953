import { describe, expect } from "vitest";
import { test } from "../support/in-process.ts";
import { delegate } from "../support/test.ts";
import { World } from "../support/world.ts";

const usd = (amount) => ({ amount, currency: "USD" });
const NO_IDENTITY = ["AGENTCTL_TOKEN", "AGENTCTL_SOCKET", "AGENTCTL_MARKS"];

describe("a runaway tree", () => {
  test("gets no tools at the depth limit, and the CLI refuses it", async ({ w }) => {
    const bottom = [
      delegate("deeper"),
      { cli: ["run", "fake", "deeper", "--max-depth", "9"] },
      { cli: ["run", "fake", "deeper", "--no-daemon"] },
    ];
    expect((await w.json("run", "fake", [delegate(bottom)], "--max-depth", "2")).data.reply).toBe(
      "completed(no tools;3 limit.depth;3 limit.depth;);",
    );
  });

  test("stops growing at maxJobsPerTree, and its parents carry on", async ({ w }) => {
    w.configure({ limits: { maxJobsPerTree: 4 } });
    const thrice = (script) => [1, 2, 3].map(() => delegate(script));
    const { code, data } = await w.json("run", "fake", thrice(thrice("leaf")));
    expect([code, data.reply]).toEqual([
      0,
      "completed(completed(leaf);completed(leaf);limit.jobs;);limit.jobs;limit.jobs;",
    ]);
    expect(w.log("tool").at(-1).result.error.message).toContain("Do the remaining work yourself");
  });

  test("still counts a child that starts its own server with an empty environment", async ({ w }) => {
    await w.run("run", "fake", [delegate([{ env: ["HOME"] }], { bare: true })]);
    expect((await w.json("ps", "--all")).data.jobs).toMatchObject([{ depth: 1 }, { depth: 2, status: "completed" }]);
  });
});

describe.for([
  ["with its token", []],
  ["without it", NO_IDENTITY],
])("a caller inside a tree, %s,", ([, unset]) => {
  test("sees and controls its own subtree only", async ({ w }) => {
    const other = await w.background("run", "fake", [{ ask: "make" }], "--name", "other");
    await expect.poll(async () => (await w.json("approvals")).data.approvals).toHaveLength(1);
    const [approval] = (await w.json("approvals")).data.approvals;
    const forbidden = [
      ["result", other],
      ["logs", "other"],
      ["cancel", other],
      ["send", "other", "hi"],
      ["close", "fake-1"],
      ["approve", approval.id],
      ["rm", "fake-2"],
      ["gc", "--older-than", "0"],
      ["daemon", "stop"],
      ["daemon", "logs"],
      ["daemon", "start", "--foreground"],
      ["-C", "..", "run", "fake", "hi"],
      ["--config", "mine.json", "run", "fake", "hi"],
    ];
    await w.run(
      "run",
      "fake",
      [["run", "fake", "mine"], ["ps", "--all"], ["approvals"], ...forbidden].map((cli) => ({ cli, unset })),
    );
    const [mine, ps, approvals, ...refused] = w.log("cli");
    expect(mine.result.data).toMatchObject({ depth: 2, origin: "agent" });
    expect(ps.result.data).toMatchObject({ jobs: [{ conversation: "fake-2" }], conversations: [{ id: "fake-2" }] });
    expect(approvals.result.data.approvals).toEqual([]);
    expect(refused.map(({ code, result }) => [code, result.error?.code])).toEqual(
      forbidden.map(() => [3, "access.denied"]),
    );
  });
});

test("a caller inside a tree whose socket is blocked exits 75 and starts no daemon", async ({ w }) => {
  w.useRealProcesses();
  const { code, stderr } = await w.start(["run", "fake", "hi"], { env: { AGENTCTL_SOCKET: w.path("blocked") } }).done;
  expect([code, stderr]).toEqual([75, expect.stringContaining("If a sandbox blocks it")]);
  expect(await w.processes()).toEqual([]);
});

test("a nested conversation that the user sends to is a root for that turn", async ({ w }) => {
  await w.run("run", "fake", [delegate("hi")]);
  await w.run("send", "fake-2", [delegate("hi")]);
  expect((await w.json("ps", "--all")).data.jobs.map(({ depth }) => depth)).toEqual([1, 2, 1, 2]);
});

test("a child's timeout is held to its parent's", async () => {
  await using world = await World.open();
  await world.run({ timeout: "1m" });
  const job = await world.run({ timeout: "1h" }, world.inside("fake-1"));
  await world.rest(world.child("fake-1").finish());
  world.auto.push("cancel");
  await world.advance(60_000);
  expect((await job.wait()).status).toBe("timeout");
});

describe("at maxChildren", () => {
  const alive = async (world) =>
    [...world.supervisor.slots.holders].map(({ instance }) => instance.job.conversation.id);

  async function finished(world, options) {
    const { conversation } = await world.run(options);
    await world.rest(world.child(conversation).finish());
    await world.advance(1);
  }

  test("the least recently used idle child goes first, and one that cannot resume goes last", async () => {
    await using world = await World.open({ limits: { maxChildren: 3 }, canResume: false });
    await finished(world, { name: "unresumable" });
    world.canResume = true;
    for (const name of ["reused", "stale"]) await finished(world, { name });
    await world.send("reused");
    await world.rest(world.child("reused").finish());

    const survivors = [];
    for (const name of ["a", "b", "c"]) survivors.push(await world.run({ name }).then(() => alive(world)));
    expect(survivors).toEqual([
      ["unresumable", "reused", "a"],
      ["unresumable", "a", "b"],
      ["a", "b", "c"],
    ]);
  });

  test("a root job queues, and a nested one is refused at once", async () => {
    await using world = await World.open({ limits: { maxChildren: 1 } });
    await world.run();
    const second = await world.run({ timeout: "1s" });
    await expect(world.run({}, world.inside("fake-1"))).rejects.toMatchObject({ code: "limit.children" });
    await world.advance(5000);
    expect((await world.user.result(second.id)).status).toBe("queued");
    await world.rest(world.child("fake-1").finish());
    expect((await world.user.result(second.id)).status).toBe("running");
  });

  test("a child with background work is neither evicted nor stopped as idle", async () => {
    await using world = await World.open({ limits: { maxChildren: 2, idleTimeout: 1000 } });
    await world.run();
    await world.run({}, world.inside("fake-1"));
    await world.rest(world.child("fake-1").finish());
    await world.run();
    await world.advance(60_000);
    expect(await alive(world)).toEqual(["fake-1", "fake-2"]);
  });
});

describe("cost", () => {
  test("adds up over the tree and over turns, once, with currencies and unknowns kept apart", async ({ w }) => {
    w.useRealDaemon();
    const script = [
      { cost: 0.1 },
      delegate([{ cost: 0.1 }, { cost: 0.2 }]),
      delegate([{ cost: 5, currency: "EUR" }]),
      delegate("free?"),
    ];
    expect((await w.json("run", "fake", script)).data.usage).toMatchObject({
      own: { cost: [usd("0.1")], inputTokens: null },
      total: { cost: [usd("0.3"), { amount: "5", currency: "EUR" }] },
      unpriced: 1,
    });
    await w.run("daemon", "restart");
    expect((await w.json("send", "fake-1", [{ cost: 0.25 }])).data.usage.total.cost).toEqual([usd("0.15")]);
  });

  test("past the budget stops the whole tree", async ({ w }) => {
    const result = await w.json(
      "run",
      "fake",
      [{ cost: 0.6 }, delegate([{ cost: 0.6 }, { hang: true }])],
      "--budget",
      "1",
    );
    expect(result).toMatchObject({ code: 3, error: { code: "limit.budget" }, data: { status: "failed" } });
    expect(await w.agentProcesses()).toEqual([]);
  });

  test("past the budget fails the command even when the root's own turn had completed", async ({ w }) => {
    const run = w.start([
      "run",
      "fake",
      [delegate([{ until: "go" }, { cost: 2 }, { hang: true }], { background: true })],
      "--budget",
      "1",
    ]);
    await expect.poll(async () => (await w.json("ps")).data.jobs[0]?.status).toBe("completed");
    w.write("go");
    expect(await run.done).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("passed its budget of 1 USD, at 2 USD"),
    });
    expect(w.received("session/prompt")).toHaveLength(2);
  });

  test("that is not reported is said not to bind", async ({ w }) => {
    expect((await w.run("run", "fake", "hi", "--budget", "1")).stderr).toContain(
      "fake reported neither tokens nor a cost in US dollars, so the budget cannot bind",
    );
  });
});
