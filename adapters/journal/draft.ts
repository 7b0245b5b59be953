import { closeSync, openSync, realpathSync, rmSync } from "node:fs";
import { open } from "node:fs/promises";
import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { pathToFileURL } from "node:url";
import { explainError } from "./errors.ts";
import type { Store } from "./store.ts";

/** Other work gets its turn after so many milliseconds. */
const SLICE_TIME = 8;
const KEYS_PER_QUERY = 256;

const SCHEMA = "SELECT sql FROM journal.sqlite_schema WHERE name NOT GLOB 'sqlite_*' ORDER BY rowid";
const TABLES =
  "SELECT name, wr FROM pragma_table_list WHERE schema = 'main' AND type = 'table' AND name NOT GLOB 'sqlite_*'";
const ROWS_OF_A_WRITE = { INSERT: ["NEW"], UPDATE: ["OLD", "NEW"], DELETE: ["OLD"] };

/** A rowid, or the primary key in a table that has none. */
type Key = SQLInputValue[];

const draftOf = (journal: string): string => `${realpathSync(journal)}-draft`;

/** One that a crash has left would keep text that is removed later. */
export const removeDraftOf = (journal: string): void => rmSync(draftOf(journal), { force: true });

/** The copying of one table. */
class TableCopy {
  readonly name: string;
  readonly key: readonly string[];
  /** The rows that have been written in the journal since the last slice. */
  readonly changed = new Map<string, Key>();
  readonly #statements: Record<"first" | "next" | "copy" | "remove", StatementSync>;
  #last: Key | undefined;

