// The base is what a workspace's files would be without the agent's own work. At first that is a snapshot of the new workspace.
// It moves when the agent takes in commits of the user's, or drops them or the commit with their uncommitted work.
import { existsSync } from "node:fs";
import { missingAmong } from "../../../adapters/git/blobs.ts";
import {
  compareTrees,
  type Edit,
  editsBetween,
  editsOf,
  isPlainFile,
  isSame,
  isSubmodule,
  type Version,
  versionsIn,
} from "../../../adapters/git/changes.ts";
import { asCheckedOut } from "../../../adapters/git/filters.ts";
import { amendedIn, commitsOf, fallenBackTo, upstreamOf } from "../../../adapters/git/history.ts";
import { readIndex } from "../../../adapters/git/index-entries.ts";
import { hasSomeOf, keptPartOf } from "../../../adapters/git/kept-part.ts";
import { hasChange, mergeFavouring, mergeFile } from "../../../adapters/git/merge-file.ts";
import type { OwnConfig } from "../../../adapters/git/own-config.ts";
import { makeSafeToUse, type OwnRepository, prefixOf, repositoryIn } from "../../../adapters/git/own-repository.ts";
import type { GitPath } from "../../../adapters/git/paths.ts";
import { newNamesOf, withGrownRenames } from "../../../adapters/git/renames.ts";
import { unfinishedIn } from "../../../adapters/git/repository.ts";
import { ownGit } from "./users-branch.ts";
import type { OpenWorkspace, WorkspaceRecord } from "./workspace-record.ts";

/** The files of the base that are no longer as in the first snapshot. */
export type Shift = ReadonlyMap<GitPath, Version>;

/** Where one of the workspace's repositories stands. */
export interface Position {
  readonly own: OwnRepository;
  readonly head: string | undefined;
  /** The newest commit of the user's that it builds on. */
  readonly upstream: string | undefined;
  /** An older one, if it has dropped or amended that. Only its files tell what is left of the commits between. */
  readonly behind?: string;
  readonly keepsUncommitted: boolean;
  /** The agent's oldest commit, if there was uncommitted work. After a soft reset, that work is in it. */
  readonly oldestOwn?: string;
}

/** The snapshots of the new workspace, and of the present one. */
export interface Trees {
  readonly first: string;
  readonly now: string;
}

async function positionOf(
  git: OwnConfig,
  own: OwnRepository,
  tips: readonly string[],
  { ownCommits, lookalikes = [] }: WorkspaceRecord,
): Promise<Position> {
  const { start, base, uncommitted } = own;
  const isUsable = own.folder === "" || (await makeSafeToUse(git.repository, own));
  if (!isUsable) return { own, head: undefined, upstream: start, keepsUncommitted: false };
  const head = await git.commitAt("HEAD");
  const merging = unfinishedIn(git.repository) === "a merge" ? await git.commitAt("MERGE_HEAD") : undefined;
  if (head === (base ?? start) && !merging) return { own, head, upstream: start, keepsUncommitted: true };
  let upstream = start;
  for (const commit of start ? [head, merging].filter((one) => one !== undefined) : []) {
    const found = await upstreamOf(git, commit, start!, tips);
    if (found !== start) upstream = found;
  }
  // The user has merged the agent's commits, which does not make them theirs.
  while (upstream && ownCommits.includes(upstream)) upstream = await upstreamOf(git, `${upstream}^`, start!, tips);
  const commits =
    head && uncommitted.length > 0 ? await commitsOf(git, [head], [...(start ? [start] : []), ...tips]) : [];
  const keepsUncommitted = uncommitted.length === 0 || commits.some(({ isBase }) => isBase);
  const position = { own, head, upstream, keepsUncommitted, oldestOwn: commits[0]?.oid };
  // To take a submodule to an older commit is work.
  if (own.folder !== "" || head === undefined || start === undefined) return position;
  const amended = (await amendedIn(git, head, start, tips)).find(
    (commit) => !ownCommits.includes(commit) && !lookalikes.includes(commit),
  );
  if (amended) return { ...position, upstream: amended, behind: upstream };
  return upstream === start ? { ...position, behind: await fallenBackTo(git, head, start) } : position;
}

