import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { addOldConversations } from "../support/filled-journal.js";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { filesHolding } from "./files-holding.ts";

const journalOf = (w) => join(w.home, "journal.db");
/** Another process looks, since closing the file here would drop this one's SQLite locks. */
const holding = async (w, text) =>
  (await w.start([], { program: ["grep", "-rlaF", "-D", "skip", text, w.home] }).done).stdout;

test("what rm deletes is in no file: not its prompt, its reply, or the lines that the log quotes", async ({ w }) => {
  w.configure({ agents: { noisy: w.agent({ noise: true }) } });
  await w.run("run", "fake", "what stays");
  await w.run("run", "noisy", "a private matter ".repeat(2000));
  await expect.poll(() => filesHolding(w.home, "Scripted Agent")).toContain("daemon.log");
  expect((await w.json("rm", "noisy-1")).code).toBe(0);
  expect([filesHolding(w.home, "private matter"), filesHolding(w.home, "Scripted Agent")]).toEqual([[], []]);
  expect((await w.run("daemon", "logs")).stdout).toContain("fake-1");
  expect((await w.run("send", "fake-1", [{ history: true }])).stdout).toBe("2 prompts\n");
});

test("nothing is left of conversations whose rows shared pages with others", async ({ w }) => {
  await w.run("run", "fake", "hi");
  await w.stopDaemon();
  addOldConversations(journalOf(w), { conversations: 4, events: 0 });
  {
    using database = new DatabaseSync(journalOf(w));
    const add = database.prepare(
      "INSERT INTO events SELECT NULL, 1, id, 'message', ? FROM jobs WHERE conversation = ?",
    );
    database.exec("BEGIN");
    for (let count = 0; count < 8000; count++) {
      const id = `old-${1 + ((count ** 2 % 97) % 4)}`;
      add.run(JSON.stringify({ type: "message", text: `<${id}>`.repeat(1 + (count ** 3 % 61)) }), id);
    }
    database.exec("COMMIT");
  }
  for (const id of ["old-1", "old-2", "old-3"]) {
    expect(filesHolding(w.home, `<${id}>`)).not.toEqual([]);
    await w.run("rm", id);
    expect(filesHolding(w.home, `<${id}>`)).toEqual([]);
  }
});

test("gc erases from a journal that the release wrote", async ({ w }) => {
  copyFileSync(join(ROOT, "fixtures/journals/format-1.db"), journalOf(w));
  const ids = (await w.json("ps", "--all")).data.jobs.map(({ id }) => id);
  const left = () => [...ids, '"job_started"'].filter((text) => filesHolding(w.home, text).length > 0);
  expect(left()).toHaveLength(ids.length + 1);
  for (const { id } of (await w.json("ps", "--all")).data.conversations) await w.run("close", id);
  await w.run("gc", "--older-than", "0s");
  expect(left()).toEqual([]);
});

test("rm waits for a reader that still sees the text, and not for one that is only connected", async ({ w }) => {
  await w.run("run", "fake", "a private matter");
  using reader = new DatabaseSync(journalOf(w), { readOnly: true });
  reader.exec("BEGIN; SELECT count(*) FROM events");
  const removing = w.start(["rm", "fake-1"]);
  using watcher = new DatabaseSync(journalOf(w), { readOnly: true, timeout: 2000 });
  await expect.poll(() => watcher.prepare("SELECT id FROM conversations").all()).toEqual([]);
  expect([await holding(w, "private matter"), removing.child.exitCode]).toEqual([expect.stringMatching(/db/), null]);
  reader.exec("COMMIT");
  expect([(await removing.done).code, await holding(w, "private matter")]).toEqual([0, ""]);
});
