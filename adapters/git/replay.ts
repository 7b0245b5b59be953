// The agent's commits without the user's uncommitted work. That is taken out of each commit's files, and not just left out of the
// history, since an amend or a soft reset puts it into the agent's own commits.
import { contentsOf } from "./blobs.ts";
import { compareTrees, differs, type Edit, editsBetween, isSubmodule, treesOf, type Version } from "./changes.ts";
import { type Commit, commitsOf, rewritten, treeWith, upstreamOf } from "./history.ts";
import { tellingLinesOf } from "./kept-part.ts";
import { mergeFavouring, mergeFile } from "./merge-file.ts";
import type { OwnConfig } from "./own-config.ts";
import type { OwnRepository } from "./own-repository.ts";
import { type GitPath, shownPath } from "./paths.ts";
import { newNamesOf } from "./renames.ts";

const COPIES = ["-C", "--find-copies-harder", "--no-rename-empty"];

export class BuildsOnUncommitted extends Error {
  constructor(path: GitPath) {
    super(`they build on your uncommitted work in ${shownPath(path)}`);
  }
}

const byPath = (edits: readonly Edit[]): Map<GitPath, Edit> => new Map(edits.map((edit) => [edit.path, edit]));

/** What is still uncommitted on top of a later commit of the user's. A line in doubt counts as uncommitted. */
async function uncommittedAt(git: OwnConfig, { start, uncommitted }: OwnRepository, upstream: string | undefined) {
  const moved = byPath(upstream === undefined ? [] : await editsBetween(git, start, upstream));
  const renamed = await newNamesOf(
    git,
    [...moved.values()],
    uncommitted.flatMap(({ path, after }) => (after ? path : [])),
  );
  const edits: Edit[] = [];
  for (const edit of uncommitted) {
    const [{ before: base, after: ours }, path] = [edit, renamed.get(edit.path) ?? edit.path];
    const theirs = moved.get(path)?.after;
    if (theirs === undefined) edits.push(edit);
    else edits.push({ path, before: theirs, after: await mergeFavouring(git, { base, ours, theirs }, "ours") });
  }
  return edits.filter(differs);
}

/** The new files that are an uncommitted one, renamed or copied, each with that one's edit. */
async function copiesAmong(git: OwnConfig, uncommitted: readonly Edit[], own: readonly Edit[]) {
  const known = byPath(uncommitted);
  const added = own.filter((edit) => !edit.before && !known.has(edit.path) && !isSubmodule(edit));
  const sources = uncommitted.filter((edit) => edit.after && !isSubmodule(edit));
  if (added.length === 0 || sources.length === 0) return [];
  const trees = await treesOf(git, [
    ...sources.map(({ path, after }) => ({ path, before: after, after: null })),
    ...added,
  ]);
  const changes = await compareTrees(git, ...trees, COPIES);
  return changes.flatMap(({ path, from }) => (from === undefined ? [] : [[path, known.get(from)!] as const]));
}

/** Git sees no rename in a file that has grown or changed much. So the uncommitted lines of a file that is gone are looked for. */
async function refuseMovedLines(git: OwnConfig, gone: readonly Edit[], others: readonly Edit[]): Promise<void> {
  async function addedBy({ before, after }: Edit): Promise<Set<string>> {
    const [old, now] = (await contentsOf(git, [before, after])).map(tellingLinesOf);
    return now!.difference(old!);
  }
  const sources: [GitPath, Set<string>][] = [];
  for (const edit of others.length > 0 ? gone : []) sources.push([edit.path, await addedBy(edit)]);
  for (const edit of sources.length > 0 ? others : []) {
    const added = await addedBy(edit);
    const source = sources.find(([, lines]) => lines.size > 0 && 2 * lines.intersection(added).size >= lines.size);
    if (source) throw new BuildsOnUncommitted(source[0]);
  }
}

