import type { Store } from "./store.ts";
import { Table } from "./table.ts";

/** The intent to change the files of a checkout. */
export interface WriteRow {
  /** The name of its folder in the checkout, and of its plan in the store. */
  readonly id: string;
  readonly top: string;
  readonly store: string;
  /** Every file is written, so it is to be finished and not taken back. */
  readonly made: boolean;
}

export class Writes extends Table<WriteRow> {
  constructor(store: Store) {
    super(store, "writes", { id: "plain", top: "plain", store: "plain", made: "flag" });
  }

  all(): WriteRow[] {
    return this.select("ORDER BY rowid");
  }
}
