import type { BigIntStats } from "node:fs";
import { lstat } from "node:fs/promises";
import { allFinished } from "./all-finished.ts";

/**
 * A path from the top of a checkout, as git gives it. A file's name need not be UTF-8, so each character here stands
 * for one byte.
 */
export type GitPath = string;

/** So many files are handled at once. Other work gets its turn between two batches. */
const BATCH = 128;

export const bytesOf = (text: string): Buffer => Buffer.from(text, "latin1");
export const gitPathOf = (text: string): GitPath => Buffer.from(text).toString("latin1");
export const shownPath = (path: GitPath): string => bytesOf(path).toString();
export const onDisk = (top: string, path: GitPath): Buffer => bytesOf(`${gitPathOf(top)}/${path}`);

/** What a command prints or reads under `-z`. */
export const splitRecords = (output: Buffer): string[] => output.toString("latin1").split("\0").slice(0, -1);
export const joinRecords = (records: readonly string[]): Buffer => bytesOf(records.map((one) => `${one}\0`).join(""));

/** From the outermost inward. */
export function foldersAbove(path: GitPath): GitPath[] {
  return [...path.matchAll(/\/(?!$)/g)].map(({ index }) => path.slice(0, index));
}

/** Tells whether a path is one of these, or lies in one. A folder may end in a slash. */
export function within(paths: readonly GitPath[]): (path: GitPath) => boolean {
  const all = new Set(paths.map((path) => path.replace(/\/$/, "")));
  return (path) => all.has(path) || foldersAbove(path).some((folder) => all.has(folder));
}

export async function statsOf(top: string, path: GitPath): Promise<BigIntStats | undefined> {
  try {
    return await lstat(onDisk(top, path), { bigint: true });
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code!)) return undefined;
    throw error;
  }
}

/** A file or a link: what git can store. */
export const isStorable = (stats: BigIntStats): boolean => stats.isFile() || stats.isSymbolicLink();

/** If one fails, its batch is over before this rejects, so nothing writes on behind a clean-up. */
export async function inBatches<Item, Result>(
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
  signal?: AbortSignal,
  size = BATCH,
): Promise<Result[]> {
  const results: Result[] = [];
  for (let start = 0; start < items.length; start += size) {
    signal?.throwIfAborted();
    results.push(...(await allFinished(items.slice(start, start + size).map(work))));
  }
  return results;
}
