import type { BigIntStats } from "node:fs";
import { readdir } from "node:fs/promises";
import type { Edit, Version } from "./changes.ts";
import {
  foldersAbove,
  type GitPath,
  inBatches,
  isStorable,
  joinRecords,
  onDisk,
  splitRecords,
  statsOf,
} from "./paths.ts";
import type { Store } from "./store.ts";

/** What is at one path of a checkout now. */
export interface Present {
  readonly version: Version;
  /** Of the file that `version` was read from. */
  readonly stats?: BigIntStats;
  /** What would have to go before a file could be put here. */
  readonly inTheWay: readonly GitPath[];
}

export async function filesUnder(top: string, folder: GitPath): Promise<GitPath[]> {
  const files: GitPath[][] = [];
  for (const entry of await readdir(onDisk(top, folder), { withFileTypes: true, encoding: "buffer" })) {
    const path = `${folder}/${entry.name.toString("latin1")}`;
    files.push(entry.isDirectory() ? await filesUnder(top, path) : [path]);
  }
  return files.flat();
}

/** The first of the folders above a path that is none: it is missing, a file or a link. */
export async function obstacleAbove(top: string, path: GitPath): Promise<GitPath | undefined> {
  for (const folder of foldersAbove(path)) if (!(await statsOf(top, folder))?.isDirectory()) return folder;
  return undefined;
}

/** The files at or under a path, unless they are more or larger than this. It follows no link. */
export async function smallFilesAt(
  top: string,
  path: GitPath,
  most: { readonly files: number; readonly bytesEach: number },
): Promise<GitPath[] | undefined> {
  if ((await obstacleAbove(top, path)) !== undefined) return [];
  const [paths, files] = [[path], [] as GitPath[]];
  for (const one of paths) {
    const stats = await statsOf(top, one);
    if (stats?.isDirectory())
      for (const name of await readdir(onDisk(top, one), "latin1")) paths.push(`${one}/${name}`);
    else if (stats && isStorable(stats)) files.push(one);
    if (paths.length > most.files || (stats?.isFile() && stats.size > most.bytesEach)) return undefined;
  }
  return files;
}

/** Follows no link, so nothing outside the checkout is ever read or written. */
async function lookAt(top: string, path: GitPath): Promise<Omit<Present, "version">> {
  const obstacle = await obstacleAbove(top, path);
  if (obstacle !== undefined) return { inTheWay: (await statsOf(top, obstacle)) ? [obstacle] : [] };
  const stats = await statsOf(top, path);
  if (stats?.isDirectory()) return { inTheWay: await filesUnder(top, path) };
  return !stats || isStorable(stats) ? { stats, inTheWay: [] } : { inTheWay: [path] };
}

/** Reads the files that these edits concern, and keeps their content in the store. */
export async function readPresent(
  store: Store,
  top: string,
  edits: readonly (Pick<Edit, "path"> & Partial<Edit>)[],
): Promise<Map<GitPath, Present>> {
  const found = new Map(await inBatches(edits, async ({ path }) => [path, await lookAt(top, path)] as const));
  // Where case does not count, the new name of a file that is renamed to `README` finds the old `Readme`.
  const identity = (path: GitPath): string => `${found.get(path)!.stats?.ino} ${path.toLowerCase()}`;
  const leaving = new Set(edits.filter(({ after }) => after === null).map(({ path }) => identity(path)));
  for (const { path, before, after } of edits)
    if (before === null && after && found.get(path)!.stats && leaving.has(identity(path)))
      found.set(path, { inTheWay: [] });

  const input = joinRecords([...found].flatMap(([path, { stats }]) => (stats ? [path] : [])));
  const listing = await store.withScratch(async (index) => {
    await store.write(["update-index", "--add", "-z", "--stdin"], { workTree: top, index, input });
    return store.write(["ls-files", "--stage", "-z"], { index });
  });
  const versions = new Map<GitPath, Version>();
  for (const record of splitRecords(listing)) {
    const [mode, oid] = record.split(" ", 2);
    versions.set(record.slice(record.indexOf("\t") + 1), { mode: mode!, oid: oid! });
  }
  return new Map([...found].map(([path, there]) => [path, { ...there, version: versions.get(path) ?? null }]));
}