  constructor(draft: DatabaseSync, name: string, hasRowid: boolean) {
    const all = draft.prepare("SELECT name, pk FROM pragma_table_info(?, 'main') ORDER BY pk").all(name);
    const namesOf = (columns: typeof all): string[] => columns.map((column) => `"${String(column.name)}"`);
    this.name = name;
    this.key = hasRowid ? ["rowid"] : namesOf(all.filter(({ pk }) => pk));
    const [key, given] = [this.key.join(), this.key.map(() => "?").join()];
    const columns = [...new Set([...this.key, ...namesOf(all)])].join();
    const keys = (filter: string): StatementSync => {
      const statement = draft.prepare(
        `SELECT ${key} FROM journal.${name} ${filter} ORDER BY ${key} LIMIT ${KEYS_PER_QUERY}`,
      );
      statement.setReturnArrays(true);
      return statement;
    };
    this.#statements = {
      first: keys(""),
      next: keys(`WHERE (${key}) > (${given})`),
      copy: draft.prepare(
        `INSERT OR REPLACE INTO main.${name} (${columns}) SELECT ${columns} FROM journal.${name} WHERE (${key}) = (${given})`,
      ),
      remove: draft.prepare(`DELETE FROM main.${name} WHERE (${key}) = (${given})`),
    };
  }

  catchUp(): void {
    for (const key of this.changed.values()) this.#statements.remove.run(...key);
    for (const key of this.changed.values()) this.#statements.copy.run(...key);
    this.changed.clear();
  }

  /** Returns whether it has reached the end of the table. */
  copyUntil(deadline: number): boolean {
    const { first, next, copy } = this.#statements;
    for (;;) {
      const keys = (this.#last ? next.all(...this.#last) : first.all()) as unknown as Key[];
      for (const key of keys) {
        copy.run(...(this.#last = key));
        if (performance.now() > deadline) return false;
      }
      if (keys.length < KEYS_PER_QUERY) return true;
    }
  }
}

/**
 * A new file for the journal, with its rows and nothing of what was deleted before. That is what VACUUM makes, but this
 * is filled a slice at a time while the journal is in use. Use it between transactions.
 */
export class Draft implements Disposable {
  readonly #store: Store;
  readonly #journal: string;
  readonly #file: string;
  readonly #database: DatabaseSync;
  readonly #dataVersion: number;
  readonly #tables: TableCopy[] = [];
  readonly #triggers: string[] = [];
  #tablesCopied = 0;
  #isDisposed = false;

  constructor(store: Store, journal: string) {
    [this.#store, this.#journal, this.#file] = [store, journal, draftOf(journal)];
    this.#dataVersion = store.number("data_version");
    this.#database = this.#explained(() => {
      removeDraftOf(journal);
      closeSync(openSync(this.#file, "wx", 0o600));
      return new DatabaseSync(this.#file, { enableForeignKeyConstraints: false });
    });
    try {
      this.#explained(() => this.#copySchema());
      this.#noteChanges();
    } catch (error) {
      this[Symbol.dispose]();
      throw error;
    }
  }

  /** Returns whether there is more to copy. */
  async copySlice(): Promise<boolean> {
    this.#write(() => {
      const deadline = performance.now() + SLICE_TIME;
      while (this.#tables[this.#tablesCopied]?.copyUntil(deadline)) this.#tablesCopied++;
    });
    // Synced as it grows, since one large sync would hold up every other on that disk.
    try {
      await using file = await open(this.#file, "r+");
      await file.datasync();
    } catch (error) {
      throw explainError(error, this.#file, "write");
    }
    return this.#tablesCopied < this.#tables.length;
  }

  /** For when all is copied. False if another program is connected to the journal, or has written rows that the draft may lack. */
  replaceJournal(): boolean {
    this.#write(() =>
      this.#database.exec(
        "DELETE FROM main.sqlite_sequence; INSERT INTO main.sqlite_sequence SELECT * FROM journal.sqlite_sequence",
      ),
    );
    this.#explained(() => {
      this.#database.exec("DETACH journal; PRAGMA journal_mode = WAL");
      this.#database.close();
    });
    return this.#store.replaceFile(this.#file, this.#dataVersion);
  }

  [Symbol.dispose](): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    if (this.#database.isOpen) this.#database.close();
    rmSync(this.#file, { force: true });
    for (const name of this.#triggers) this.#store.run(`DROP TRIGGER IF EXISTS temp.${name}`);
  }

  #copySchema(): void {
    const database = this.#database;
    database.prepare("ATTACH ? AS journal").run(`${pathToFileURL(this.#journal).href}?mode=ro`);
    database.exec("PRAGMA main.synchronous = OFF; PRAGMA main.secure_delete = FAST; PRAGMA main.journal_mode = MEMORY");
    for (const name of ["page_size", "auto_vacuum", "user_version", "application_id"])
      database.exec(`PRAGMA main.${name} = ${database.prepare(`PRAGMA journal.${name}`).get()![name] as number}`);
    for (const { sql } of database.prepare(SCHEMA).all()) database.exec(sql as string);
    for (const { name, wr } of database.prepare(TABLES).all())
      this.#tables.push(new TableCopy(database, name as string, !wr));
  }

  /** A write that is rolled back is noted too, and its row is only copied once more. */
  #noteChanges(): void {
    this.#store.define("note_change", (table, ...key) => {
      this.#tables[table as number]!.changed.set(JSON.stringify(key), key);
    });
    // Without this, no trigger sees the row that a REPLACE deletes.
    this.#store.run("PRAGMA recursive_triggers = ON");
    for (const [table, { name, key }] of this.#tables.entries()) {
      for (const [write, rows] of Object.entries(ROWS_OF_A_WRITE)) {
        const notes = rows.map((row) => `note_change(${table}, ${key.map((column) => `${row}.${column}`).join()})`);
        const trigger = `note_${write}_${name}`;
        this.#triggers.push(trigger);
        this.#store.run(
          `CREATE TEMP TRIGGER ${trigger} AFTER ${write} ON main.${name} BEGIN SELECT ${notes.join()}; END`,
        );
      }
    }
  }

  /** The changed rows go first, so that no outdated row clashes with a new one. After a failure the draft is of no use. */
  #write(work: () => void): void {
    this.#explained(() => {
      this.#database.exec("BEGIN");
      for (const table of this.#tables) table.catchUp();
      work();
      this.#database.exec("COMMIT");
    });
  }

  #explained<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw explainError(error, this.#file, "write");
    }
  }
}
