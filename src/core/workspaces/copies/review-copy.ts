// What a reviewer reads: a copy of the work, which is not the work, and its patch.
import { mkdir, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { amendTree } from "../../../../adapters/git/amend-tree.ts";
import { changesOf, editsBetween, editsOf, isSubmodule } from "../../../../adapters/git/changes.ts";
import { statusOf } from "../../../../adapters/git/fill-checkout.ts";
import type { GitCaller } from "../../../../adapters/git/git.ts";
import { isInstruction } from "../../../../adapters/git/instruction-files.ts";
import { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { piecesOfPatch } from "../../../../adapters/git/patch.ts";
import { shownPath } from "../../../../adapters/git/paths.ts";
import { TURN_CAPS } from "../../../../adapters/git/size-caps.ts";
import { governs } from "../../policy/governing.ts";
import { invalid } from "../../policy/invalid.ts";
import { changedFileOf } from "../changed-files.ts";
import type { Checkouts } from "../checkouts.ts";
import { withWorkspace } from "../open-workspace.ts";
import { visibleIn } from "../visible-changes.ts";
import type { Files, ReviewCopy, ReviewOrder, ReviewTarget } from "../workplaces.ts";
import { fillCopy, passingCopyIn, removeCopy, storeOfCopy } from "./copy.ts";
import { copyOfCheckout, filesOfWorkspace, sideOf, storeWith } from "./read-work.ts";

/** In characters. A longer patch is read from its file. */
const LONGEST_PATCH = 48 * 1024;

/** What the user has not committed, and with a `base` also their commits since they left that. */
async function usersChanges(
  checkouts: Checkouts,
  top: string,
  base: string | undefined,
  caller: GitCaller,
): Promise<Files> {
  const snapshotter = checkouts.snapshotterOf(top);
  const [{ tree }, store] = [await snapshotter.take(caller, TURN_CAPS), await snapshotter.store(caller)];
  const copy = await copyOfCheckout(checkouts, top, store);
  using users = new OwnConfig(store, await snapshotter.repository(caller));
  const head = copy.repository.commit;
  const named = base === undefined ? head : await users.commitAt(base);
  if (base !== undefined && !(named && head)) throw invalid(`${top} has no branch, tag or commit "${base}".`);
  const start = named && ((await users.text(["merge-base", named, head!], { tolerates: 1 })) || named);
  const committed = head ? await editsBetween(users, start, head) : [];
  // A snapshot has the bytes on the disk, which differ from a commit's wherever git converts them.
  const changed = new Set([
    ...committed.map(({ path }) => path),
    ...(await statusOf(users)).map((entry) => entry.slice(3)),
  ]);
  const edits = (await editsBetween(store, start, tree)).filter((edit) => changed.has(edit.path) && !isSubmodule(edit));
  const [before, changes] = await Promise.all([
    amendTree(store, tree, sideOf(edits, "before")),
    changesOf(store, edits),
  ]);
  return { copy, checkedIn: "here", snapshot: tree, before, after: tree, changes };
}

export function readForReview(checkouts: Checkouts, target: ReviewTarget, caller: GitCaller): Promise<Files> {
  return "top" in target
    ? usersChanges(checkouts, target.top, target.base, caller)
    : withWorkspace(checkouts, target, caller, filesOfWorkspace);
}

export async function copyForReview(
  checkouts: Checkouts,
  { files, cwd, sandbox }: ReviewOrder,
  caller: GitCaller,
): Promise<ReviewCopy> {
  const copy = { ...files.copy, path: passingCopyIn(checkouts.state, files.copy.origins[0] ?? files.copy.of) };
  const [source, patchFile] = [storeWith(copy, caller), join(copy.path, ".git", "under-review.patch")];
  const changes = sandbox ? visibleIn(sandbox, copy.origins[0] ?? copy.of, files.changes) : files.changes;
  // The author must not instruct its reviewer, or give it a hook to run.
  const instructing = editsOf(files.changes).filter(
    ({ path }) => isInstruction(path) || governs("/", `/${shownPath(path)}`),
  );
  const directory = join(copy.path, relative(copy.of, cwd));
  try {
    await fillCopy(
      await storeOfCopy(copy, caller),
      copy,
      await amendTree(source, files.after, sideOf(instructing, "before")),
    );
    await mkdir(directory, { recursive: true });
    let patch = "";
    async function* pieces(): AsyncGenerator<string> {
      for await (const piece of piecesOfPatch(source, changes)) {
        if (patch.length <= LONGEST_PATCH) patch += piece;
        yield piece;
      }
    }
    await writeFile(patchFile, pieces());
    return {
      copy,
      cwd: directory,
      files: changes.map(changedFileOf),
      patchFile,
      patch: patch.length > LONGEST_PATCH ? undefined : patch,
    };
  } catch (error) {
    await removeCopy(copy.path);
    throw error;
  }
}
