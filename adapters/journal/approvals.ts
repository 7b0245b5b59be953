import type { Approval } from "../../machines/domain/approval.ts";
import type { Store } from "./store.ts";
import { Table } from "./table.ts";

export interface ApprovalRow {
  readonly id: string;
  readonly job: string;
  readonly pending: boolean;
  readonly scanned: boolean;
  readonly approval: Approval;
}

export class Approvals extends Table<ApprovalRow> {
  constructor(store: Store) {
    super(store, "approvals", { id: "plain", job: "plain", pending: "flag", scanned: "flag", approval: "json" });
  }

  unscanned(): ApprovalRow[] {
    return this.select("WHERE scanned = 0 AND pending = 0 ORDER BY rowid");
  }

  pending(): ApprovalRow[] {
    return this.select("WHERE pending = 1 ORDER BY rowid");
  }
}