export async function treeWithout(
  git: OwnConfig,
  own: OwnRepository,
  commit: Pick<Commit, "oid" | "tree">,
  upstream: string | undefined,
) {
  const [uncommitted, changed] = await Promise.all([
    uncommittedAt(git, own, upstream),
    editsBetween(git, upstream, commit.oid),
  ]);
  const inCommit = byPath(changed);
  const holders = [...byPath(uncommitted), ...(await copiesAmong(git, uncommitted, changed))];
  const [held, holding] = [
    new Set(holders.flatMap(([path, edit]) => (inCommit.get(path)?.after ? edit : []))),
    new Map(holders),
  ];
  const isMissing = ({ path, before }: Edit): boolean => !before || inCommit.has(path);
  await refuseMovedLines(
    git,
    uncommitted.filter((edit) => edit.after && !isSubmodule(edit) && !held.has(edit) && isMissing(edit)),
    changed.filter((edit) => edit.after && !edit.before && !isSubmodule(edit) && !holding.has(edit.path)),
  );
  const edits: { path: GitPath; after: Version }[] = [];
  for (const [path, edit] of holders.filter(([one]) => inCommit.has(one))) {
    if (path !== edit.path && !edit.before) throw new BuildsOnUncommitted(edit.path);
    const theirs = inCommit.get(path)!.after;
    const merged = await mergeFile(git, { base: edit.after, ours: edit.before, theirs });
    if (merged.conflict === undefined) edits.push({ path, after: merged.version });
    else if (!isSubmodule(edit)) throw new BuildsOnUncommitted(edit.path);
  }
  return treeWith(git, commit.tree, edits);
}

/** `tips` are the user's commits on the branch that the work began on, and `known` all of theirs. Returns the new head. */
export async function replay(
  git: OwnConfig,
  own: OwnRepository,
  head: string,
  { tips, known }: { readonly tips: readonly string[]; readonly known: readonly string[] },
): Promise<string | undefined> {
  const { start, base, uncommitted } = own;
  if (head === base) return start;
  if (uncommitted.length === 0) return head;
  const replayed = new Map<string, string | undefined>();
  const twinOf = (oid: string): string | undefined => (replayed.has(oid) ? replayed.get(oid) : oid);
  for (const commit of await commitsOf(git, [head], [...(start ? [start] : []), ...tips, ...known])) {
    const upstream = start && (await upstreamOf(git, commit.oid, start, tips));
    const tree = commit.oid === base ? undefined : await treeWithout(git, own, commit, upstream);
    const parents = [...new Set(commit.parents.flatMap((parent) => twinOf(parent) ?? []))];
    const isEmpty = !tree || (commit.isBase && (await editsBetween(git, parents[0], tree)).length === 0);
    replayed.set(commit.oid, isEmpty ? parents[0] : await rewritten(git, commit, tree, parents, true));
  }
  return twinOf(head);
}

/** The user's edits as they change a commit with the edits `own`. Each side's edit follows the other's rename. */
async function usersEditsOver(git: OwnConfig, own: readonly Edit[], users: readonly Edit[]): Promise<Edit[]> {
  const [ofAgent, ofUser] = [byPath(own), byPath(users)];
  const renamesIn = (edits: readonly Edit[], others: readonly Edit[]) =>
    newNamesOf(
      git,
      edits,
      others.flatMap(({ path, after }) => (after ? path : [])),
    );
  const [byAgent, byUser] = await Promise.all([renamesIn(own, users), renamesIn(users, own)]);
  const oldNames = new Map([...byUser].flatMap(([from, to]) => (ofAgent.has(to) ? [] : [[to, from] as const])));
  const edits: Edit[] = [];
  for (const { path: name, after: theirs } of users) {
    const [path, oldName] = [byAgent.get(name) ?? name, oldNames.get(name)];
    const [base, edit] = [ofUser.get(oldName ?? name)!.before, ofAgent.get(oldName ?? path)];
    const ours = edit ? edit.after : base;
    edits.push({ path, before: ours, after: await mergeFavouring(git, { base, ours, theirs }, "theirs") });
  }
  return edits;
}

/** Puts the commits on top of `tip`, which wins each conflict. Returns the new head. */
export async function rebase(git: OwnConfig, start: string, head: string, tips: readonly string[], tip: string) {
  let parent = tip;
  for (const commit of await commitsOf(git, ["--first-parent", head], [start, ...tips])) {
    const upstream = await upstreamOf(git, commit.oid, start, tips);
    const [own, users] = await Promise.all([commit.oid, tip].map((to) => editsBetween(git, upstream, to)));
    const tree = await treeWith(git, commit.tree, await usersEditsOver(git, own!, users!));
    if ((await editsBetween(git, parent, tree)).length > 0) parent = await rewritten(git, commit, tree, [parent]);
  }
  return parent;
}
