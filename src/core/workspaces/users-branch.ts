// What passes between a worktree's repository and the user's: their refs come in, and the agent's commits go out.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { valueOf } from "../../../adapters/git/config.ts";
import { gitText } from "../../../adapters/git/git.ts";
import { amendedIn, commitsOf } from "../../../adapters/git/history.ts";
import { fillMirror } from "../../../adapters/git/mirror.ts";
import { OwnConfig } from "../../../adapters/git/own-config.ts";
import { makeSafeToUse, type OwnRepository, repositoryIn } from "../../../adapters/git/own-repository.ts";
import { gitPathOf, shownPath } from "../../../adapters/git/paths.ts";
import { followRefs, moveRef, readRefs, type Refs } from "../../../adapters/git/refs.ts";
import { replay } from "../../../adapters/git/replay.ts";
import {
  type DescribedRepository,
  describeRepository,
  hasPlainGitFolder,
  unfinishedIn,
} from "../../../adapters/git/repository.ts";
import { Store } from "../../../adapters/git/store.ts";
import { transferCommit } from "../../../adapters/git/transfer.ts";
import { originOf } from "./find-workspace.ts";
import { refusePrivateFiles } from "./private-files.ts";
import { refuseUnresolved } from "./unresolved.ts";
import { type OpenWorkspace, RECORD, type WorkspaceRecord } from "./workspace-record.ts";

/** A ref, and the remote's branch that it tracks. */
export function followedBy({ config }: DescribedRepository, ref: string | undefined): string[] {
  const settings = config.map(({ setting }) => setting);
  const of = (key: string) => valueOf(settings, `branch.${ref?.replace("refs/heads/", "")}.${key}`);
  const tracked = of("remote") && of("merge")?.replace("refs/heads/", `refs/remotes/${of("remote")}/`);
  return ref === undefined ? [] : [ref, ...(tracked ? [tracked] : [])].map(gitPathOf);
}

export const tipsIn = (refs: Refs, follows: readonly string[]): string[] =>
  follows.toReversed().flatMap((name) => refs[name] ?? []);

export const ownGit = ({ store, path, record }: OpenWorkspace, own = record.repositories[0]!): OwnConfig =>
  new OwnConfig(store, repositoryIn(path, own));

/** The repository that this one of the workspace's was made from. If that is a workspace's too, it is made safe first. */
export async function usersGit(workspace: OpenWorkspace, own?: OwnRepository): Promise<OwnConfig> {
  const { checkouts, store, row } = workspace;
  const origin = originOf(row);
  const top = join(origin ?? "", shownPath(own?.folder ?? ""));
  if (origin === undefined || !existsSync(join(top, ".git"))) throw new Error(`${top} is no checkout any more`);
  const above = checkouts.workspaceWithTop(origin);
  if (above) {
    const record = await new Store(checkouts.snapshotterOf(origin).folder, store.caller).load<WorkspaceRecord>(RECORD);
    const its = record?.repositories.find(({ folder }) => folder === (own?.folder ?? ""));
    if (record && !(its && (await makeSafeToUse(repositoryIn(origin, its), its)))) throw new Error(`${top} is broken`);
  }
  // A worktree's repository has the format and the settings that its origin had.
  const [made] = workspace.record.repositories;
  if (made && row.worktree && !own?.folder && hasPlainGitFolder(top))
    return new OwnConfig(store, repositoryIn(origin, made));
  const { config: _, ...repository } = await describeRepository(top, store.caller);
  return new OwnConfig(store, repository);
}

export const branchRefOf = ({ row }: OpenWorkspace): string => `refs/heads/${row.worktree!.branch}`;

