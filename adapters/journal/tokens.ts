import type { Store } from "./store.ts";
import { Table } from "./table.ts";

/** What the holder of a token or the pool of a worker, and all that it starts, may use. */
export interface Grant {
  readonly agents: readonly string[];
  readonly directories: readonly string[];
  readonly worker?: true;
  /** All of it is confined, asked for or not. */
  readonly sandbox?: boolean;
}

export interface TokenRow {
  /** The token's name. */
  readonly id: string;
  /** SHA-256. The token itself is kept nowhere. */
  readonly digest: string;
  readonly scope: Grant;
  readonly createdAt: number;
}

export class Tokens extends Table<TokenRow> {
  constructor(store: Store) {
    super(store, "tokens", { id: "plain", digest: "plain", scope: "json", createdAt: "plain" });
  }

  all(): TokenRow[] {
    return this.select("ORDER BY rowid");
  }

  withDigest(digest: string): TokenRow | undefined {
    return this.select("WHERE digest = ?", digest)[0];
  }
}
