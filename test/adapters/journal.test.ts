import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect } from "vitest";
import { Journal } from "../../adapters/journal/journal.ts";
import { openDatabase } from "../../adapters/journal/open.ts";
import { MIGRATIONS } from "../../adapters/journal/schema.ts";
import { INTERRUPTED } from "../../machines/domain/job-endings.ts";
import { test } from "../support/test.ts";
import { ROOT } from "../support/workspace.js";
import { World } from "../support/world.ts";

const FIXTURES = join(ROOT, "fixtures/journals");
const kept = readdirSync(FIXTURES).filter((name) => name.endsWith(".db"));

describe("a stored journal", () => {
  test("is kept for every format", () => expect(kept).toEqual(MIGRATIONS.map((_, index) => `format-${index + 1}.db`)));

  test.for(kept)("%s opens whole", async (name, { w }) => {
    copyFileSync(join(FIXTURES, name), join(w.home, "journal.db"));
    // The journal does not hold this message. Recovery writes it, in today's words.
    const expected = JSON.parse(readFileSync(join(FIXTURES, name.replace(".db", ".json")), "utf8"), (_, value) =>
      value?.code === "job.interrupted" ? INTERRUPTED.error : value,
    );
    expect((await w.json("ps", "--all")).data).toMatchObject(expected.listing);
    for (const [id, events] of Object.entries(expected.events)) {
      // Recovery adds the endings of the jobs that were cut off.
      expect((await w.json("logs", id)).data.events.slice(0, events.length)).toMatchObject(events);
    }
    expect((await w.json("run", "fake", "hi")).data.conversation).toBe(expected.nextHandle);
  });

  const [url, schema] = ["https://host.example/é", { type: "object", title: "\0 \ud800" }];
  test.for([
    [{ replySchema: schema }, { placement: { kind: "local" }, replySchema: schema }],
    [{ subagent: true }, { placement: { kind: "subagent" } }],
    [{ remote: url, pooled: false }, { placement: { kind: "host", url } }],
    [
      { remote: url, pooled: true, schema },
      { placement: { kind: "pool", url }, replySchema: schema },
    ],
  ])("of format 1 keeps where the job %j ran", ([before, after], { w }) => {
    copyFileSync(join(FIXTURES, "format-1.db"), w.path("db"));
    {
      using old = new DatabaseSync(w.path("db"));
      old.prepare("UPDATE jobs SET settings = ?").run(JSON.stringify({ root: "/", ...before }));
    }
    using database = openDatabase(w.path("db"));
    expect(JSON.parse(database.prepare("SELECT settings FROM jobs").get().settings)).toEqual({ root: "/", ...after });
  });
});

describe("a migration", () => {
  const state = (database) =>
    database
      .prepare("SELECT user_version AS version, journal_mode AS mode FROM pragma_user_version, pragma_journal_mode")
      .get();
  const FIRST = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('kept')";

  test("runs only the steps that are missing", ({ w }) => {
    openDatabase(w.path("db"), [FIRST]).close();
    using database = openDatabase(w.path("db"), [FIRST, "ALTER TABLE notes ADD added DEFAULT 1"]);
    expect(database.prepare("SELECT * FROM notes").all()).toEqual([{ text: "kept", added: 1 }]);
    expect(state(database)).toEqual({ version: 2, mode: "wal" });
  });

  test("that fails changes nothing", ({ w }) => {
    openDatabase(w.path("db"), [FIRST]).close();
    expect(() => openDatabase(w.path("db"), [FIRST, "DELETE FROM notes", "BROKEN"])).toThrow("syntax error");
    using database = openDatabase(w.path("db"), [FIRST]);
    expect(database.prepare("SELECT * FROM notes").all()).toHaveLength(1);
  });

  test("is not run on another program's database", ({ w }) => {
    using other = new DatabaseSync(w.path("db"));
    other.exec(FIRST);
    expect(() => openDatabase(w.path("db"))).toThrow("another program's database");
  });
});

test("every text passes the one filter before it is stored", async ({ w }) => {
  const journal = new Journal(w.path("db"), { filter: (text) => text.replaceAll("secret", "******") });
  {
    await using world = await World.open({ journal });
    const { id } = await world.run({ prompt: "a secret prompt", model: "secret" });
    await world.send("fake-1", { prompt: "a queued secret" });
    const { host, finish } = world.child("fake-1");
    for (const text of ["a sec", "ret in two chunks"]) host.update({ type: "message", messageId: "m", text });
    journal.transaction(() => journal.jobs.update(id, { checkpoint: { reference: "secret", cursor: 2 } }));
    void host.ask(
      { kind: "other", title: "secret", command: null, paths: [], input: { secret: "secret" }, content: [] },
      new AbortController().signal,
    );
    await world.rest(
      finish({ status: "failed", stopReason: "secret", error: { code: "agent.failed", message: "secret" } }),
    );
    expect(journal.jobs.all()[0].checkpoint).toEqual({ reference: "******", cursor: 2 });
  }
  expect(readFileSync(w.path("db"), "latin1")).toContain("a ****** in two chunks");
  expect(readFileSync(w.path("db"), "latin1")).not.toContain("secret");
});
