import { join } from "node:path";
import { type Change, editsOf } from "../../../../adapters/git/changes.ts";
import { findCheckout } from "../../../../adapters/git/find-checkout.ts";
import type { GitCaller } from "../../../../adapters/git/git.ts";
import type { Conflict } from "../../../../adapters/git/merge.ts";
import { type GitPath, shownPath, within } from "../../../../adapters/git/paths.ts";
import { ignoredWrittenSince } from "../../../../adapters/git/worktree-holdings.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import { AgentctlError } from "../../../../machines/domain/failure.ts";
import type { Validated, Results } from "../../../api/requests.ts";
import { someOf } from "../../../text/some-of.ts";
import { loadConfig } from "../../config/load.ts";
import { askGate } from "../../jobs/asking/ask-gate.ts";
import type { Caller } from "../../jobs/caller.ts";
import { findConversationOf } from "../../jobs/lookup.ts";
import { invalid } from "../../policy/invalid.ts";
import { changedFileOf, versionOf } from "../../workspaces/changed-files.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import {
  changesOfConversation,
  DISCARDED,
  type DiscardedRecord,
  type FoundChanges,
  FROM_COMMIT,
  noteOnLeftOut,
} from "../../workspaces/find-changes.ts";
import { gitFor } from "../../workspaces/git-caller.ts";
import { mergeInto } from "../../workspaces/merge-into.ts";
import { originOf, worktreeOf } from "../../workspaces/origin.ts";
import { findResets, readOwnCheckout } from "../../workspaces/own-checkout.ts";
import { findPending, noteApplied } from "../../workspaces/pending.ts";
import { explainPath } from "../../workspaces/sandbox/explain.ts";
import { refuseWhileAtWork } from "./at-work.ts";
import { markApplied } from "./mark-applied.ts";

interface Applicable extends FoundChanges {
  /** Files that apply leaves as they are. */
  readonly resets: readonly GitPath[];
  /** That of `diff`, which also has what was applied before. */
  readonly version: string;
}

const naming = (what: string, paths: readonly GitPath[]): string[] =>
  paths.length > 0 ? [`${what}: ${someOf(paths.map(shownPath))}`] : [];

async function findApplicable(checkouts: Checkouts, row: ConversationRow, git: GitCaller): Promise<Applicable> {
  if (row.settings.discarded) {
    const found = await changesOfConversation(checkouts, row, git);
    const { resets } = (await found.store.load<DiscardedRecord>(DISCARDED))!;
    return { ...found, resets, version: versionOf(found.changes) };
  }
  const [own, worktree] = [await readOwnCheckout(checkouts, row, git), worktreeOf(row)];
  const { store, base, now, difference, fromCommit } = own;
  const { changes, appliedBefore } = await findPending(store, originOf(worktree), difference.changes);
  const notes = [
    ...(appliedBefore
      ? ["It was applied before, so this counts only what is new, or what you have put back as it was."]
      : []),
    ...(fromCommit ? [FROM_COMMIT] : []),
    ...noteOnLeftOut(difference),
    ...naming("Left in the worktree, as git ignores them", await ignoredWrittenSince(worktree.path, now, base.takenAt)),
  ];
  return { store, changes, notes, resets: await findResets(row, own, git), version: versionOf(difference.changes) };
}

/** For a model, an apply is an edit like any other. An MCP host asks its own user about the tool. */
async function ruleAsEdit(
  caller: Caller,
  id: string,
  top: string,
  changes: readonly Change[],
  signal?: AbortSignal,
): Promise<void> {
  const { services, inside, mcp, configFile } = caller;
  const denied = (by: string): AgentctlError =>
    new AgentctlError("approval.denied", `Applying ${id} is an edit, which was denied (${by}). Nothing was changed.`);
  if (!inside) {
    const mode = mcp && (mcp.approve ?? loadConfig(services.options.config, configFile, top).approve);
    if (mode === "none" || mode === "reads") throw denied(`mode ${mode}`);
    return;
  }
  const edits = editsOf(changes);
  const { sandbox, sandboxed } = inside.job.settings;
  const barred =
    sandbox &&
    edits
      .map(({ path }) => explainPath(sandbox.paths, sandboxed, join(top, shownPath(path))))
      .find(({ access }) => access !== "write");
  if (barred) throw new AgentctlError("access.denied", `${id} was not applied, because of the sandbox: ${barred.text}`);
  const request = {
    kind: "edit",
    alsoKinds: edits.some(({ after }) => !after) ? (["delete"] as const) : undefined,
    title: `Apply the changes of ${id}, which \`agentctl diff ${id}\` shows`,
    command: null,
    paths: edits.map(({ path }) => join(top, shownPath(path))),
    input: { conversation: id },
    content: [],
  } as const;
  const { answer, by, reason } = await askGate(services, inside.job, request, {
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
  { id: given, markers, version }: Validated<"apply">,
  signal: AbortSignal | undefined,
): Promise<Results["apply"]> {
  const row = findConversationOf(caller, given);
  const [{ id }, worktree] = [row, worktreeOf(row)];
  const top = originOf(worktree);
  if (findCheckout(top) !== top)
    throw invalid(
      `${top}, which the worktree came from, is no checkout any more. Move it back, or take each turn elsewhere with: agentctl diff JOB | git apply`,
    );
  for (const checkout of [worktree.path, top]) refuseWhileAtWork(checkouts, caller, checkout);
  const { store, resets, ...found } = await findApplicable(checkouts, row, gitFor(row, caller.env, signal));
  if (version !== undefined && version !== found.version)
    throw new AgentctlError(
      "changes.conflict",
      `The changes of ${id} are no longer those that you read, so nothing was applied. Read them again.`,
    );
  const isReset = within(resets);
  const changes = found.changes.filter(({ path }) => !isReset(path));
  const notes = [
    ...found.notes,
    ...naming("Left as they are, since it has only dropped your uncommitted work in them", resets),
  ];
  if (changes.length > 0) await ruleAsEdit(caller, id, top, changes, signal);

  return checkouts.snapshotterOf(top).exclusively(async () => {
    refuseWhileAtWork(checkouts, caller, top);
    const merge = { store, top, changes, markers, label: id, refusal: `${id} cannot be applied` };
    const { made, marked } = await mergeInto({ ...merge, wayOut: (conflicts) => wayOut(id, conflicts) });
    await noteApplied(store, changes, made);
    caller.services.interpreter.step((step) => markApplied(step, row, true));
    return { conversation: id, directory: top, files: made.map(changedFileOf), marked, notes };
  }, signal);
}
