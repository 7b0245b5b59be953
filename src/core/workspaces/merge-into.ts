import { type Change, changesOf } from "../../../adapters/git/changes.ts";
import { type Conflict, planMerge } from "../../../adapters/git/merge.ts";
import { shownPath } from "../../../adapters/git/paths.ts";
import type { Store } from "../../../adapters/git/store.ts";
import { ChangedMeanwhile, writeMerge } from "../../../adapters/git/write-merge.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { shownName } from "../../text/changes.ts";

const NAMED_CONFLICTS = 50;

export interface Merge {
  readonly store: Store;
  readonly top: string;
  readonly changes: readonly Change[];
  /** Whose changes they are. */
  readonly label: string;
  /** Text that conflicts is written with both sides, and is no reason to refuse. */
  readonly markers?: boolean;
  /** For a message: what cannot be done, and what can be done about these conflicts. */
  readonly refusal: string;
  readonly wayOut: (conflicts: readonly Conflict[]) => string;
}

export interface MergeResult {
  /** What has changed in the checkout. */
  readonly made: readonly Change[];
  readonly marked: readonly string[];
}

function conflictError({ top, refusal, wayOut }: Merge, conflicts: readonly Conflict[]): AgentctlError {
  const named = conflicts
    .slice(0, NAMED_CONFLICTS)
    .map(({ path, why }) => `  ${shownName(shownPath(path))}: ${shownName(why)}`);
  const rest = conflicts.length > named.length ? [`  and ${conflicts.length - named.length} more`] : [];
  const lines = [`${refusal}, and nothing in ${top} was changed. In conflict:`, ...named, ...rest, wayOut(conflicts)];
  return new AgentctlError("changes.conflict", lines.join("\n"));
}

/** All or nothing. */
export async function mergeInto(merge: Merge): Promise<MergeResult> {
  const { store, top, changes, label, markers } = merge;
  const plan = await planMerge(store, top, changes, label);
  if (plan.conflicts.some(({ marked }) => !(marked && markers))) throw conflictError(merge, plan.conflicts);
  const made = await changesOf(store, plan.edits);
  await writeMerge(store, top, plan).catch((error: unknown) => {
    if (!(error instanceof ChangedMeanwhile)) throw error;
    throw conflictError({ ...merge, wayOut: () => "Try again." }, [
      { path: error.path, why: "changed just now", marked: false },
    ]);
  });
  return { made, marked: plan.conflicts.map(({ path }) => shownPath(path)) };
}
