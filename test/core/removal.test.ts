import { statSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { describe, expect } from "vitest";
import { MIB } from "../../adapters/files/read-file.ts";
import { Journal } from "../../adapters/journal/journal.ts";
import { sizeOf } from "../../adapters/journal/reserve.ts";
import { addOldConversations } from "../support/filled-journal.js";
import { test } from "../support/test.ts";
import { World } from "../support/world.ts";

const AUTO = ["open", "prompt", "hangUp", "terminate", "kill"];
const open = (file) => World.open({ journal: new Journal(file), auto: AUTO });

/** A journal with `fake-1`, which is a day old on the clock of `later`, and the old conversations. */
async function filled(w, shape) {
  const file = w.path("journal.db");
  {
    await using world = await open(file);
    await world.advance(86_400_000);
    await world.run();
  }
  addOldConversations(file, shape);
  return file;
}

async function later(file) {
  const world = await open(file);
  await world.advance(2 * 86_400_000);
  return world;
}

const OLD = { olderThan: "36h" };

function count(file, table) {
  using database = new DatabaseSync(file, { readOnly: true });
  return database.prepare(`SELECT count(*) AS count FROM ${table}`).get().count;
}

/** Calls `look` in every turn of the event loop until the promise has settled. */
async function watching(promise, look) {
  let settled = false;
  const result = promise.finally(() => (settled = true));
  result.catch(() => {});
  for (; !settled; await setImmediate()) await look();
  return result;
}

describe("gc", () => {
  test.for([
    ["many small events", { events: 20_000, size: 1000 }],
    ["large events", { events: 8, size: 5 * MIB }],
    ["many jobs", { jobs: 3000 }],
    ["many conversations", { conversations: 1000 }],
  ])("deletes %s in slices, with a short log, and gives the room back", async ([, shape], { w }) => {
    const file = await filled(w, shape);
    await using world = await later(file);
    const [counts, logSizes] = [new Set(), []];
    const removed = await watching(world.user.gc(OLD), () => {
      counts.add(count(file, "events"));
      logSizes.push(sizeOf(`${file}-wal`));
    });
    const { conversations = 1, jobs = 1 } = shape;
    expect([removed.conversations.length, removed.jobs]).toEqual([conversations, conversations * jobs]);
    expect(counts.size).toBeGreaterThan(3);
    expect(Math.max(...logSizes)).toBeLessThan(10 * MIB);
    expect(statSync(file).size + sizeOf(`${file}-wal`)).toBeLessThan(MIB / 4);
    expect((await world.user.list({ all: true })).jobs).toMatchObject([{ conversation: "fake-1" }]);
  });

  test("leaves alone a conversation that comes into use meanwhile", async ({ w }) => {
    const file = await filled(w, { conversations: 200, events: 50 });
    await using world = await later(file);
    const removing = world.user.gc(OLD);
    while (count(file, "conversations") > 200) await setImmediate();
    const { id } = await world.user.send("old-200", { prompt: "back again" });
    expect((await removing).conversations).toHaveLength(199);
    expect(await world.user.result(id)).toMatchObject({ status: "completed" });
    // The copies lack the events that the world's last check looks for.
    await world.user.remove("old-200");
  });

  test("that is cut off leaves nothing to be seen or prompted, and the next one finishes", async ({ w }) => {
    const file = await filled(w, { jobs: 2, events: 5000 });
    const first = await later(file);
    const ids = first.journal.jobs.of("old-1").map(({ id }) => id);
    const all = count(file, "events");
    const removing = first.user.gc(OLD);
    while (count(file, "events") === all) await setImmediate();
    first.supervisor.changes.end(new Error("Crashed"));
    await expect(removing).rejects.toThrow("Crashed");
    first.journal.close();
    expect(count(file, "events")).toBeGreaterThan(5000);

    await using world = await later(file);
    for (const id of ids) await expect(world.user.result(id)).rejects.toMatchObject({ code: "job.unknown" });
    await expect(world.send("old-1")).rejects.toMatchObject({ code: "conversation.unknown" });
    expect((await world.user.list({ all: true })).jobs).toMatchObject([{ conversation: "fake-1" }]);
    expect([...world.journal.events.all({ everything: "" }, 0)].filter(({ job }) => ids.includes(job))).toEqual([]);
    expect(ids).not.toContain((await world.run({ idempotencyKey: "old-1/2" })).id);

    world.journal.conversations.update("old-1", { state: "open", updatedAt: 5 });
    expect(await world.user.gc({ olderThan: "1000d" })).toEqual({ conversations: ["old-1"], jobs: 2, kept: [] });
    expect(count(file, "events")).toBeLessThan(20);
  });

  test("waits for a program that locks the journal in the middle", async ({ w }) => {
    const file = await filled(w, { events: 5000 });
    await using world = await later(file);
    const all = count(file, "events");
    const removing = world.user.gc(OLD);
    while (count(file, "events") === all) await setImmediate();
    using other = new DatabaseSync(file);
    other.exec("BEGIN IMMEDIATE");
    await world.rest();
    expect(count(file, "conversations")).toBe(2);
    other.exec("COMMIT");
    expect((await removing).conversations).toEqual(["old-1"]);
  });
});

test("two removals at once both end, and leave nothing", async ({ w }) => {
  const file = await filled(w, { conversations: 3, events: 2000 });
  await using world = await later(file);
  await Promise.all([world.user.remove("old-2"), world.user.gc(OLD), world.user.gc(OLD)]);
  expect([count(file, "conversations"), count(file, "jobs")]).toEqual([1, 1]);
});
