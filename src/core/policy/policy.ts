import type { AgentRule, ApproveMode, TaskGrant } from "../../../machines/domain/approval.ts";
import type { Rule } from "../config/schema.ts";

/** The config's, a learned one, or an agent's own. */
export type AnyRule = Omit<Rule, "action"> &
  Partial<Pick<AgentRule, "agent" | "regex">> & { readonly action: Rule["action"] | AgentRule["action"] };

/** All that a ruling goes by, as plain data, which a thread can be given. */
export interface Policy {
  readonly approve: ApproveMode;
  readonly rules: readonly AnyRule[];
  readonly roots: readonly string[];
  readonly cwd: string;
  /** Those that reach this job. */
  readonly grants?: readonly TaskGrant[];
  /** The agent's PATH. Without it, no command counts as a read. */
  readonly searchPath?: string;
  /** The config and the folder of learned rules, which may lie inside a root. */
  readonly ownFiles?: readonly string[];
}
