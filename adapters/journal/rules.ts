import type { Answer, ToolKind } from "../../machines/domain/approval.ts";
import type { RuleState, RuleStep } from "../../machines/domain/rule-state.ts";
import type { Store } from "./store.ts";
import { Table } from "./table.ts";

export interface RuleVersion {
  readonly action: Answer;
  readonly matches: readonly string[];
}

export interface RuleRow {
  readonly id: string;
  readonly subject: { readonly project: string; readonly kind: ToolKind; readonly name: string };
  /** The rule's own copy, so that the evidence outlives the jobs that it came from. */
  readonly evidence: Readonly<Record<Answer, number>> & {
    readonly conversations: readonly string[];
    readonly matches: readonly string[];
  };
  readonly state: RuleState;
  readonly version: number;
  readonly versions: readonly RuleVersion[];
  readonly audit: readonly RuleStep[];
}

export class Rules extends Table<RuleRow> {
  constructor(store: Store) {
    super(store, "rules", {
      id: "plain",
      subject: "json",
      evidence: "json",
      state: "plain",
      version: "plain",
      versions: "json",
      audit: "json",
    });
  }

  all(): RuleRow[] {
    return this.select("ORDER BY rowid");
  }
}
