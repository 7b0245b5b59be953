import type { Approval } from "../../machines/vocabulary.ts";
import type { Store } from "./store.ts";
import { Table } from "./table.ts";

export interface ApprovalRow {
  readonly id: string;
  readonly job: string;
  readonly pending: boolean;
  readonly approval: Approval;
}

export class Approvals extends Table<ApprovalRow> {
  constructor(store: Store) {
    super(store, "approvals", { id: "plain", job: "plain", pending: "flag", approval: "json" });
  }

  pending(): ApprovalRow[] {
    return this.select("WHERE pending = 1 ORDER BY rowid");
  }
}