/** The commits that the user's own name for submodules, where a commit that moved those has been dropped. */
async function movesDropped(git: OwnConfig, { own, behind, keepsUncommitted }: Position) {
  const uncommitted = keepsUncommitted ? [] : own.uncommitted.filter(isSubmodule);
  const committed = behind === undefined ? [] : (await editsBetween(git, behind, own.start!)).filter(isSubmodule);
  return [...uncommitted, ...committed].flatMap(({ path, before }) =>
    before ? [[prefixOf(own) + path, before.oid] as const] : [],
  );
}

/** After a reset, or a commit of the user's that names it, a submodule is taken back to `older`. That is no work. */
async function afterDroppedMove(git: OwnConfig, position: Position, older: string | undefined): Promise<Position> {
  const { own, head, upstream } = position;
  if (!older || !head || !upstream || upstream !== own.start) return position;
  const [behind, expected] = await Promise.all(
    [head, older].map((commit) => fallenBackTo(git, commit, upstream).catch(() => undefined)),
  );
  return behind === expected ? { ...position, behind } : position;
}

/** A submodule follows the commit that the user's commits name for it. */
export async function positionsOf(workspace: OpenWorkspace): Promise<Position[]> {
  const { repositories, tips } = workspace.record;
  const [positions, named] = [[] as Position[], new Map<GitPath, string>()];
  const dropped = new Map<GitPath, string>();
  for (const own of repositories) {
    using git = ownGit(workspace, own);
    const followed = own.folder === "" ? tips : [named.get(own.folder) ?? dropped.get(own.folder) ?? []].flat();
    const found = await positionOf(git, own, followed, workspace.record).catch((error: unknown) => {
      if (own.folder === "") throw error;
      return { own, head: undefined, upstream: own.start, keepsUncommitted: false };
    });
    const position = await afterDroppedMove(git, found, dropped.get(own.folder) ?? named.get(own.folder));
    positions.push(position);
    if (repositories.length === 1 || position.upstream === undefined) continue;
    for (const [folder, commit] of await movesDropped(git, position)) dropped.set(folder, commit);
    for (const edit of (await editsBetween(git, own.start, position.upstream)).filter(isSubmodule))
      if (edit.after) named.set(prefixOf(own) + edit.path, edit.after.oid);
  }
  return positions;
}

/** How files differ between two of the user's commits, but for those that a sparse checkout or a partial clone lacks. */
export async function usersEdits(git: OwnConfig, from: string | undefined, to: string | undefined): Promise<Edit[]> {
  if (to === undefined || from === to) return [];
  const [edits, unusual] = await Promise.all([editsBetween(git, from, to), readIndex(git, "unusual")]);
  const files = edits.filter((edit) => !isSubmodule(edit) && !unusual.get(edit.path)?.isSkipped);
  const oidsOf = ({ before, after }: Edit): string[] => [before?.oid ?? [], after?.oid ?? []].flat();
  const missing = await missingAmong(git, files.flatMap(oidsOf));
  return files.filter((edit) => !oidsOf(edit).some((oid) => missing.has(oid)));
}

/** Committed versions as they are on a disk. One that a snapshot has byte for byte needs no checkout. */
export async function asOnDisk(
  workspace: OpenWorkspace,
  own: OwnRepository,
  files: readonly (readonly [GitPath, Version])[],
  known: readonly Shift[],
): Promise<Map<GitPath, Version>> {
  const prefix = prefixOf(own);
  const isKnown = ([path, version]: (typeof files)[number]): boolean =>
    known.some((versions) => versions.get(prefix + path)?.oid === version?.oid);
  const others = files.filter((file) => !isKnown(file)).map(([path, after]) => ({ path, after }));
  return new Map([...files, ...(await asCheckedOut(workspace, own, others))]);
}

/** What has become of these files of the first snapshot, also under a name that is not among them. */
async function laterVersionsOf({ store }: OpenWorkspace, trees: Trees, paths: readonly GitPath[]) {
  const versions = await versionsIn(store, trees.now, paths);
  if (![...versions.values()].includes(null)) return versions;
  for (const { from, path, after } of await withGrownRenames(store, await compareTrees(store, trees.first, trees.now)))
    if (from !== undefined && versions.has(from) && !versions.has(path)) versions.set(from, after);
  return versions;
}

