import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Supervisor } from "../supervisor.ts";

/** Records whether the checkout has all that the worktree has, for every conversation that has worked in that worktree. */
export function markApplied(
  { journal: { conversations }, interpreter }: Supervisor,
  row: ConversationRow,
  applied: boolean,
): void {
  interpreter.step(() => {
    const first = conversations.firstOf(row).id;
    const successors = conversations.below(first).filter((other) => conversations.firstOf(other).id === first);
    for (const { id, settings, turns } of [conversations.get(first) ?? [], successors].flat())
      conversations.update(id, { settings: { ...settings, appliedAt: applied ? turns : undefined } });
  });
}
