import { OutputTooLarge } from "../../../adapters/git/git.ts";
import { patchOf } from "../../../adapters/git/patch.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import type { Environment } from "../../../adapters/process/which.ts";
import { describeFile } from "../../text/changes.ts";
import { changedFileOf } from "./changed-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { changesOfConversation } from "./find-changes.ts";
import { gitFor } from "./git-caller.ts";
import { ownCheckoutOf } from "./own-checkout.ts";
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
  const first = journal.conversations.firstOf(conversation);
  const row = ownCheckoutOf(first) === undefined ? conversation : first;
  const recording = checkouts.jobs.values().find((job) => job.conversation.id === row.id && job.hasOpenRecord);
  const open = recording && ownCheckoutOf(row) === undefined && (await readOpenRecord(checkouts, recording, signal));
  const { store, changes: all } = open || (await changesOfConversation(checkouts, row, gitFor(row, env, signal)));
  const sandbox = journal.jobs.latestOf(conversation.id)?.settings.sandbox;
  const changes = sandbox ? visibleIn(sandbox, row, all) : all;
  return patchOf(store, changes, MAX.bytes).catch((error: unknown) => {
    if (!(error instanceof OutputTooLarge)) throw error;
    const files = changes.slice(0, MAX.files).map((change) => describeFile(changedFileOf(change)).join(" "));
    return [`The patch of these ${changes.length} files is too large to show.`, ...files].join("\n");
  });
}
