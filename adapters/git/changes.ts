import { join } from "node:path";
import { type GitPath, joinRecords, splitRecords } from "./paths.ts";
import type { Store } from "./store.ts";

export const SUBMODULE = "160000";

/** A file's mode and content. Null is no file. */
export type Version = { readonly mode: string; readonly oid: string } | null;

export interface Edit {
  readonly path: GitPath;
  readonly before: Version;
  readonly after: Version;
}

export interface Change extends Edit {
  /** Where a renamed file was before. */
  readonly from?: GitPath;
  /** Lines. Null for a binary file. */
  readonly added: number | null;
  readonly removed: number | null;
}

/** It is there, and is no link or submodule. */
export const isPlainFile = (version: Version): boolean => version?.mode.startsWith("100") === true;

export const isSame = (a: Version, b: Version): boolean => a?.oid === b?.oid && a?.mode === b?.mode;

/** A rename is two edits. */
export function editsOf(changes: readonly (Edit & Pick<Change, "from">)[]): Edit[] {
  return changes.flatMap(({ path, from, before, after }) =>
    from === undefined
      ? [{ path, before, after }]
      : [
          { path: from, before, after: null },
          { path, before: null, after },
        ],
  );
}

export const differs = ({ before, after }: Edit): boolean => !isSame(before, after);

export function reversed({ path, from, before, after, added, removed }: Change): Change {
  return { path: from ?? path, from: from && path, before: after, after: before, added: removed, removed: added };
}

function versionOf(mode: string, oid: string): Version {
  return Number(mode) === 0 || mode === SUBMODULE ? null : { mode, oid };
}

export const isSubmodule = ({ before, after }: Edit): boolean =>
  before?.mode === SUBMODULE || after?.mode === SUBMODULE;

/** With submodules, and without renames. It reads no file's content, which a partial clone may lack. */
export async function editsBetween(store: Store, from: string | undefined, to: string): Promise<Edit[]> {
  if (from === to) return [];
  const first = from ?? (await store.text(["hash-object", "-t", "tree", "--stdin"]));
  const listed = await store.read(["diff-tree", "-r", "-z", "--raw", "--no-renames", first, to]);
  const sideOf = (mode: string, oid: string): Version => (Number(mode) === 0 ? null : { mode, oid });
  return [...listed.toString("latin1").matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/g)].map(
    ([, oldMode, newMode, oldOid, newOid, path]) => ({
      path: path!,
      before: sideOf(oldMode!, oldOid!),
      after: sideOf(newMode!, newOid!),
    }),
  );
}

/** What a tree has at these paths. */
export async function versionsIn(store: Store, tree: string, paths: Iterable<GitPath>): Promise<Map<GitPath, Version>> {
  const versions = new Map<GitPath, Version>([...paths].map((path) => [path, null]));
  const listed = versions.size === 0 ? "" : (await store.read(["ls-tree", "-r", "-z", tree])).toString("latin1");
  for (const [, mode, oid, path] of listed.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g))
    if (versions.has(path!)) versions.set(path!, { mode: mode!, oid: oid! });
  return versions;
}

export async function compareTrees(store: Store, from: string, to: string, finding = ["-M"]): Promise<Change[]> {
  if (from === to) return [];
  const records = splitRecords(await store.read(["diff-tree", "-r", "-z", ...finding, "--raw", "--numstat", from, to]));
  const edits: Omit<Change, "added" | "removed">[] = [];
  let next = 0;
  while (records[next]?.startsWith(":")) {
    const [oldMode, newMode, oldOid, newOid, status] = records[next++]!.slice(1).split(" ");
    const origin = /^[RC]/.test(status!) && { from: records[next++]! };
    const [before, after] = [versionOf(oldMode!, oldOid!), versionOf(newMode!, newOid!)];
    edits.push({ ...origin, path: records[next++]!, before, after });
  }
  // The counts follow, in the same order.
  const changes = edits.map((edit) => {
    const [added, removed] = records[next]!.split("\t", 2).map((count) => (count === "-" ? null : Number(count)));
    next += edit.from === undefined ? 1 : 3;
    return { ...edit, added: added ?? null, removed: removed ?? null };
  });
  // Neither side is a file where a submodule has come or gone.
  return changes.filter(({ before, after }) => before ?? after);
}

/** Lends `use` an index that has one side of the edits, and nothing else. */
export function withIndexOf<Result>(
  store: Store,
  edits: readonly Edit[],
  side: "before" | "after",
  use: (index: string) => Promise<Result>,
): Promise<Result> {
  const entries = edits.flatMap(({ path, [side]: version }) =>
    version ? [`${version.mode} ${version.oid}\t${path}`] : [],
  );
  return store.withScratch(async (index) => {
    await store.write(["update-index", "-z", "--index-info"], { index, input: joinRecords(entries) });
    return use(index);
  });
}

/** Two trees that differ by these edits, and hold nothing else. */
export function treesOf(store: Store, edits: readonly Edit[]): Promise<[string, string]> {
  const treeOf = (side: "before" | "after") => withIndexOf(store, edits, side, (index) => store.writeTree(index));
  return Promise.all([treeOf("before"), treeOf("after")]);
}

/** Finds the renames, and counts the lines. */
export async function changesOf(store: Store, edits: readonly Edit[]): Promise<Change[]> {
  return edits.length === 0 ? [] : compareTrees(store, ...(await treesOf(store, edits)));
}

/**
 * A store writes each tree of a snapshot that it lacks as a file of its own, which takes far longer than this one pack.
 * Returns the commit's own tree.
 */
export async function copyTrees(from: Store, to: string, commit: string): Promise<string> {
  const input = await from.read([
    "rev-list",
    "--objects",
    "--no-object-names",
    "--filter=blob:none",
    "--no-walk",
    commit,
  ]);
  const pack = ["pack-objects", "-q", "--window=0", join(to, "objects/pack/pack")];
  // Those files would not be synced either.
  await from.read(["-c", "core.fsync=none", ...pack], { input });
  return input.toString("latin1", 0, 2 * commit.length + 1).split("\n")[1]!;
}

/** Copies the content on both sides, so that the other folder of git needs no lender to show or to make these changes. */
export async function copyContent(from: Store, to: string, changes: readonly Edit[]): Promise<void> {
  const oids = new Set(changes.flatMap(({ before, after }) => [before?.oid ?? [], after?.oid ?? []].flat()));
  const input = Buffer.from([...oids].map((oid) => `${oid}\n`).join(""));
  if (oids.size > 0) await from.read(["pack-objects", "-q", "--window=0", join(to, "objects/pack/pack")], { input });
}
