import { join, relative } from "node:path";
import { isUrl } from "../../../adapters/git/clone.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import type { JournalReader } from "../runtime/step.ts";

export type WorkspaceRows = Pick<JournalReader, "conversations" | "workspaces">;

/** The one that was made for the conversation, or for the one that it has taken over from. */
export const ownWorkspaceOf = (journal: WorkspaceRows, row: ConversationRow | undefined): WorkspaceRow | undefined =>
  row && journal.workspaces.of(journal.conversations.firstOf(row).id);

/** The conversation's own, or else the one in which it works as a child or a guest. */
export function workspaceAt(journal: WorkspaceRows, conversation: string): WorkspaceRow | undefined {
  const row = journal.conversations.get(conversation);
  return row && (ownWorkspaceOf(journal, row) ?? journal.workspaces.around(row.cwd));
}

/** The top of the checkout on this machine that it was made from. */
export function originOf({ path, cwd, worktree, clone }: WorkspaceRow): string | undefined {
  if (worktree) return join(worktree.origin, relative(cwd, path));
  return isUrl(clone!.repo) ? undefined : findCheckout(clone!.repo);
}

/** For what a record cannot hold, once it is discarded. It goes when the conversation is removed. */
export const remainsOf = ({ path }: Pick<WorkspaceRow, "path">): string => `${path}.discarded`;
