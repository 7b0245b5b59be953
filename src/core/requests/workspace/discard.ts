import { existsSync } from "node:fs";
import { mkdir, rename } from "node:fs/promises";
import { dirname, join } from "node:path";
import { copyContent } from "../../../../adapters/git/changes.ts";
import type { GitCaller } from "../../../../adapters/git/git.ts";
import { foldersAbove, type GitPath, onDisk, shownPath, within } from "../../../../adapters/git/paths.ts";
import { ignoredWrittenSince, repositoriesWithOwnCommits } from "../../../../adapters/git/worktree-holdings.ts";
import { deleteBranch, inRepository, removeWorktree, type Worktree } from "../../../../adapters/git/worktree.ts";
import type { ConversationRow } from "../../../../adapters/journal/conversations.ts";
import { shellWords } from "../../../../adapters/process/shell-words.ts";
import { messageOf } from "../../../../machines/domain/failure.ts";
import type { Validated, Results } from "../../../api/requests.ts";
import { someOf } from "../../../text/some-of.ts";
import { type Caller, refuseIfHeld } from "../../jobs/caller.ts";
import { findConversationOf } from "../../jobs/lookup.ts";
import { amendConversation } from "../../jobs/store-job.ts";
import { invalid } from "../../policy/invalid.ts";
import { changedFileOf } from "../../workspaces/changed-files.ts";
import type { Checkouts } from "../../workspaces/checkouts.ts";
import { DISCARDED, type DiscardedRecord } from "../../workspaces/find-changes.ts";
import { gitFor } from "../../workspaces/git-caller.ts";
import { originOf, remainsOf, worktreeOf } from "../../workspaces/origin.ts";
import { findResets, readOwnCheckout } from "../../workspaces/own-checkout.ts";
import { tearDown } from "../../workspaces/teardown.ts";
import { close } from "../control.ts";
import { refuseWhileAtWork } from "./at-work.ts";

async function moveAside(worktree: Worktree, paths: readonly GitPath[]): Promise<string[]> {
  const [folder, isMoved] = [join(remainsOf(worktree), "files"), within(paths)];
  for (const path of new Set(paths)) {
    const parent = foldersAbove(path).at(-1);
    if (parent !== undefined && isMoved(parent)) continue;
    await mkdir(onDisk(folder, parent ?? ""), { recursive: true });
    await rename(onDisk(worktree.path, path), onDisk(folder, path));
  }
  return paths.length > 0 ? [`What no diff holds is in ${folder}: ${someOf(paths.map(shownPath))}`] : [];
}

async function keepCommits(worktree: Worktree, git: GitCaller): Promise<string[]> {
  const { branch } = worktree;
  const onlyHere = [`refs/heads/${branch}`, "--not", `--exclude=${branch}`, "--branches", "--tags", "--remotes"];
  if ((await inRepository(worktree, git, ["rev-list", "-1", "--ignore-missing", ...onlyHere])) === "") return [];
  const bundle = join(remainsOf(worktree), "commits.bundle");
  await mkdir(dirname(bundle), { recursive: true });
  await inRepository(worktree, git, ["bundle", "create", "--quiet", bundle, ...onlyHere]);
  return [`For its commits: git fetch ${shellWords([bundle])} ${branch}:${branch}`];
}

async function keepFiles(checkouts: Checkouts, row: ConversationRow, worktree: Worktree, git: GitCaller) {
  const own = await readOwnCheckout(checkouts, row, git);
  const { store, base, now, difference } = own;
  const { format } = await checkouts.snapshotterOf(worktree.path).repository(git);
  const records = await checkouts.recordsOf(row, git).create(format);
  await copyContent(store, records, difference.changes);
  await records.save(DISCARDED, { ...difference, resets: await findResets(row, own, git) } satisfies DiscardedRecord);
  const unrecorded = [
    ...(await ignoredWrittenSince(worktree.path, now, base.takenAt)),
    ...difference.leftOut.filter((path) => existsSync(onDisk(worktree.path, path))),
    ...(await repositoriesWithOwnCommits(worktree.path, originOf(worktree), git)).map((path) => `${path}/.git`),
  ];
  return { files: difference.changes.map(changedFileOf), unrecorded };
}

export async function discard(
  checkouts: Checkouts,
  caller: Caller,
  { id: given }: Validated<"discard">,
): Promise<Results["discard"]> {
  const { interpreter } = caller.services;
  const row = findConversationOf(caller, given);
  const [{ id }, worktree, git] = [row, worktreeOf(row), gitFor(row, caller.env)];
  const { path, branch } = worktree;
  if (row.settings.discarded)
    throw invalid(`${id} is discarded already. \`agentctl apply ${id}\` still brings its work back.`);
  refuseIfHeld(caller, id);
  refuseWhileAtWork(checkouts, caller, path);
  // First, so that no process that its agent has left writes on.
  await close(caller, { id });
  const { files, unrecorded } = existsSync(path)
    ? await keepFiles(checkouts, row, worktree, git)
    : { files: [], unrecorded: [] };
  const notes = await keepCommits(worktree, git);
  refuseWhileAtWork(checkouts, caller, path);
  notes.push(...(await tearDown(caller.services, row, caller.env)));
  notes.push(
    ...(await moveAside(
      worktree,
      unrecorded.filter((left) => existsSync(onDisk(path, left))),
    )),
  );
  await interpreter.request((step) => amendConversation(step, id, { discarded: true }));
  await removeWorktree(worktree, git);
  await deleteBranch(worktree, git).catch((error: unknown) =>
    notes.push(`The branch was not deleted: ${messageOf(error)}`),
  );
  await checkouts.forget(path);
  return { conversation: id, worktree: { path, branch }, files, notes };
}
