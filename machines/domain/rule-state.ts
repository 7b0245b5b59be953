export type RuleState = "observing" | "ready" | "adopted" | "rejected" | "rolled_back";

/** A line of a learned rule's audit trail, with the state and the version that it left in force. */
export interface RuleStep {
  readonly at: string;
  readonly step: "scan" | "adopt" | "reject" | "reopen" | "rollback";
  readonly state: RuleState;
  readonly version: number;
  readonly detail: string | null;
}
