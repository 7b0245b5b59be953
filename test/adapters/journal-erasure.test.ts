import { copyFileSync, existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setImmediate } from "node:timers/promises";
import { expect, onTestFinished, vi } from "vitest";
import { Journal } from "../../adapters/journal/journal.ts";
import { Space } from "../../adapters/journal/space.ts";
import { JournalBusy, Store } from "../../adapters/journal/store.ts";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { filesHolding } from "../trust/files-holding.ts";

const ADD_EVENT = "INSERT INTO events (at, job, type, body) SELECT 1, min(id), 'message', ? FROM jobs";

/** A journal from which text has been deleted, and whose slices have only a few rows. */
function journalIn(w) {
  const file = join(w.home, "journal.db");
  copyFileSync(join(ROOT, "fixtures/journals/format-2.db"), file);
  const [store, removal] = [new Store(file), { owesErasure: true }];
  const space = new Space(store, file, removal);
  store.run("PRAGMA secure_delete = OFF");
  for (let count = 0; count < 600; count++) store.run(ADD_EVENT, count % 2 ? "a private matter" : "what stays");
  store.run("DELETE FROM events WHERE body = 'a private matter'");
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => (now += 0.5));
  onTestFinished(() => (clock.mockRestore(), store.close()));
  const erase = (between = (): unknown => undefined) =>
    space.erase(async (slice) => {
      for (let more = true; more;) {
        await setImmediate();
        between();
        more = await Promise.try(slice).catch((error) => error instanceof JournalBusy || Promise.reject(error));
      }
    });
  return { file, store, space, removal, erase, inode: statSync(file).ino };
}

function contentsOf(store) {
  const tables = store.all("SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND name != 'sqlite_schema'");
  const rowsOf = ({ name, wr }) => store.all(`SELECT ${wr ? "" : "rowid AS position, "}* FROM ${name}`);
  return {
    rows: Object.fromEntries(tables.map((table) => [table.name, rowsOf(table)])),
    schema: store.all("SELECT name, sql FROM sqlite_schema ORDER BY name"),
    pragmas: ["user_version", "application_id", "auto_vacuum", "journal_mode", "foreign_keys", "integrity_check"].map(
      (name) => store.all(`PRAGMA ${name}`),
    ),
  };
}

test("an erasure keeps every row, and all that is written between its slices", async ({ w }) => {
  const { file, store, erase, inode } = journalIn(w);
  let [count, expected] = [0, undefined];
  function write() {
    count++;
    store.run(ADD_EVENT, `new ${count}`);
    store.run(ADD_EVENT, "the newest, whose number is not used again");
    store.run("DELETE FROM events WHERE seq = last_insert_rowid() OR seq = ?", 3 * count);
    store.run("UPDATE events SET body = 'changed' WHERE seq = ?", 3 * count + 1);
    store.run("UPDATE conversations SET turns = ?", count);
    store.run("INSERT INTO handles VALUES (?)", `a-${count}`);
    store.run("UPDATE handles SET handle = ? WHERE handle = ?", `b-${count}`, `a-${count - 1}`);
    store.run("INSERT OR REPLACE INTO families VALUES (?, 'boot', ?)", `mark ${count % 3}`, String(count));
    if (count % 4 === 0) store.run("DELETE FROM families WHERE known = ?", String(count));
    if (count === 15) store.run("DELETE FROM jobs WHERE id = (SELECT max(id) FROM jobs)");
    expect(() => store.transaction(() => (store.run("DELETE FROM handles"), store.run("no SQL")))).toThrow("syntax");
    expected = contentsOf(store);
  }
  expect(await erase(write)).toBe(true);
  expect(count).toBeGreaterThan(15);
  expect(contentsOf(store)).toEqual(expected);
  expect(statSync(file).ino).not.toBe(inode);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  store.close();
  expect(readdirSync(w.home).filter((name) => name.startsWith("journal"))).toEqual(["journal.db"]);
  expect(filesHolding(w.home, "private matter")).toEqual([]);
});

test("what is deleted during an erasure is owed another", async ({ w }) => {
  const { store, removal, erase } = journalIn(w);
  let count = 0;
  await erase(() => {
    if (++count !== 15) return;
    store.run("DELETE FROM events WHERE body = 'what stays'");
    removal.owesErasure = true;
  });
  expect(removal.owesErasure).toBe(true);
  await erase();
  store.close();
  expect([removal.owesErasure, filesHolding(w.home, "what stays")]).toEqual([false, []]);
});

test("a program that is connected keeps its file, and sees what is written later", async ({ w }) => {
  const { file, store, erase, inode } = journalIn(w);
  {
    using reader = new DatabaseSync(file, { readOnly: true });
    reader.exec("SELECT count(*) FROM events");
    await erase();
    store.run(ADD_EVENT, "later");
    expect(reader.prepare("SELECT seq FROM events WHERE body = 'later'").all()).toHaveLength(1);
  }
  expect([statSync(file).ino, filesHolding(w.home, "private matter")]).toEqual([inode, []]);
});

test("what another program writes during an erasure is kept", async ({ w }) => {
  const { file, store, erase } = journalIn(w);
  let count = 0;
  await erase(() => {
    if (++count !== 15) return;
    using other = new DatabaseSync(file);
    other.exec("UPDATE events SET at = 7");
  });
  expect(store.tuples("SELECT DISTINCT at FROM events", [])).toEqual([[7]]);
});

test("the file is not replaced under a reader of our own", async ({ w }) => {
  const { file, space, erase, inode } = journalIn(w);
  const { promise, resolve } = Promise.withResolvers<void>();
  const reading = space.keepingFile(() => promise.then(() => statSync(file).ino));
  let count = 0;
  await erase(() => ++count === 500 && resolve());
  resolve();
  expect(await reading).toBe(inode);
  expect(statSync(file).ino).not.toBe(inode);
});

test("an erasure that fails leaves the journal as it was, and stays owed", async ({ w }) => {
  const { file, store, removal, erase } = journalIn(w);
  const before = contentsOf(store);
  await expect(erase(() => existsSync(`${file}-draft`) && store.run("no SQL"))).rejects.toThrow("syntax");
  expect([contentsOf(store), removal.owesErasure, existsSync(`${file}-draft`)]).toEqual([before, true, false]);
  expect(await erase()).toBe(true);
});

test("the next start deletes the draft that a crash has left", ({ w }) => {
  const file = join(w.home, "journal.db");
  writeFileSync(`${file}-draft`, "a private matter");
  new Journal(file).close();
  expect(filesHolding(w.home, "private matter")).toEqual([]);
});
