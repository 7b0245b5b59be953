import type { JournalReader } from "../../runtime/step.ts";
import type { LiveJob } from "../live/live-job.ts";

/** The directories that count as inside a job's tree: the root's own, the worktrees of its conversations, and a reviewer's copy. */
export function rootsOf({ conversations, workspaces }: JournalReader, job: LiveJob): string[] {
  const top = conversations.firstOf(conversations.get(job.lineage.at(-1)!.row.conversation)!);
  const family = [top, ...conversations.below(top.id)];
  return [
    job.settings.root,
    ...family.flatMap(({ id }) => workspaces.of(id) ?? []).flatMap(({ worktree, cwd }) => (worktree ? cwd : [])),
    ...job.lineage.flatMap(({ settings }) => settings.reviews?.copy ?? []),
  ];
}
