import { readFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, vi } from "vitest";
import { Journal } from "../../adapters/journal/journal.ts";
import { MAX_BYTES } from "../../machines/domain/limits.ts";
import { test } from "../support/test.ts";
import { World } from "../support/world.ts";

const say = (child, text) => child.host.update({ type: "message", messageId: "m", text });
const tool = (child, status) => child.host.update({ type: "tool", toolCallId: "wait", status });

/** Runs `fault` in a tree of its own, and then sees the tree beside it through. */
async function besideAnotherTree(fault, options) {
  await using world = await World.open(options);
  const bystander = await world.run({ name: "bystander" });
  await fault(world, await world.run({ name: "faulty" }), world.child("faulty"));
  say(world.child("bystander"), "fine");
  world.child("bystander").finish();
  expect(await bystander.wait()).toMatchObject({ status: "completed", reply: "fine" });
}

describe("no other tree notices", () => {
  test("an adapter that throws in cancel, whose child is killed instead", () =>
    besideAnotherTree(async (world, job, child) => {
      child.cancel = () => null.cancel();
      expect(await job.cancel()).toMatchObject([{ status: "cancelled" }]);
      expect(child.gone).toBe(true);
      expect(JSON.stringify(await world.events(job.id))).toContain("could not be stopped in order");
    }));

  test("an adapter whose outcome is no outcome", () =>
    besideAnotherTree(async (_, job, child) => {
      child.finish(null);
      expect(await job.wait()).toMatchObject({ status: "failed", error: { code: "internal.error" } });
    }));

  test("a request for approval that is 10,000 deep, with a notify command set", ({ w }) =>
    besideAnotherTree(
      async (world, job, child) => {
        const input = JSON.parse(`${"[".repeat(10_000)}${"]".repeat(10_000)}`);
        const answer = child.host.ask({ kind: "other", title: "deep", command: null, paths: [], input, content: [] });
        await expect.poll(() => w.has("told") && readFileSync(w.path("told"), "utf8")).toContain("nested too deeply");
        await world.user.answer((await world.user.approvals())[0].id, "deny");
        expect(await answer).toBe("deny");
        await job.cancel();
      },
      { auto: ["open", "cancel", "hangUp", "kill"], notify: ["/bin/sh", "-c", `/bin/cat >> '${w.path("told")}'`] },
    ));

  test("a job that prints without end", () =>
    besideAnotherTree(
      async (world, job, child) => {
        world.supervisor.jobs.get(job.id).outputSize = MAX_BYTES.output - 10;
        for (const text of ["the last that fits", "too much", "more"]) say(child, text);
        expect(await job.wait()).toMatchObject({
          status: "failed",
          reply: "the last that fits",
          error: { code: "limit.size", message: expect.stringContaining("256 MiB") },
        });
      },
      { auto: ["open", "cancel", "hangUp", "kill"] },
    ));
});

test("a journal that another program has locked is waited for, and nothing is lost", async ({ w }) => {
  await using world = await World.open({ journal: new Journal(w.path("db")) });
  const job = await world.run();
  using other = new DatabaseSync(w.path("db"));
  other.exec("BEGIN IMMEDIATE");
  say(world.child("fake-1"), "meanwhile");
  world.child("fake-1").finish();
  const second = world.run();
  await expect.poll(() => world.supervisor.interpreter.waitsForJournal).toBe(true);
  expect(await world.user.result(job.id)).toMatchObject({ status: "running" });
  other.exec("COMMIT");
  expect(await job.wait()).toMatchObject({ status: "completed", reply: "meanwhile" });
  expect(await second).toMatchObject({ conversation: "fake-2" });
});

test("a log line is cut only after its credentials are hidden", async () => {
  await using world = await World.open();
  const [secret, lines] = ["s3cr3t".repeat(7), []];
  world.supervisor.secrets.add(secret);
  world.supervisor.options.log = (_, details) => lines.push(details);
  await world.run();
  world.child("fake-1").host.log("A stray line", { line: `${"x".repeat(2048 - 40)}${secret}` });
  expect(lines.at(-1).line).toMatch(/^x{2008}(?!s3cr3t)/);
});

test("a listing of the latest jobs builds no view of the others", async () => {
  await using world = await World.open({ auto: ["open", "prompt", "hangUp", "kill"] });
  const jobs = [];
  for (let count = 0; count < 5; count++) jobs.push(await world.run());
  const subtree = vi.spyOn(world.journal.jobs, "subtree");
  const latest = await world.user.list({ latest: 2 });
  expect(latest).toMatchObject({
    jobs: jobs.slice(3).map(({ id }) => ({ id })),
    conversations: [{}, { id: "fake-5" }],
  });
  expect(subtree.mock.calls.map(([{ id }]) => id).reverse()).toEqual(jobs.slice(3).map(({ id }) => id));
});

test("two steered prompts with one key are delivered once", async () => {
  await using world = await World.open();
  const job = await world.run();
  const steered = [];
  world.child("fake-1").steer = async (prompt) => steered.push(prompt) > 0;
  const steer = () => world.user.send("fake-1", { prompt: "also this", onBusy: "steer", idempotencyKey: "key" });
  const answers = [...(await Promise.all([steer(), steer()])), await steer()];
  expect(answers).toMatchObject(answers.map(() => ({ id: job.id, steered: true })));
  expect(steered).toHaveLength(1);
});

describe("a result that a model's tool call was about to get", () => {
  async function reportsAfter(...beforeTheEnd) {
    await using world = await World.open();
    await world.run();
    const [parent, tools] = [world.child("fake-1"), world.inside("fake-1", { mcp: {} })];
    tool(parent, "in_progress");
    const job = await world.run({}, tools);
    world.child("fake-2").finish();
    await tools.wait(job.id);
    for (const step of beforeTheEnd) (step === "goes on" ? say : tool)(parent, step);
    await world.rest(parent.finish());
    return parent.prompts.length - 1;
  }

  test("is not reported once the agent has completed that call", async () =>
    expect(await reportsAfter("completed")).toBe(0));
  test("is not reported if the call came back as an error, and the agent went on", async () =>
    expect(await reportsAfter("failed", "goes on")).toBe(0));
  test("is reported if the turn ends first", async () => expect(await reportsAfter()).toBe(1));
  test("is reported if the call is given up", async () => expect(await reportsAfter("failed")).toBe(1));
});
