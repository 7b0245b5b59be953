import { mkdirSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { expect } from "vitest";
import { explainError } from "../../adapters/journal/errors.ts";
import { Journal } from "../../adapters/journal/journal.ts";
import { JournalBusy, Store } from "../../adapters/journal/store.ts";
import { test } from "../support/test.ts";

const ADD = "INSERT INTO handles VALUES (?)";
const handles = (store) => store.all("SELECT handle FROM handles").map(({ handle }) => handle);

function thrownBy(work) {
  try {
    work();
  } catch (error) {
    return error;
  }
  throw new Error("Nothing was thrown.");
}

function openStore(w, options = {}) {
  const store = new Store(w.path("db"), options);
  return Object.assign(store, { [Symbol.dispose]: () => store.close() });
}

test.for([
  ["a constraint", "INSERT INTO handles VALUES ('a')", "internal.error", "UNIQUE constraint failed"],
  ["a value that is too large", "INSERT INTO handles VALUES (zeroblob(2e9))", "limit.size", "too big"],
  ["a bad query", "SELECT nothing_like_it FROM handles", "internal.error", "refused a read: no such column"],
])("%s fails its own transaction, and blames no disk", ([, sql, code, cause], { w }) => {
  using store = openStore(w);
  const error = thrownBy(() => store.transaction(() => [store.run(ADD, "a"), store.all(sql)], true));
  expect(error).toMatchObject({ code, message: expect.stringContaining(cause) });
  expect(error.message).not.toMatch(/disk|cannot be written/);
  store.transaction(() => store.run(ADD, "b"));
  expect(handles(store)).toEqual(["b"]);
  expect(store.all("PRAGMA synchronous")).toEqual([{ synchronous: 1 }]);
});

test("a full journal is unwritable, also if the work catches that and goes on", ({ w }) => {
  using store = openStore(w);
  store.all("PRAGMA max_page_count = 50");
  const work = () => {
    store.run(ADD, "before");
    thrownBy(() => store.run(ADD, "x".repeat(1e6)));
    store.run(ADD, "after");
  };
  expect(thrownBy(() => store.transaction(work, true))).toMatchObject({
    code: "journal.unwritable",
    message: expect.stringMatching(/disk is full.*Free some disk space/),
  });
  expect(handles(store)).toEqual([]);
});

test("a commit that fails is rolled back, and its own error is the one thrown", ({ w }) => {
  using store = openStore(w);
  const work = () => {
    store.run("PRAGMA defer_foreign_keys = ON");
    store.run("INSERT INTO events (at, job, type, body) VALUES (0, 'no job', '', '')");
  };
  expect(thrownBy(() => store.transaction(work, true)).message).toContain("FOREIGN KEY constraint failed");
  expect(store.transaction(() => store.all("SELECT * FROM events"))).toEqual([]);
});

test("a journal that is read-only, or cannot be opened, points to its permissions", ({ w }) => {
  new Store(w.path("db")).close();
  using store = openStore(w, { readOnly: true });
  expect(thrownBy(() => store.run(ADD, "a"))).toMatchObject({
    code: "journal.unwritable",
    message: expect.stringMatching(/readonly database.*Check the owner and mode/),
  });
  mkdirSync(w.path("folder"));
  expect(thrownBy(() => new Store(w.path("folder"))).code).toBe("journal.unwritable");
  expect(thrownBy(() => new Store(w.path("missing"), { readOnly: true })).message).toContain("cannot be read");
});

test("an I/O error halts the core only in a write", () => {
  const error = Object.assign(new Error("disk I/O error"), { errcode: 266 });
  expect(explainError(error, "db", "write")).toMatchObject({ code: "journal.unwritable" });
  expect(explainError(error, "db", "read")).toMatchObject({
    code: "internal.error",
    message: "The journal db cannot be read: disk I/O error. Check the disk.",
  });
});

test("while another program holds the lock, a transaction does not begin, and opening names the lock", ({ w }) => {
  using store = openStore(w);
  using other = new DatabaseSync(w.path("db"));
  other.exec("BEGIN IMMEDIATE");
  expect(store.all("PRAGMA busy_timeout")[0].timeout).toBeLessThan(10);
  expect(() => store.transaction(() => expect.unreachable(), true)).toThrow(JournalBusy);
  expect(thrownBy(() => new Journal(w.path("db")))).toMatchObject({
    code: "daemon.locked",
    message: expect.stringContaining("is locked by another program"),
  });
  other.exec("COMMIT");
  store.transaction(() => store.run(ADD, "a"));
  expect(handles(store)).toEqual(["a"]);
});
