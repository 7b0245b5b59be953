import { OutputTooLarge } from "../../../adapters/git/git.ts";
import { patchOf } from "../../../adapters/git/patch.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { describeFile } from "../../text/changes.ts";
import { changedFileOf } from "./changed-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { changesOfTurns, changesOfWorkspace } from "./find-changes.ts";
import { ownWorkspaceOf } from "./find-workspace.ts";
import { gitFor } from "./git-caller.ts";
import { readOpenRecord } from "./turn-records.ts";
import { visibleIn } from "./visible-changes.ts";

const MAX = { bytes: 48 * 1024, files: 200 };

/** For a prompt. Of changes that are too large, only the files are named. */
export async function patchSoFar(
  checkouts: Checkouts,
  conversation: ConversationRow,
  env: Environment,
  signal: AbortSignal | undefined,
): Promise<string> {
  const { journal } = checkouts.services;
  const [{ id }, workspace] = [conversation, ownWorkspaceOf(journal, conversation)];
  const recording = checkouts.jobs.values().find((job) => job.conversation.id === id && job.hasOpenRecord);
  const { store, changes: all } = workspace
    ? await changesOfWorkspace(checkouts, workspace, { env, signal })
    : ((recording && (await readOpenRecord(checkouts, recording, signal))) ??
      (await changesOfTurns(
        checkouts.recordsOf(conversation, gitFor(conversation, env, signal)),
        conversation,
        journal.jobs.of(id),
      )));
  const sandbox = journal.jobs.latestOf(id)?.settings.sandbox;
  const changes = sandbox ? visibleIn(sandbox, workspace?.worktree?.origin ?? conversation.cwd, all) : all;
  return patchOf(store, changes, MAX.bytes).catch((error: unknown) => {
    if (!(error instanceof OutputTooLarge)) throw error;
    const files = changes.slice(0, MAX.files).map((change) => describeFile(changedFileOf(change)).join(" "));
    return [`The patch of these ${changes.length} files is too large to show.`, ...files].join("\n");
  });
}
