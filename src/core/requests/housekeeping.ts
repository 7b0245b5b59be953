import { existsSync } from "node:fs";
import { removeClone } from "../../../adapters/git/clone.ts";
import { removeIfClean } from "../../../adapters/git/worktree.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { ancestry } from "../../../adapters/journal/jobs.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { notFromInside } from "../../api/credentials.ts";
import type { Removed } from "../../api/records.ts";
import type { Checked } from "../../api/requests.ts";
import type { Supervisor } from "../supervisor.ts";
import { type Caller, refuseIfHeld } from "./caller.ts";
import { close } from "./control.ts";
import { findConversation } from "./lookup.ts";

function withThoseBelow({ journal }: Supervisor, row: ConversationRow): ConversationRow[] {
  return [row, ...journal.conversations.below(row.id)];
}

/** Even its ended jobs count while their tree runs on: a report or a budget may need them. */
function atWork({ journal, jobs, conversations }: Supervisor, { id }: ConversationRow): boolean {
  return conversations.get(id)?.working || journal.jobs.of(id).some((job) => jobs.has(ancestry(job)[0]!));
}

async function erase({ supervisor, env }: Caller, rows: readonly ConversationRow[], dryRun = false): Promise<Removed> {
  const { journal, interpreter, changes } = supervisor;
  const conversations = rows.map(({ id }) => id);
  const jobs = conversations.reduce((sum, id) => sum + journal.jobs.of(id).length, 0);
  const kept: string[] = [];
  if (dryRun) return { conversations, jobs, kept };
  interpreter.request(() => {
    for (const id of conversations) journal.conversations.delete(id);
    changes.touch(conversations);
  });
  journal.shrink();
  // Deepest first, since one may have been made from another.
  for (const worktree of rows.flatMap(({ settings }) => settings.worktree ?? []).reverse()) {
    if (existsSync(worktree.path) && !(await removeIfClean(worktree, env))) kept.push(worktree.path);
  }
  for (const clone of rows.flatMap(({ settings }) => settings.clone ?? [])) await removeClone(clone);
  return { conversations, jobs, kept };
}

export async function remove(caller: Caller, { id }: Checked<"remove">): Promise<Removed> {
  if (caller.inside) throw notFromInside("remove conversations");
  const { supervisor } = caller;
  const rows = withThoseBelow(supervisor, findConversation(caller, id));
  for (const row of rows) refuseIfHeld(caller, row.id);
  if (rows.some((row) => atWork(supervisor, row))) {
    throw new AgentctlError(
      "conversation.busy",
      `${id} is part of work under way, so nothing was removed. Wait for that, or cancel it first.`,
    );
  }
  await close(caller, { id });
  return erase(caller, rows);
}

/** A conversation goes together with those that it started, so no tree is left with holes. */
export function gc(caller: Caller, { olderThan, dryRun }: Checked<"gc">): Promise<Removed> {
  const { supervisor, inside } = caller;
  if (inside) throw notFromInside("remove conversations");
  const cutoff = supervisor.interpreter.now() - olderThan;
  const stale = (row: ConversationRow): boolean => row.updatedAt <= cutoff && !supervisor.conversations.has(row.id);
  const families = supervisor.journal.conversations
    .unusedSince(cutoff)
    .flatMap((row) => (row.parent === null ? [withThoseBelow(supervisor, row)] : []));
  return erase(caller, families.filter((family) => family.every(stale)).flat(), dryRun);
}
