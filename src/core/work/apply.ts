import { join } from "node:path";
import { type Change, editsOf, isSame } from "../../../adapters/git/changes.ts";
import { findCheckout } from "../../../adapters/git/find-checkout.ts";
import type { GitCaller } from "../../../adapters/git/git.ts";
import type { Conflict } from "../../../adapters/git/merge.ts";
import { shownPath } from "../../../adapters/git/paths.ts";
import { readPresent } from "../../../adapters/git/present-files.ts";
import { compareSnapshots } from "../../../adapters/git/snapshot.ts";
import type { ConversationRow } from "../../../adapters/journal/conversations.ts";
import { AgentctlError } from "../../../machines/domain/failure.ts";
import type { Checked, Results } from "../../api/requests.ts";
import { askGate } from "../actors/ask-gate.ts";
import { invalid } from "../admission/fitness.ts";
import { loadConfig } from "../config/load.ts";
import type { Caller } from "../requests/caller.ts";
import { findConversationOf } from "../requests/lookup.ts";
import { refuseWhileAtWork } from "./at-work.ts";
import { changedFileOf } from "./changed-files.ts";
import type { Checkouts } from "./checkouts.ts";
import { changesOfConversation, type FoundChanges, FROM_COMMIT, noteOnLeftOut } from "./find-changes.ts";
import { mergeInto } from "./merge-into.ts";
import { originOf, worktreeOf } from "./origin.ts";
import { type OwnCheckout, readOwnCheckout } from "./own-checkout.ts";

interface Pending extends FoundChanges {
  readonly markApplied?: () => Promise<void>;
}

/** The user may have thrown away all that was applied, as with `git restore`, and then wants the whole again. */
async function stillHasApplied({ store, base, applied }: OwnCheckout, top: string): Promise<boolean> {
  const edits = applied ? editsOf((await compareSnapshots(store, base, applied)).changes) : [];
  if (edits.length === 0) return false;
  const present = await readPresent(store, top, edits);
  return edits.some(({ path, before }) => !isSame(before, present.get(path)!.version));
}

/** What has changed since the last apply, so that what the user has made of that one stays. */
async function findPending(checkouts: Checkouts, row: ConversationRow, top: string, git: GitCaller): Promise<Pending> {
  if (row.settings.discarded) return changesOfConversation(checkouts, row, git);
  const own = await readOwnCheckout(checkouts, row, git);
  const { store, base, applied, now, fromCommit } = own;
  const again = await stillHasApplied(own, top);
  const difference = await compareSnapshots(store, again ? applied! : base, now);
  const notes = [
    ...(again ? ["It was applied before, so only what has changed since then counts."] : []),
    ...(fromCommit ? [FROM_COMMIT] : []),
    ...noteOnLeftOut(difference),
  ];
  return { store, changes: difference.changes, notes, markApplied: () => store.save("applied", now) };
}

/** For a model, an apply is an edit like any other. An MCP host asks its own user about the tool. */
async function ruleAsEdit(
  caller: Caller,
  id: string,
  top: string,
  changes: readonly Change[],
  signal?: AbortSignal,
): Promise<void> {
  const { supervisor, inside, mcp, configFile } = caller;
  const denied = (by: string): AgentctlError =>
    new AgentctlError("approval.denied", `Applying ${id} is an edit, which was denied (${by}). Nothing was changed.`);
  if (!inside) {
    const mode = mcp && (mcp.approve ?? loadConfig(supervisor.options.config, configFile, top).approve);
    if (mode === "none" || mode === "reads") throw denied(`mode ${mode}`);
    return;
  }
  const edits = editsOf(changes);
  const request = {
    kind: "edit",
    alsoKinds: edits.some(({ after }) => !after) ? (["delete"] as const) : undefined,
    title: `Apply the changes of ${id}, which \`agentctl diff ${id}\` shows`,
    command: null,
    paths: edits.map(({ path }) => join(top, shownPath(path))),
    input: { conversation: id },
    content: [],
  } as const;
  const { answer, by, reason } = await askGate(supervisor, inside.job, request, {
    signal,
    startersMode: inside.job.settings.approve,
  });
  if (answer !== "allow") throw denied(reason === undefined ? by : `the user says: ${reason}`);
}

function wayOut(id: string, conflicts: readonly Conflict[]): string {
  return conflicts.every(({ marked }) => marked)
    ? `\`agentctl apply ${id} --markers\` applies it with both sides between conflict markers, for you to resolve.`
    : `Make those files the same on both sides, or move yours away, and apply again. \`agentctl diff ${id}\` shows its side.`;
}

export async function apply(
  checkouts: Checkouts,
  caller: Caller,
  { id: given, markers }: Checked<"apply">,
  signal: AbortSignal | undefined,
): Promise<Results["apply"]> {
  const row = findConversationOf(caller, given);
  const [{ id }, worktree] = [row, worktreeOf(row)];
  const top = originOf(worktree);
  if (findCheckout(top) !== top)
    throw invalid(
      `${top}, which the worktree came from, is no checkout any more. In another, run: agentctl diff ${id} | git apply`,
    );
  for (const checkout of [worktree.path, top]) refuseWhileAtWork(checkouts, caller, checkout);
  const { store, changes, notes, markApplied } = await findPending(checkouts, row, top, { env: caller.env, signal });
  if (changes.length > 0) await ruleAsEdit(caller, id, top, changes, signal);

  return checkouts.snapshotterOf(top).exclusively(async () => {
    refuseWhileAtWork(checkouts, caller, top);
    const merge = { store, top, changes, markers, label: id, refusal: `${id} cannot be applied` };
    const { made, marked } = await mergeInto({ ...merge, wayOut: (conflicts) => wayOut(id, conflicts) });
    await markApplied?.();
    return { conversation: id, directory: top, files: made.map(changedFileOf), marked, notes };
  }, signal);
}
