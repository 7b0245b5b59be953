import { randomBytes } from "node:crypto";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { JobRow } from "../../../adapters/journal/jobs.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { JobFacts, JobSpec } from "../policy/job-spec.ts";
import { NO_USAGE } from "../policy/usage.ts";
import type { Step } from "../runtime/step.ts";

export interface Draft extends Pick<JobRow, "conversation" | "depth" | "origin" | "owner" | "idempotencyKey"> {
  readonly settings: JobSpec;
}

export function storeFacts({ journal: { jobs } }: Step, id: string, facts: JobFacts): void {
  jobs.update(id, { settings: { ...jobs.get(id)!.settings, ...facts } });
}

/** Does nothing to a conversation that has been removed. */
export function amendConversation(
  { journal: { conversations } }: Step,
  id: string,
  change: Partial<ConversationRow["settings"]>,
): void {
  const row = conversations.get(id);
  if (row) conversations.update(id, { settings: { ...row.settings, ...change } });
}

/** Gives a new job its id and its place in the tree and in the conversation. */
export function storeJob(
  { journal }: Step,
  draft: Draft,
  prompt: readonly ContentBlock[],
  above: Pick<JobRow, "id" | "path" | "parent"> | undefined,
  now: number,
): JobRow {
  const { agent, turns } = journal.conversations.get(draft.conversation)!;
  const id = `job-${randomBytes(8).toString("hex")}`;
  const row: JobRow = {
    ...draft,
    settings: { ...draft.settings, prompted: false },
    id,
    path: `${above?.path ?? ""}${id}/`,
    agent,
    parent: draft.origin === "report" ? above!.parent : (above?.id ?? null),
    turn: turns + 1,
    status: "queued",
    stopReason: null,
    error: null,
    usage: NO_USAGE,
    output: null,
    denied: 0,
    collected: false,
    cut: false,
    settled: false,
    checkpoint: null,
    createdAt: now,
    startedAt: null,
    endedAt: null,
    cancelledAt: null,
  };
  journal.jobs.add(row, prompt);
  journal.conversations.update(row.conversation, { turns: row.turn, updatedAt: row.createdAt });
  return row;
}
