import { patchOf } from "../../../../adapters/git/patch.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import type { Caller } from "../../jobs/caller.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { changesOfConversation } from "../../workspaces/find-changes.ts";
import { gitFor } from "../../workspaces/git-caller.ts";

export { apply } from "./apply.ts";
export { diff } from "./diff.ts";
export { discard } from "./discard.ts";
export { undo } from "./undo.ts";

export async function patchOfClone(checkouts: Checkouts, { env }: Caller, row: ConversationRow): Promise<string> {
  const { store, changes } = await changesOfConversation(checkouts, row, gitFor(row, env));
  return patchOf(store, changes, Infinity);
}
