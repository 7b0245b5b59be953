import type { RunOptions } from "./orchestrator.ts";
import type { Conversation, Preview } from "./records.ts";

/** Gives a worktree to an agent that may write. Whatever is wrong with any of them comes out before the first starts. */
export async function keptApart(
  preview: (request: RunOptions) => Promise<Preview>,
  request: RunOptions,
): Promise<RunOptions> {
  const { mayWrite, remote } = await preview(request);
  if (request.worktree || !mayWrite || remote) return request;
  await preview({ ...request, worktree: true });
  return { ...request, worktree: true };
}

/** The conversation and those that were given the same task along with it, each in a worktree. Oldest first. */
export function startedAlongside(one: Conversation, all: readonly Conversation[]): Conversation[] {
  const isAlongside = ({ contest, worktree }: Conversation): boolean => worktree !== null && contest === one.contest;
  if (!one.worktree) return [];
  return one.contest === undefined
    ? [one]
    : all.filter(isAlongside).sort((a, b) => a.createdAt.localeCompare(b.createdAt));
}
