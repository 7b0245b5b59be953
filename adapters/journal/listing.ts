import type { Store } from "./store.ts";

/** The conversations that one has started, and theirs in turn. */
export interface Scope {
  readonly below: string;
  readonly withItself: boolean;
}

const IN_SCOPE = `IN (WITH RECURSIVE scope (id) AS (SELECT ?3 UNION ALL
                      SELECT child.id FROM conversations AS child JOIN scope ON child.parent = scope.id)
                  SELECT id FROM scope WHERE ?4 OR id != ?3)`;
const CONVERSATION_COLUMN = { jobs: "conversation", conversations: "id" };

export type Listed = keyof typeof CONVERSATION_COLUMN;

/** Names the rows of a long listing, a few at a time. Some of them may be hidden. */
export class Listing {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  newestFirst(table: Listed, scope: Scope | undefined, before: number, size: number): { id: string; rowid: number }[] {
    // The plus has SQLite find a scope's rows by their index, and not by going through the table.
    const where = scope ? `+rowid < ?1 AND ${CONVERSATION_COLUMN[table]} ${IN_SCOPE}` : "rowid < ?1";
    const sql = `SELECT id, rowid FROM ${table} WHERE ${where} ORDER BY ${scope ? "+" : ""}rowid DESC LIMIT ?2`;
    return this.#store.all(sql, before, size, ...(scope ? [scope.below, Number(scope.withItself)] : []));
  }
}
