// An update takes each submodule to the commit that the user's branch names for it. Otherwise the agent's next commit would move it back.
import { mkdir } from "node:fs/promises";
import { type Edit, editsBetween, SUBMODULE } from "../../../adapters/git/changes.ts";
import type { HeadMove } from "../../../adapters/git/head-move.ts";
import { isAncestor } from "../../../adapters/git/history.ts";
import { fillMirror } from "../../../adapters/git/mirror.ts";
import type { OwnConfig } from "../../../adapters/git/own-config.ts";
import { prefixOf } from "../../../adapters/git/own-repository.ts";
import { foldersAbove, type GitPath, onDisk, shownPath, statsOf } from "../../../adapters/git/paths.ts";
import { rebase } from "../../../adapters/git/replay.ts";
import { unfinishedIn } from "../../../adapters/git/repository.ts";
import { messageOf } from "../../../machines/domain/failure.ts";
import type { Position } from "./base.ts";
import { ownGit } from "./users-branch.ts";
import type { OpenWorkspace } from "./workspace-record.ts";

export interface SubmoduleUpdates {
  /** Of all repositories, as they are to be. */
  readonly wanted: Position[];
  readonly heads: HeadMove[];
  /** The folders of the submodules that the user has added. */
  readonly added: GitPath[];
  readonly notes: string[];
}

/** Undefined if it has that commit already, as when the user's move was uncommitted at the start. */
async function moveFor(git: OwnConfig, { own, head, upstream, behind }: Position, { before, after }: Edit) {
  const [{ repository, caller }, target, unfinished] = [git, after!.oid, unfinishedIn(git.repository)];
  if (head === undefined || upstream === undefined) throw new Error("it has no commit");
  if (unfinished) throw new Error(`it is in the middle of ${unfinished}`);
  await fillMirror(own.mirror, own.sources, caller.signal);
  if (!(await git.commitAt(target))) throw new Error(`yours lacks the commit ${target}`);
  if ((behind ?? upstream) !== before?.oid && (await isAncestor(git, target, head))) return undefined;
  const to = await rebase(git, behind ?? upstream, head, [], target);
  return { repository, from: head, to, detaches: true };
}

/** `tip` is the commit that the outermost repository goes to. */
export async function planSubmoduleUpdates(workspace: OpenWorkspace, positions: readonly Position[], tip: string) {
  const plan: SubmoduleUpdates = { wanted: [], heads: [], added: [], notes: [] };
  const named = new Map<GitPath, Edit>();
  for (const position of positions) {
    const { own, upstream, behind } = position;
    const edit = named.get(own.folder);
    named.delete(own.folder);
    using git = ownGit(workspace, own);
    const move = await (edit &&
      moveFor(git, position, edit).catch((error: unknown) => {
        git.caller.signal?.throwIfAborted();
        plan.notes.push(`The submodule ${shownPath(own.folder)} stays at its commit: ${messageOf(error)}.`);
      }));
    if (move) plan.heads.push(move);
    const target = own.folder === "" ? tip : move ? edit!.after!.oid : undefined;
    plan.wanted.push(target === undefined ? position : { ...position, upstream: target, behind: undefined });
    for (const one of target === undefined ? [] : await editsBetween(git, behind ?? upstream, target))
      if (one.after?.mode === SUBMODULE) named.set(prefixOf(own) + one.path, one);
  }
  for (const [folder, { before }] of named) if (before?.mode !== SUBMODULE) plan.added.push(folder);
  plan.notes.push(...plan.added.map((folder) => `The new submodule ${shownPath(folder)} is left empty.`));
  return plan;
}

/** Git takes a submodule with no folder as deleted. No link is followed. */
export async function makeEmptySubmodule(top: string, folder: GitPath): Promise<void> {
  for (const path of [...foldersAbove(folder), folder]) {
    const stats = await statsOf(top, path);
    if (!stats) await mkdir(onDisk(top, path));
    else if (!stats.isDirectory()) return;
  }
}
