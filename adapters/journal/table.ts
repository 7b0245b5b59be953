import type { SQLInputValue } from "node:sqlite";
import type { Store } from "./store.ts";

export type Columns<Row> = { readonly [Name in keyof Row]-?: "plain" | "flag" | "json" };

export interface Slice<Row> {
  readonly rows: Row[];
  /** The rowid of the last, if there are more. */
  readonly next: number | null;
}

/** A table with a column for each field of `Row`. */
export class Table<Row extends { readonly id: string }> {
  protected readonly store: Store;
  readonly #name: string;
  readonly #columns: Readonly<Record<string, "plain" | "flag" | "json">>;

  constructor(store: Store, name: string, columns: Columns<Row>) {
    this.store = store;
    this.#name = name;
    this.#columns = columns;
  }

  get(id: string): Row | undefined {
    return this.select("WHERE id = ?", id)[0];
  }

  /** The first few whose id begins so: enough to tell whether a prefix is unique. */
  startingWith(prefix: string): Row[] {
    return this.select("WHERE id >= ? AND id < ? LIMIT 5", prefix, `${prefix}~`);
  }

  insert(row: Row, extra: Readonly<Record<string, SQLInputValue>> = {}): void {
    const values = { ...this.#encode(row), ...extra };
    const names = Object.keys(values);
    const sql = `INSERT INTO ${this.#name} (${names.join()}) VALUES (${names.map(() => "?").join()})`;
    this.store.run(sql, ...Object.values(values));
  }

  update(id: string, changes: Partial<Row>): void {
    const values = this.#encode(changes);
    const assignments = Object.keys(values).map((name) => `${name} = ?`);
    this.store.run(`UPDATE ${this.#name} SET ${assignments.join()} WHERE id = ?`, ...Object.values(values), id);
  }

  delete(id: string): void {
    this.store.run(`DELETE FROM ${this.#name} WHERE id = ?`, id);
  }

  protected select(clauses: string, ...values: SQLInputValue[]): Row[] {
    const sql = `SELECT ${Object.keys(this.#columns).join()} FROM ${this.#name} ${clauses}`;
    return this.store.all<Record<string, unknown>>(sql, ...values).map((stored) => this.#decode(stored));
  }

  protected slice(
    clauses: string,
    values: SQLInputValue[],
    size: number,
    keep: (row: Row) => boolean = () => true,
  ): Slice<Row> {
    const sql = `SELECT rowid, ${Object.keys(this.#columns).join()} FROM ${this.#name} ${clauses}`;
    const found: (readonly [Row, number])[] = [];
    this.store.scan<Record<string, unknown>>(sql, values, (stored) => {
      const row = this.#decode(stored);
      if (keep(row)) found.push([row, stored.rowid as number]);
      return found.length <= size;
    });
    return { rows: found.slice(0, size).map(([row]) => row), next: found.length > size ? found[size - 1]![1] : null };
  }

  #decode(stored: Record<string, unknown>): Row {
    const row: Record<string, unknown> = {};
    for (const [name, kind] of Object.entries(this.#columns)) {
      const value = stored[name];
      row[name] = kind === "json" ? JSON.parse(value as string) : kind === "flag" ? value === 1 : value;
    }
    return row as unknown as Row;
  }

  #encode(fields: Partial<Row>): Record<string, SQLInputValue> {
    const values: Record<string, SQLInputValue> = {};
    for (const [name, value] of Object.entries(fields)) {
      const kind = this.#columns[name];
      values[name] =
        kind === "json" ? this.store.encode(value) : kind === "flag" ? Number(value) : (value as SQLInputValue);
    }
    return values;
  }
}
