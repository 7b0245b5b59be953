import type { CheckRun } from "../../machines/domain/verdict.ts";
import type { Store } from "./store.ts";
import { Table } from "./table.ts";

/** What a command has said of one snapshot of a project's files. */
export interface VerdictRow {
  /** A hash of the snapshot, the command, and where and how it runs. */
  readonly id: string;
  /** The one that it last ran for, and with which it is removed. */
  readonly job: string;
  readonly snapshot: string;
  readonly command: string;
  /** The last. */
  readonly run: CheckRun;
}

export class Verdicts extends Table<VerdictRow> {
  constructor(store: Store) {
    super(store, "verdicts", { id: "plain", job: "plain", snapshot: "plain", command: "json", run: "json" });
  }
}
