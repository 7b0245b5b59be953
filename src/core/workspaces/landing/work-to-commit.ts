// A worktree's changes as git would commit them: through the user's filters, and without their uncommitted work.
import { join } from "node:path";
import { differs, type Edit, editsBetween, editsOf } from "../../../../adapters/git/changes.ts";
import { runOnFiles } from "../../../../adapters/git/filters.ts";
import { isAncestor, treeWith } from "../../../../adapters/git/history.ts";
import { putInIndex } from "../../../../adapters/git/index-entries.ts";
import type { OwnConfig } from "../../../../adapters/git/own-config.ts";
import { type GitPath, shownPath, within } from "../../../../adapters/git/paths.ts";
import { treeWithout } from "../../../../adapters/git/replay.ts";
import { someOf } from "../../../text/some-of.ts";
import { invalid } from "../../policy/invalid.ts";
import type { PresentWork } from "../work.ts";
import type { OpenWorkspace } from "../workspace-record.ts";

/** The name under which a store has what was last landed. */
const LANDED = "landed";

export interface WorkToCommit {
  /** The user's commit that the edits were made to. */
  readonly base: string;
  readonly edits: readonly Edit[];
}

interface LandedWork extends WorkToCommit {
  readonly commit: string;
}

function refuseInnerRepositories({ record, handle }: OpenWorkspace, paths: readonly GitPath[]): void {
  const inner = paths.filter(within(record.repositories.flatMap(({ folder }) => folder || [])));
  if (inner.length > 0)
    throw invalid(
      `${handle} has changed files of a submodule or another repository, which one commit cannot hold: ${someOf(inner.map(shownPath))}. \`agentctl apply ${handle}\` brings them to your checkout.`,
    );
}

export async function workToCommit(workspace: OpenWorkspace, git: OwnConfig, work: PresentWork): Promise<WorkToCommit> {
  const { own, upstream, behind } = work.positions[0]!;
  const [base, all] = [(behind ?? upstream)!, editsOf(work.changes)];
  refuseInnerRepositories(
    workspace,
    all.map(({ path }) => path),
  );
  const { kept = [], deleted = [] } = Object.groupBy(all, ({ after }) => (after ? "kept" : "deleted"));
  let tree = base;
  const add = ["update-index", "--add", "--replace"];
  const lfs = join(git.repository.gitDir, "lfs");
  const paths = kept.map(({ path }) => path);
  async function addFiles(filtering: OwnConfig, run: (args: readonly string[], index: string) => Promise<void>) {
    const index = filtering.path("index");
    await git.read(["read-tree", base], { index });
    await putInIndex(git, deleted, { index });
    await run(add, index);
    tree = await git.writeTree(index);
  }
  if (all.length > 0) await runOnFiles(workspace, own, paths, addFiles, lfs);
  if (own.uncommitted.length > 0) tree = await treeWithout(git, own, { oid: tree, tree }, base);
  return { base, edits: await editsBetween(git, base, tree) };
}

/** What has changed since the worktree last landed on this branch, if the branch still has that commit. */
export async function sinceLastLanding({ store }: OpenWorkspace, git: OwnConfig, work: WorkToCommit, tip: string) {
  const last = await store.load<LandedWork>(LANDED);
  const isInBranch = (commit: string) => isAncestor(git, last!.commit, commit).catch(() => false);
  if (!last || !(await isInBranch(tip)) || (await isInBranch(work.base))) return work;
  const edits = new Map(last.edits.map(({ path, before, after }) => [path, { path, before: after, after: before }]));
  for (const edit of work.edits) edits.set(edit.path, { ...edit, before: (edits.get(edit.path) ?? edit).before });
  // On top of the last landing, so that only what has changed since counts as the branch's side.
  return { base: await treeWith(git, work.base, last.edits), edits: [...edits.values()].filter(differs) };
}

export const noteLanded = ({ store }: OpenWorkspace, landed: LandedWork): Promise<void> => store.save(LANDED, landed);
