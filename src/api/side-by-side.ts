import type { RunOptions } from "./orchestrator.ts";
import type { Conversation, Preview } from "./records.ts";

/** Conversations that were started together are made within this time of one another. */
const TOGETHER = 60_000;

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
  const isAlongside = ({ title, parent, worktree, createdAt }: Conversation): boolean =>
    worktree !== null &&
    title === one.title &&
    parent === one.parent &&
    Math.abs(Date.parse(createdAt) - Date.parse(one.createdAt)) < TOGETHER;
  return one.worktree ? all.filter(isAlongside).sort((a, b) => a.createdAt.localeCompare(b.createdAt)) : [];
}