/** Gives the worktree the user's branches and tags as they are now. */
export async function takeUsersRefs(workspace: OpenWorkspace): Promise<void> {
  const { record, store } = workspace;
  using users = await usersGit(workspace);
  const { [branchRefOf(workspace)]: _ours, ...refs } = (await readRefs(users)).refs;
  const tips = [...new Set([...tipsIn(refs, record.follows).reverse(), ...record.tips.toReversed()])].reverse();
  if (isDeepStrictEqual([refs, tips], [record.given, record.tips])) return;
  for (const { mirror, sources } of record.repositories) await fillMirror(mirror, sources, store.caller.signal);
  using own = ownGit(workspace);
  const alike = await amendedIn(own, "HEAD", record.repositories[0]!.start!, tips, record.tips);
  await workspace.amend({ tips, lookalikes: [...(record.lookalikes ?? []), ...alike] });
  await workspace.amend({ given: await followRefs(own, record.given, refs) });
}

/** The commits that are the user's, wherever they are. */
export const usersCommitsIn = ({ repositories, tips, given }: WorkspaceRecord): string[] => [
  ...(repositories[0]!.start ? [repositories[0]!.start] : []),
  ...tips,
  ...Object.values(given),
];

/** Throws if someone else has moved the branch or works on it. */
async function moveBranch(workspace: OpenWorkspace, users: OwnConfig, to: string | undefined): Promise<void> {
  const ref = branchRefOf(workspace);
  const { top } = users.repository;
  const listed = await gitText(top, users.caller, ["for-each-ref", "--format=%(objectname) %(worktreepath)", ref]);
  const [, at, checkout] = /^(\w+) (.*)/.exec(listed) ?? [];
  if (at === to) return;
  if (checkout) throw new Error(`it is checked out in ${checkout}`);
  const { published, ownCommits, repositories } = workspace.record;
  if (at !== undefined && ![repositories[0]!.start, published?.commit, ...ownCommits].includes(at))
    throw new Error("someone else has moved it");
  await moveRef(users, ref, at, to);
}

export async function deleteBranch(workspace: OpenWorkspace): Promise<void> {
  using users = await usersGit(workspace);
  await moveBranch(workspace, users, undefined);
}

export async function createBranch(workspace: OpenWorkspace, start: string): Promise<void> {
  using users = await usersGit(workspace);
  await moveRef(users, branchRefOf(workspace), undefined, start).catch(() => moveBranch(workspace, users, start));
  await workspace.amend({ published: { commit: start, from: start } });
}

/** An agent may commit on a branch of its own choice, and may also just be looking at one of the user's. */
async function headToPublish(workspace: OpenWorkspace, git: OwnConfig): Promise<string | undefined> {
  const { record } = workspace;
  const [head, branch] = await git.commitsAt("HEAD", branchRefOf(workspace));
  if (head === undefined || head === branch || unfinishedIn(git.repository) === "a rebase") return branch;
  const known = [...usersCommitsIn(record), ...(branch ? [branch] : [])];
  return (await commitsOf(git, [head], known)).some(({ isBase }) => !isBase) ? head : branch;
}

/** Puts the agent's commits on our branch in the user's repository, without the user's uncommitted work. */
export async function publish(workspace: OpenWorkspace): Promise<void> {
  const { record } = workspace;
  const [own, { tips, published }] = [record.repositories[0]!, record];
  using git = ownGit(workspace);
  const head = await headToPublish(workspace, git);
  if (head === undefined || head === published?.from || (head === own.base && published?.commit === own.start)) return;
  await refuseUnresolved(workspace, git, head);
  const known = usersCommitsIn(record);
  const commit = (await replay(git, own, head, { tips, known }))!;
  const fresh = (await commitsOf(git, [commit], known)).filter(({ oid }) => !record.ownCommits.includes(oid));
  await refusePrivateFiles(workspace, git, fresh);
  await workspace.amend({ ownCommits: [...record.ownCommits, ...fresh.map(({ oid }) => oid)] });
  using users = await usersGit(workspace);
  await transferCommit(git, users, commit, [own.start!, ...tips, ...(published ? [published.commit] : [])]);
  await moveBranch(workspace, users, commit);
  await workspace.amend({ published: { commit, from: head } });
}