async function shiftOf(workspace: OpenWorkspace, position: Position, trees: Trees) {
  const { own, upstream, behind, keepsUncommitted, oldestOwn } = position;
  const [{ store }, prefix] = [workspace, prefixOf(own)];
  const shift = new Map<GitPath, Version>();
  if (upstream === own.start && behind === undefined && keepsUncommitted) return shift;
  const isGone = own.folder !== "" && !existsSync(repositoryIn(workspace.path, own).gitDir);
  if (isGone) return shift;
  using git = ownGit(workspace, own);
  const [moved, movedLess] = [await usersEdits(git, own.start, upstream), await usersEdits(git, own.start, behind)];
  const uncommitted = keepsUncommitted ? [] : own.uncommitted.filter((edit) => !isSubmodule(edit));
  const atStart = new Map([...uncommitted, ...moved, ...movedLess].map(({ path, before }) => [path, before]));
  const paths = [...atStart.keys()].map((path) => prefix + path);
  const [first, now] = await Promise.all([
    versionsIn(store, trees.first, paths),
    behind === undefined && keepsUncommitted
      ? versionsIn(store, trees.now, paths)
      : laterVersionsOf(workspace, trees, paths),
  ]);
  const started = await asOnDisk(workspace, own, [...atStart], [first, now]);
  async function startedWith(edits: readonly Edit[]): Promise<Shift> {
    const files = edits.map(({ path, after }) => [path, after] as const);
    return new Map([...started, ...(await asOnDisk(workspace, own, files, [first, now]))]);
  }
  const committed = await startedWith(moved);
  const certain = behind === undefined ? committed : await startedWith(movedLess);
  const renamed = await newNamesOf(
    git,
    moved,
    own.uncommitted.flatMap(({ path, after }) => (after ? path : [])),
  );
  // A rebase or an update takes uncommitted lines along to the file's new name, and a checkout does not.
  const oldNames = new Map([...renamed].map(([from, to]) => [to, from]));
  const mayBeGone = new Set([...uncommitted.map(({ path }) => path), ...oldNames.keys()]);
  const inOldest = await versionsIn(git, oldestOwn!, oldestOwn ? uncommitted.map(({ path }) => path) : []);
  const recommitted = await asOnDisk(
    workspace,
    own,
    [...inOldest].filter(([, one]) => isPlainFile(one)),
    [first, now],
  );
  for (const path of started.keys()) {
    const oldName = (first.get(prefix + path) ? undefined : oldNames.get(path)) ?? path;
    const [base, ours] = [started.get(oldName)!, first.get(prefix + oldName)!];
    const file = now.get(prefix + path) ?? now.get(prefix + oldName)!;
    const [before, after] = [certain.get(path)!, committed.get(path)!];
    // A soft reset or an amend drops a commit, and leaves what it had in the files.
    const theirs = isSame(before, after) || (await hasSomeOf(store, file, { before, after })) ? after : before;
    const withAll = await mergeFavouring(store, { base, ours, theirs }, "theirs");
    const hadAll =
      recommitted.has(path) && (await hasChange(store, recommitted.get(path)!, { before: base, after: ours }));
    shift.set(
      prefix + path,
      mayBeGone.has(path) ? await keptPartOf(store, file, { before: theirs, after: withAll }, hadAll) : withAll,
    );
  }
  return shift;
}

export async function shiftAt(workspace: OpenWorkspace, positions: readonly Position[], trees: Trees): Promise<Shift> {
  const { store, record } = workspace;
  const shift = new Map<GitPath, Version>();
  for (const position of positions)
    for (const [path, version] of await shiftOf(workspace, position, trees)) shift.set(path, version);
  const paths = editsOf(record.takenIn).map(({ path }) => path);
  const [first, now] = await Promise.all([versionsIn(store, trees.first, paths), versionsIn(store, trees.now, paths)]);
  const inBase = (path: GitPath): Version => (shift.has(path) ? shift : first).get(path)!;
  for (const edit of record.takenIn) {
    const { path, from, before: base, after: theirs } = edit;
    if (from !== undefined) {
      if (now.get(from) || !inBase(from) || inBase(path)) continue;
      shift.set(path, inBase(from)).set(from, null);
    }
    if (!(await hasChange(store, now.get(path)!, edit))) continue;
    const merged = await mergeFile(store, { base, ours: inBase(path), theirs });
    // A file that is just the user's newer one has been checked out, so it has lost their uncommitted lines by no edit.
    if (isSame(now.get(path)!, theirs)) shift.set(path, theirs);
    else if (merged.conflict === undefined) shift.set(path, merged.version);
  }
  return shift;
}
