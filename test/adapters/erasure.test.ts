import { execFileSync } from "node:child_process";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { IN_MEMORY } from "../../adapters/journal/open.ts";
import { Space } from "../../adapters/journal/space.ts";
import { Store } from "../../adapters/journal/store.ts";
import { gapsIn } from "../../adapters/journal/unused-bytes.ts";
import { test } from "../support/test.ts";

/** Another process reads, since closing the file here would drop this one's SQLite locks. */
const bytesOf = (file) => execFileSync("cat", [file], { maxBuffer: Infinity });

/** Rows of every length, in a table and an index, of which the deleted have left all that SQLite can leave. */
function littered(file, rows = 3000) {
  const store = new Store(file);
  store.all("PRAGMA secure_delete = OFF");
  store.run("CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT)");
  store.run("CREATE INDEX notes_by_text ON notes (text)");
  const put = (id, word, salt = 0) => {
    const length = 1 + ((id * 7919 + salt) % (id % 5 === 0 ? 2500 : 60));
    store.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", id, `${(id * 31) % 997}${`<${word}>`.repeat(length)}`);
  };
  const eachId = (work) => store.transaction(() => Array.from({ length: rows }, (_, at) => work((at * 1237) % rows)));
  eachId((id) => put(id, id % 3 === 0 ? "kept" : "gone"));
  store.run("DELETE FROM notes WHERE id % 3 != 0");
  eachId((id) => id % 3 === 1 && put(id, "kept"));
  store.all("PRAGMA secure_delete = FAST");
  const removal = { owesErasure: true };
  const space = new Space(store, file, removal);
  space.emptyLog();
  return {
    store,
    space,
    removal,
    put,
    notes: () => JSON.stringify(store.all("SELECT * FROM notes")),
    [Symbol.dispose]: () => (store.close(), space.close()),
  };
}

function expectErased(file, { store, removal }) {
  expect([removal.owesErasure, bytesOf(file).includes("<gone>")]).toEqual([false, false]);
  expect(store.tuples("PRAGMA integrity_check", [])).toEqual([["ok"]]);
  expect(store.tuples("PRAGMA wal_autocheckpoint", [])).toEqual([[1000]]);
}

test("an erasure goes in slices, changes no row, and blanks every byte that SQLite counts as unused", ({ w }) => {
  const file = w.path("journal.db");
  using journal = littered(file);
  const before = journal.notes();
  while (journal.store.tuples("PRAGMA freelist_count", [])[0][0] > 0) journal.store.all("PRAGMA incremental_vacuum");
  journal.space.emptyLog();
  expect(bytesOf(file).includes("<gone>")).toBe(true);
  let slices = 0;
  while (journal.space.shrink(512)) slices++;
  expect([slices > 3, journal.notes() === before]).toEqual([true, true]);
  expectErased(file, journal);

  const bytes = bytesOf(file);
  for (const { pageno, pagetype, unused } of journal.store.all("SELECT * FROM dbstat WHERE pageno > 1")) {
    const page = bytes.subarray((pageno - 1) * 4096, pageno * 4096);
    const gaps = pagetype === "overflow" ? [[4096 - unused, 4096]] : gapsIn(page);
    expect(gaps.some(([start, end]) => page.subarray(start, end).some(Boolean))).toBe(false);
    // Free blocks have a head of four bytes, and the page counts its fragments.
    const overhead = pagetype === "overflow" ? 0 : 4 * (gaps.length - 1) + page[7];
    expect(gaps.reduce((sum, [start, end]) => sum + end - start, overhead)).toBe(unused);
  }
});

test("what is written and deleted between the slices brings nothing back, and loses nothing", ({ w }) => {
  const file = w.path("journal.db");
  using journal = littered(file);
  let [slices, expected] = [0, ""];
  while (journal.space.shrink(4096)) {
    if (++slices > 12) continue;
    journal.store.transaction(() => {
      for (let id = slices; id < 3000; id += 13) journal.put(id, "kept", slices);
      for (let id = 3000; id < 3200; id++) journal.put(id, "gone", slices);
    });
    journal.store.run("DELETE FROM notes WHERE id >= 3000");
    expected = journal.notes();
  }
  expect([slices > 12, journal.notes() === expected]).toEqual([true, true]);
  expectErased(file, journal);
  journal.store.run("UPDATE notes SET text = replace(text, 'kept', 'same')");
  journal.space.emptyLog();
  expectErased(file, journal);
});

test("a journal that has lost its pointer map is erased too", ({ w }) => {
  const file = w.path("journal.db");
  new Store(file).close();
  {
    using database = new DatabaseSync(file);
    database.exec("PRAGMA auto_vacuum = NONE; VACUUM");
  }
  using journal = littered(file, 300);
  while (journal.space.shrink(512));
  expectErased(file, journal);
});

test("a page whose free space would cover a row is refused", () => {
  using database = new DatabaseSync(IN_MEMORY);
  database.exec("CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')");
  const page = Buffer.from(database.serialize()).subarray(4096);
  expect(gapsIn(page)).toEqual([[10, 4088]]);
  page.writeUInt16BE(4096, 5);
  expect(() => gapsIn(page)).toThrow(RangeError);
});
