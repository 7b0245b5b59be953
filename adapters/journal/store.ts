import { DatabaseSync, type SQLInputValue, type StatementSync } from "node:sqlite";
import { explainError, isBusy } from "./errors.ts";
import { LOCK_PATIENCE, openDatabase } from "./open.ts";
import { replaceDatabase } from "./replace-database.ts";

/** Sees every string from a user or an agent before it is stored. */
export type TextFilter = (text: string) => string;

export interface StoreOptions {
  readonly filter?: TextFilter;
  /** For a reader beside the one writer, which has brought the journal up to date. */
  readonly readOnly?: boolean;
}

/** `JSON.parse` takes any depth, but `JSON.stringify` overflows the stack. */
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
export class JournalBusy extends Error {
  override readonly message: string = "The journal is locked by another program.";
}

const READS = /^\s*(SELECT|WITH|PRAGMA \w+$)/;

function openForReading(file: string): DatabaseSync {
  try {
    return new DatabaseSync(file, { readOnly: true, timeout: LOCK_PATIENCE });
  } catch (error) {
    throw explainError(error, file, "read");
  }
}

/** The connection, and the few ways in which the journal's parts use it. */
export class Store {
  readonly #file: string;
  #connection: DatabaseSync;
  #mustReopen = false;
  readonly #statements = new Map<string, StatementSync>();
  readonly #filter: TextFilter;
  #synced = false;
  /** Set when SQLite has rolled back the transaction by itself, after this error. */
  #aborted: { readonly error: unknown } | undefined;
  #inTransaction = false;
  #encodedChars = 0;

  constructor(file: string, { filter = (text) => text, readOnly = false }: StoreOptions = {}) {
    this.#file = file;
    this.#connection = readOnly ? openForReading(file) : openDatabase(file);
    this.#filter = filter;
  }

  /** How much text has been stored through this connection. */
  get encodedChars(): number {
    return this.#encodedChars;
  }

  /** The one gate for text. As JSON, NULs and half surrogate pairs also survive. */
  encode(value: unknown): string {
    const text = JSON.stringify(storable(value ?? null, this.#filter));
    this.#encodedChars += text.length;
    return text;
  }

  run(sql: string, ...values: SQLInputValue[]): number {
    return this.#explained(sql, () => Number(this.#prepared(sql).run(...values).changes));
  }

  all<Row>(sql: string, ...values: SQLInputValue[]): Row[] {
    return this.#explained(sql, () => this.#prepared(sql).all(...values) as Row[]);
  }

  /** Rows as arrays, which take half as long to make. */
  tuples<Row = unknown[]>(sql: string, values: SQLInputValue[]): Row[] {
    return this.#explained(sql, () => this.#prepared(sql, true).all(...values) as Row[]);
  }

  /** The value of a pragma. */
  number(pragma: string): number {
    return this.all<Record<string, number>>(`PRAGMA ${pragma}`)[0]![pragma]!;
  }

  /** Lets this connection's SQL call `work`. */
  define(name: string, work: (...values: SQLInputValue[]) => void): void {
    this.#database.function(name, { varargs: true }, (...values) => (work(...values), null));
  }

  /** Visits rows, as arrays, until `visit` returns false. */
  scan<Row = unknown[]>(sql: string, values: SQLInputValue[], visit: (row: Row) => boolean): void {
    this.#explained(sql, () => {
      for (const row of this.#prepared(sql, true).iterate(...values)) if (!visit(row as Row)) break;
    });
  }

  /** Any commit survives the death of the process. A `synced` one also survives a power cut, and costs an fsync. */
  transaction<Result>(work: () => Result, synced = false): Result {
    this.#begin(synced);
    try {
      const result = work();
      this.run("COMMIT");
      return result;
    } catch (error) {
      this.#rollBack();
      throw this.#aborted ? this.#aborted.error : error;
    } finally {
      this.#inTransaction = false;
      this.#aborted = undefined;
    }
  }

  /** Writes the file anew from its rows, in one go. Use it between transactions. */
  rewrite(): void {
    try {
      this.#database.exec("VACUUM");
    } catch (error) {
      throw isBusy(error) ? new JournalBusy() : explainError(error, this.#file, "write");
    }
  }

  /**
   * Goes on with `draft` as the journal's file. False if another program is connected, or has written since the pragma
   * `data_version` had this value. Use it between transactions.
   */
  replaceFile(draft: string, dataVersion: number): boolean {
    if (this.number("data_version") !== dataVersion) return false;
    this.close();
    this.#statements.clear();
    [this.#mustReopen, this.#synced] = [true, false];
    try {
      return replaceDatabase(this.#file, draft);
    } catch (error) {
      throw explainError(error, this.#file, "write");
    }
  }

  close(): void {
    this.#mustReopen = false;
    if (this.#connection.isOpen) this.#connection.close();
  }

  /** Reopened by the statement that needs it, so that a failure is reported and tried again like any other. */
  get #database(): DatabaseSync {
    if (this.#mustReopen) this.#connection = openDatabase(this.#file);
    this.#mustReopen = false;
    return this.#connection;
  }

  /** The level of syncing is set here and never set back, so no clean-up can fail in place of the transaction. */
  #begin(synced: boolean): void {
    try {
      if (synced !== this.#synced) this.#database.exec(`PRAGMA synchronous = ${synced ? "FULL" : "NORMAL"}`);
      this.#synced = synced;
      this.#prepared("BEGIN IMMEDIATE").run();
      this.#inTransaction = true;
    } catch (error) {
      throw isBusy(error) ? new JournalBusy() : explainError(error, this.#file, "write");
    }
  }

  #rollBack(): void {
    try {
      if (this.#database.isTransaction) this.#database.exec("ROLLBACK");
    } catch {
      // The error that called for the rollback is the one to report.
    }
  }

  #prepared(sql: string, asArrays = false): StatementSync {
    let statement = this.#statements.get(sql);
    if (statement) return statement;
    this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    statement.setReturnArrays(asArrays);
    return statement;
  }

  #explained<Result>(sql: string, work: () => Result): Result {
    // Otherwise a caller that caught the first error would go on writing outside any transaction.
    if (this.#aborted) throw this.#aborted.error;
    try {
      return work();
    } catch (cause) {
      const aborted = this.#inTransaction && this.#connection.isOpen && !this.#connection.isTransaction;
      const error = explainError(cause, this.#file, READS.test(sql) && !aborted ? "read" : "write");
      if (aborted) this.#aborted ??= { error };
      throw error;
    }
  }
}
