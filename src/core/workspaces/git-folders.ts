import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { isWithin } from "../policy/paths.ts";
import type { JournalReader } from "../runtime/step.ts";
import type { JobSite } from "./job-site.ts";

/** What a commit writes to in the worktree or the clone that the job works in. The user's config and hooks are not among them. */
export function gitFoldersOf({ conversations }: JournalReader, { lineage, conversation: { cwd } }: JobSite): string[] {
  for (const { conversation } of lineage) {
    const { worktree, clone } = conversations.get(conversation.id)?.settings ?? {};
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
