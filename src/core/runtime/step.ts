import type { Journal } from "../../../adapters/journal/journal.ts";

type Write = "insert" | "update" | "delete" | "add" | "takePrompt" | "claimHandle" | "save" | "forget" | "mark";
type Tables =
  | "conversations"
  | "workspaces"
  | "verdicts"
  | "plans"
  | "tasks"
  | "writes"
  | "jobs"
  | "approvals"
  | "families"
  | "rules"
  | "tokens"
  | "removal";

/** The journal without the methods that write rows. Events can still be appended: they wait for the next commit. */
export type JournalReader = Pick<Journal, "events" | "space" | "listing" | "file"> & {
  readonly [Name in Tables]: Omit<Journal[Name], Write>;
};

/** The transaction under way. Only the interpreter hands one out, so whatever takes a `Step` runs inside one. Never keep it. */
export interface Step {
  readonly journal: Journal;
  afterCommit(start: () => void): void;
  /** Takes back a change in memory, should the request that makes it throw. */
  onRollback(undo: () => void): void;
}
