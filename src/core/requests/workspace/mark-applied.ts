import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import { amendConversation } from "../../jobs/store-job.ts";
import type { Step } from "../../runtime/step.ts";

/** Records whether the checkout has all that the worktree has, for every conversation that has worked in that worktree. */
export function markApplied(step: Step, row: ConversationRow, applied: boolean): void {
  const { conversations } = step.journal;
  const first = conversations.firstOf(row).id;
  const successors = conversations.below(first).filter((other) => conversations.firstOf(other).id === first);
  for (const { id, turns } of [conversations.get(first) ?? [], successors].flat())
    amendConversation(step, id, { appliedAt: applied ? turns : undefined });
}
