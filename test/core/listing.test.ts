import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { expect } from "vitest";
import { Journal } from "../../adapters/journal/journal.ts";
import { serve } from "../../src/core/requests/serve.ts";
import { addOldConversations } from "../support/filled-journal.js";
import { test } from "../support/test.ts";
import { World } from "../support/world.ts";

const open = (file) => World.open({ journal: new Journal(file), auto: ["open", "prompt", "hangUp", "terminate"] });
const old = (from, to) => Array.from({ length: to - from + 1 }, (_, index) => `old-${from + index}`);

test("a long listing comes in pages, between which others are served, and is whole and in order", async ({ w }) => {
  const file = w.path("journal.db");
  {
    await using first = await open(file);
    await first.run();
  }
  addOldConversations(file, { conversations: 500, jobs: 2 });
  {
    using database = new DatabaseSync(file);
    database.exec("UPDATE conversations SET parent = iif(rowid = 103, 'old-101', 'old-102') WHERE rowid > 102");
  }
  await using world = await open(file);
  const page = await serve(world.supervisor, { env: {} }).call("list", { all: true });
  expect([page.jobs.length, page.conversations.length]).toEqual([200, 0]);

  async function listed(options) {
    let othersServed = false;
    void setImmediate().then(() => (othersServed = true));
    const { jobs, conversations, ...rest } = await world.user.list(options);
    expect([othersServed, rest]).toEqual([true, {}]);
    return [jobs.map(({ conversation, turn }) => `${conversation}/${turn}`), conversations.map(({ id }) => id)];
  }
  const jobsOf = (ids) => ids.flatMap((id) => [`${id}/1`, `${id}/2`]);
  expect(await listed({ all: true })).toEqual([
    ["fake-1/1", ...jobsOf(old(1, 500))],
    ["fake-1", ...old(1, 500)],
  ]);
  expect(await listed({ under: "old-101" })).toEqual([jobsOf(old(101, 500)), old(101, 500)]);
  expect(await listed({ latest: 401 })).toEqual([jobsOf(old(300, 500)).slice(1), old(300, 500)]);
  // The copies lack the events that the world's last check looks for.
  for (const id of old(1, 101)) await world.user.remove(id);
});
