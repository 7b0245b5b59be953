import type { SQLInputValue } from "node:sqlite";
import type { Store } from "./store.ts";

export type Columns<Row> = { readonly [Name in keyof Row]-?: "plain" | "flag" | "json" };

export interface Slice<Row> {
  readonly rows: Row[];
  /** The rowid of the last row, if there are more. */
  readonly next: number | null;
}

/** A table with a column for each field of `Row`. */
export class Table<Row extends { readonly id: string }> {
  protected readonly store: Store;
  /** The SQL condition that a row must meet for `update` to change it. */
  protected readonly updatable: string = "TRUE";
  readonly #name: string;
  readonly #columns: Readonly<Record<string, "plain" | "flag" | "json">>;

  readonly #names: readonly string[];
  /** Copying a blank row is several times faster than adding each field to an empty object. */
  readonly #blank: Record<string, unknown>;
  readonly #queries = new Map<string, string>();
  #isHidden: (row: Row) => boolean = () => false;

  constructor(store: Store, name: string, columns: Columns<Row>) {
    this.#names = Object.keys(columns);
    this.#blank = Object.fromEntries(this.#names.map((column) => [column, null]));
    this.store = store;
    this.#name = name;
    this.#columns = columns;
  }

  /** From now on, no query returns such rows. */
  hiding(isHidden: (row: Row) => boolean): this {
    this.#isHidden = isHidden;
    return this;
  }

  getEvenIfHidden(id: string): Row | undefined {
    return this.selectEvenIfHidden("WHERE id = ?", id)[0];
  }

  get(id: string): Row | undefined {
    return this.select("WHERE id = ?", id)[0];
  }

  /** The first few rows whose id begins so: enough to tell whether a prefix is unique. */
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
    const sql = `UPDATE ${this.#name} SET ${assignments.join()} WHERE id = ? AND ${this.updatable}`;
    this.store.run(sql, ...Object.values(values), id);
  }

  delete(id: string): void {
    this.store.run(`DELETE FROM ${this.#name} WHERE id = ?`, id);
  }

  protected select(clauses: string, ...values: SQLInputValue[]): Row[] {
    return this.selectEvenIfHidden(clauses, ...values).filter((row) => !this.#isHidden(row));
  }

  protected selectEvenIfHidden(clauses: string, ...values: SQLInputValue[]): Row[] {
    return this.store.tuples(this.#query(clauses), values).map((stored) => this.#decode(stored));
  }

  protected slice(
    clauses: string,
    values: SQLInputValue[],
    size: number,
    keep: (row: Row) => boolean = () => true,
  ): Slice<Row> {
    const found: (readonly [Row, number])[] = [];
    this.store.scan(this.#query(clauses), values, (stored) => {
      const row = this.#decode(stored);
      if (!this.#isHidden(row) && keep(row)) found.push([row, stored.at(-1) as number]);
      return found.length <= size;
    });
    return {
      rows: found.slice(0, size).map(([row]) => row),
      next: found.length > size ? (found[size - 1]?.[1] ?? null) : null,
    };
  }

  #query(clauses: string): string {
    let sql = this.#queries.get(clauses);
    if (!sql) this.#queries.set(clauses, (sql = `SELECT ${this.#names.join()}, rowid FROM ${this.#name} ${clauses}`));
    return sql;
  }

  #decode(stored: readonly unknown[]): Row {
    const row = { ...this.#blank };
    this.#names.forEach((name, index) => {
      const [kind, value] = [this.#columns[name], stored[index]];
      if (kind === "flag") row[name] = value === 1;
      else if (kind === "plain") row[name] = value;
      else if (value !== "null") row[name] = JSON.parse(value as string);
    });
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
