import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { WorkspaceRow } from "../../../adapters/journal/workspaces.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import { namesPlan } from "../../api/plan-records.ts";
import { didYouMean } from "../../api/suggest.ts";
import { invalid } from "../policy/invalid.ts";
import { ownWorkspaceOf } from "../workspaces/find-workspace.ts";
import { type Caller, seesConversation, seesJob } from "./caller.ts";

const looksLikeJob = (id: string): boolean => /^(job-|[\da-f]+$)/i.test(id);

function outsideSubtree(id: string): AgentctlError {
  return new AgentctlError(
    "access.denied",
    `${id} is not work that you started. An agent inside a tree controls only its own subtree.`,
  );
}

/** The one row whose id begins with `typed`, with or without the `job-` or `approval-`. */
export function byPrefix<Row extends { readonly id: string }>(
  table: { startingWith(prefix: string): Row[] },
  noun: "job" | "approval" | "question" | "rule",
  typed: string,
): Row | undefined {
  const digits = typed.toLowerCase().replace(`${noun}-`, "");
  const rows = /^[\da-f]+$/.test(digits) ? table.startingWith(`${noun}-${digits}`) : [];
  if (rows.length <= 1) return rows[0];
  throw new AgentctlError(
    "usage.invalid",
    `"${typed}" is the beginning of more than one ${noun}. Give more of the id.`,
  );
}

/** A conversation's handle stands for its latest job. */
export function findJob(caller: Caller, id: string): JobRow {
  const { journal } = caller.services;
  const job = journal.jobs.latestOf(id) ?? byPrefix(journal.jobs, "job", id);
  if (job && seesJob(caller, job)) return job;
  if (job && caller.inside) throw outsideSubtree(id);
  const way = "`agentctl ps --all` lists the jobs and their conversations.";
  throw new AgentctlError("job.unknown", `There is no job "${id}". ${way}`);
}

export function findConversation(caller: Caller, id: string): ConversationRow {
  const { conversations } = caller.services.journal;
  const conversation = conversations.get(id);
  if (conversation && seesConversation(caller, conversation)) return conversation;
  if (conversation && caller.inside) throw outsideSubtree(id);
  if (/[\\/]|^job-|^[\da-f]{8}-[\da-f]{4}-|^ses(sion)?_/i.test(id)) {
    throw new AgentctlError(
      "conversation.unknown",
      `"${id}" is not a conversation handle. A handle looks like codex-1, and comes with each job.`,
    );
  }
  if (namesPlan(id))
    throw new AgentctlError(
      "conversation.unknown",
      `"${id}" is the name of a plan, and this takes one conversation. \`agentctl ps --all\` lists those of its tasks.`,
    );
  const recent = conversations.recent(50).filter((row) => seesConversation(caller, row));
  const way =
    !caller.guest && conversations.wasUsed(id)
      ? " It was removed."
      : didYouMean(
          id,
          recent.map((row) => row.id),
        );
  throw new AgentctlError(
    "conversation.unknown",
    `There is no conversation "${id}".${way} \`agentctl ps\` lists them.`,
  );
}

export function findEither(caller: Caller, id: string): JobRow | ConversationRow {
  const isJob = looksLikeJob(id) && !caller.services.journal.conversations.get(id);
  return isJob ? findJob(caller, id) : findConversation(caller, id);
}

/** A job stands for its conversation, and a successor for the conversation that has the workspace. One that was kept outlives that. */
export function findWorkspace(caller: Caller, id: string): WorkspaceRow {
  const kept = keptWorkspace(caller, id);
  if (kept) return kept;
  const target = findEither(caller, id);
  const row = "path" in target ? findConversation(caller, target.conversation) : target;
  const workspace = ownWorkspaceOf(caller.services.journal, row);
  if (workspace) return findConversation(caller, workspace.conversation!) && workspace;
  if (row.settings.workplace) throw invalid(`${row.id} works on another machine, so it has no worktree here.`);
  throw invalid(
    `${row.id} has no worktree: it works in ${row.cwd} itself, where its changes are already. \`agentctl undo ${row.id}\` takes back its last turn.`,
  );
}

/** The workspace that stayed when this conversation was removed. */
export function keptWorkspace(caller: Caller, handle: string): WorkspaceRow | undefined {
  const { conversations, workspaces } = caller.services.journal;
  return caller.inside || caller.guest || conversations.getEvenIfHidden(handle) ? undefined : workspaces.of(handle);
}
