import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { explain, openDatabase, SQLITE_BUSY, sqliteCode } from "./open.ts";

/** Sees every string from a user or an agent before it is stored. */
export type TextFilter = (text: string) => string;

export interface StoreOptions {
  readonly filter?: TextFilter;
  /** For a reader beside the one writer, which has brought the journal up to date. */
  readonly readOnly?: boolean;
}

/** `JSON.parse` takes any depth, but `JSON.stringify` overflows the stack, which here would halt the supervisor. */
const MAX_NESTING = 256;

/** Filters keys too, since an agent chooses those of a tool's input. */
export function storable(value: unknown, filter: TextFilter, depth = 0): unknown {
  if (typeof value === "string") return filter(value);
  if (typeof value !== "object" || value === null) return value;
  if (depth === MAX_NESTING) return "[nested too deeply]";
  if (Array.isArray(value)) return value.map((inner) => storable(inner, filter, depth + 1));
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [filter(key), storable(inner, filter, depth + 1)]),
  );
}

/** Another program holds the journal's lock. The transaction has not begun, so it can be tried again. */
export class JournalBusy extends Error {}

/** The connection, and the few ways in which the journal's parts use it. */
export class Store {
  readonly #file: string;
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  readonly #filter: TextFilter;

  constructor(file: string, { filter = (text) => text, readOnly = false }: StoreOptions = {}) {
    this.#file = file;
    this.#database = readOnly ? new DatabaseSync(file, { readOnly, timeout: 2000 }) : openDatabase(file);
    this.#filter = filter;
  }

  /** The one gate for text. As JSON, NULs and half surrogate pairs also survive. */
  encode(value: unknown): string {
    return JSON.stringify(storable(value ?? null, this.#filter));
  }

  run(sql: string, ...values: SQLInputValue[]): number {
    return this.#explained(() => Number(this.#prepared(sql).run(...values).changes));
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#explained(() => this.#prepared(sql).all(...values) as Row[]);
  }

  /** Rows as arrays, which take half as long to make. */
  tuples<Row = unknown[]>(sql: string, values: SQLInputValue[]): Row[] {
    return this.#explained(() => this.#prepared(sql, true).all(...values) as Row[]);
  }

  /** Visits rows, as arrays, until `visit` returns false. */
  scan<Row = unknown[]>(sql: string, values: SQLInputValue[], visit: (row: Row) => boolean): void {
    this.#explained(() => {
      for (const row of this.#prepared(sql, true).iterate(...values)) if (!visit(row as Row)) break;
    });
  }

  /** Any commit survives the death of the process. A `synced` one also survives a power cut, and costs an fsync. */
  transaction<Result>(work: () => Result, synced = false): Result {
    if (synced) this.#database.exec("PRAGMA synchronous = FULL");
    try {
      this.#begin();
      const result = work();
      this.run("COMMIT");
      return result;
    } finally {
      if (this.#database.isTransaction) this.run("ROLLBACK");
      if (synced) this.#database.exec("PRAGMA synchronous = NORMAL");
    }
  }

  close(): void {
    if (this.#database.isOpen) this.#database.close();
  }

  #begin(): void {
    try {
      this.#prepared("BEGIN IMMEDIATE").run();
    } catch (error) {
      throw sqliteCode(error) === SQLITE_BUSY ? new JournalBusy() : explain(error, this.#file);
    }
  }

  #prepared(sql: string, asArrays = false): StatementSync {
    let statement = this.#statements.get(sql);
    if (statement) return statement;
    this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    statement.setReturnArrays(asArrays);
    return statement;
  }

  #explained<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw explain(error, this.#file);
    }
  }
}
