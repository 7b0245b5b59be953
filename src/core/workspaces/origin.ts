import { join, relative } from "node:path";
import type { Worktree } from "../../../adapters/git/worktree.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { invalid } from "../policy/invalid.ts";

/** The top of the checkout that a worktree was made from. */
export const originOf = ({ origin, cwd, path }: Worktree): string => join(origin, relative(cwd, path));

/** For what a record cannot hold. It goes when the conversation is removed. */
export const remainsOf = ({ path }: Worktree): string => `${path}.discarded`;

export function worktreeOf({ id, cwd, settings: { worktree, clone, workplace } }: ConversationRow): Worktree {
  if (worktree) return worktree;
  if (workplace) throw invalid(`${id} works on another machine, so it has no worktree here.`);
  if (clone)
    throw invalid(
      `${id} works in a clone, and has no worktree. \`agentctl diff ${id} | git apply\` takes its changes.`,
    );
  throw invalid(
    `${id} has no worktree: it works in ${cwd} itself, where its changes are already. \`agentctl undo ${id}\` takes back its last turn.`,
  );
}
