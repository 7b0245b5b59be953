import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Journal } from "../../../adapters/journal/journal.ts";
import type { LiveJob } from "../actors/job.ts";
import { isWithin } from "../policy/paths.ts";

/** What a commit writes to in the worktree or the clone that the job works in. The user's config and hooks are not among them. */
export function gitFoldersOf({ conversations }: Journal, { lineage, conversation: { cwd } }: LiveJob): string[] {
  for (const { row } of lineage) {
    const { worktree, clone } = conversations.get(row.conversation)?.settings ?? {};
    if (clone && isWithin(clone.path, cwd)) return [join(clone.path, ".git")];
    if (worktree?.entry === undefined || !isWithin(worktree.path, cwd)) continue;
    const branches = dirname(join("refs/heads", worktree.branch));
    const shared = ["objects", "lfs", "reftable", branches, join("logs", branches)];
    return [worktree.entry, ...shared.map((name) => join(worktree.common!, name))].filter((folder) =>
      existsSync(folder),
    );
  }
  return [];
}
