import { randomBytes } from "node:crypto";
import type { JobRow, JobSettings } from "../../../adapters/journal/jobs.ts";
import type { ContentBlock } from "../../../machines/domain/content.ts";
import type { Supervisor } from "../supervisor.ts";
import { NO_USAGE } from "../usage.ts";

export type Draft = Pick<JobRow, "conversation" | "depth" | "origin" | "owner" | "idempotencyKey" | "settings">;

/** For a job that runs in the same process as the one above it: that job's settings, less the facts about that job alone. */
export function settingsForBelow(above: JobSettings): JobSettings {
  const facts = {
    steeredBy: undefined,
    results: undefined,
    ownTurn: undefined,
    awaitsTasks: undefined,
    leftRunning: undefined,
    denials: undefined,
    recordFailure: undefined,
    changes: undefined,
    changedFiles: undefined,
    setUp: undefined,
    check: undefined,
    defaultCheck: undefined,
    checked: undefined,
    replySchema: undefined,
    prompted: false,
    resumes: undefined,
    takesOver: undefined,
    handedTo: undefined,
    note: undefined,
  };
  return { ...above, ...facts, budget: null, closeWhenSettled: false };
}

/** Gives a new job its id and its place in the tree and in the conversation. */
export function storeJob(
  supervisor: Supervisor,
  draft: Draft,
  prompt: readonly ContentBlock[],
  above: JobRow | undefined,
): JobRow {
  const { journal, interpreter } = supervisor;
  const { agent, turns } = journal.conversations.get(draft.conversation)!;
  const id = `job-${randomBytes(8).toString("hex")}`;
  const row: JobRow = {
    ...draft,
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
    createdAt: interpreter.now(),
    startedAt: null,
    endedAt: null,
    cancelledAt: null,
  };
  journal.jobs.add(row, prompt);
  journal.conversations.update(row.conversation, { turns: row.turn, updatedAt: row.createdAt });
  return row;
}
